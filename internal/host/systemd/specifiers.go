package systemd

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// specifiers returns what fills in %n and its like, for the unit of that name.
var specifier = regexp.MustCompile(`%[%A-Za-z]`)

// specifierFiller returns a function that fills in %n and its like, for the unit of
// that name. A specifier that depends on the host, such as %H, becomes a placeholder.
func specifierFiller(name string) func(string) string {
	stem := strings.TrimSuffix(name, ".service")
	prefix, instance, isTemplate := strings.Cut(stem, "@")
	if isTemplate {
		instance = cmp.Or(instance, machine.Placeholder("%i"))
	}
	known := map[string]string{
		"%%": "%",
		"%n": name,
		"%N": stem,
		"%p": prefix,
		"%i": instance,
		"%I": strings.ReplaceAll(instance, "-", "/"),
		"%S": "/var/lib",
		"%E": "/etc",
		"%t": "/run",
		"%L": "/var/log",
		"%C": "/var/cache",
		"%d": "/run/credentials/" + name,
	}

	return func(text string) string {
		return specifier.ReplaceAllStringFunc(text, func(found string) string {
			if value, ok := known[found]; ok {
				return value
			}
			return machine.Placeholder(found)
		})
	}
}
