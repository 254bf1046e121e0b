package systemd

import (
	"cmp"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// specifiers returns what fills in %n and its like, for the unit of that name.
func specifiers(name string) func(string) string {
	stem := strings.TrimSuffix(name, ".service")
	prefix, instance, isTemplate := strings.Cut(stem, "@")
	if isTemplate {
		instance = cmp.Or(instance, machine.Placeholder("%i"))
	}
	known := map[string]string{
		"%%": "%", "%n": name, "%N": stem, "%p": prefix, "%i": instance, "%I": strings.ReplaceAll(instance, "-", "/"),
		"%S": "/var/lib", "%E": "/etc", "%t": "/run", "%L": "/var/log", "%C": "/var/cache", "%d": "/run/credentials/" + name,
	}
	return func(text string) string {
		return specifier.ReplaceAllStringFunc(text, func(found string) string {
			if value, isKnown := known[found]; isKnown {
				return value
			}
			return machine.Placeholder(found)
		})
	}
}
