package main

import (
	"bytes"
	"fmt"
	"strings"
)

const preamble = `consul-init is under the MIT licence, which is in the file LICENSE.

Its binary also holds the software that is listed here, each part under its own
licence. "stdlib" is the runtime and standard library of Go. No part has been
changed, and the source code of each is at the address that is given for it.

The source code of the parts under the Mozilla Public License (MPL-2.0) is
available there under that licence, and nothing in the licence of consul-init
limits your rights to it.
`

// notices lists the components, and then gives the legal texts of each in full.
func notices(components []component) []byte {
	var out bytes.Buffer
	out.WriteString(preamble + "\n")
	for _, c := range components {
		fmt.Fprintf(&out, "  %s %s (%s)\n", c.name, c.version, c.expression())
	}

	rule := strings.Repeat("=", 80)
	for _, c := range components {
		fmt.Fprintf(&out, "\n%s\n%s %s\nLicence: %s\nSource:  %s\n%[1]s\n", rule, c.name, c.version, c.expression(), c.source)
		for _, file := range c.texts {
			fmt.Fprintf(&out, "\n--- %s ---\n\n%s\n", file.path, file.text)
		}
	}
	return out.Bytes()
}
