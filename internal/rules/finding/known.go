package finding

import (
	"bytes"
	"embed"
	"strconv"
)

// declarations are the source files that declare the codes. Known searches them,
// so there is no second list from which a new code could be left out.
//
//go:embed codes*.go
var declarations embed.FS

// Known reports whether some finding can have this code.
func (c Code) Known() bool {
	declaration := []byte(" Code = " + strconv.Quote(string(c)))

	files, _ := declarations.ReadDir(".") // reading embedded files cannot fail
	for _, file := range files {
		source, _ := declarations.ReadFile(file.Name())
		if bytes.Contains(source, declaration) {
			return true
		}
	}
	return false
}
