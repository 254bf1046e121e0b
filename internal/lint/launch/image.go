package launch

import (
	"path"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/lint/workload"
)

// image is what a container's image is known to hold.
type image int

const (
	// otherImage holds anything, and its entrypoint is not known.
	otherImage image = iota
	// stockImage is HashiCorp's, or the drop-in: nothing is in it under /consul.
	stockImage
	// derivedImage probably has the official entrypoint, and may hold config.
	derivedImage
	// minimalImage has consul-init as its entrypoint.
	minimalImage
	// bitnamiImage is Bitnami's, with its own command.
	bitnamiImage
)

// imageOf tells the kind of a container's image from its name, and from how it is started.
func imageOf(c *workload.Container) image {
	name, _, _ := strings.Cut(c.Image.Value, "@")
	dir, base := path.Split(name)
	base, _, _ = strings.Cut(base, ":")
	owner := path.Base(dir)

	// An owner with a dot or a colon is a registry, or no owner at all as in "consul:1.15".
	isHashiCorps := slices.Contains([]string{"hashicorp", "hashicorppreview", "library"}, owner) ||
		strings.ContainsAny(owner, ".:")
	// If the image has no known name, the container's is the best hint.
	if c.Image.Value == "" || machine.HasPlaceholder(base) {
		base = c.Name
		isHashiCorps = false
	}
	isConsul := base == "consul" || base == "consul-enterprise"

	switch {
	case c.Image.Value != "" && base == "consul-drop-in":
		return stockImage
	case isHashiCorps && isConsul:
		return stockImage
	case strings.HasPrefix(owner, "bitnami") && base == "consul" && keepsBitnamiCommand(c):
		return bitnamiImage
	case slices.Contains(workload.Values(c.Args), "--") && slices.Contains([]string{"run", "prepare"}, c.Args[0].Value):
		return minimalImage
	case base == "consul-init" && len(c.Args) > 0 && c.Args[0].Value != "agent":
		return minimalImage
	case isOtherTool(base):
		return otherImage
	case strings.Contains(base, "consul") || c.BuiltWithConsul || hasEntrypointVariable(c.Env):
		return derivedImage
	}
	return otherImage
}

func keepsBitnamiCommand(c *workload.Container) bool {
	if c.Entrypoint != nil {
		return false
	}
	return len(c.Args) == 0 || path.Base(c.Args[0].Value) == "run.sh"
}

// isOtherTool recognises the tools that are often deployed with Consul, and start no agent.
func isOtherTool(name string) bool {
	return workload.ContainsAny(name,
		"consul-k8s", "template", "dataplane", "exporter", "esm", "envconsul", "terraform", "nomad", "vault")
}

// tagOf returns the tag of an image that is known to be tagged with Consul's version.
func tagOf(c *workload.Container, kind image) (tag string, known bool) {
	name, _, _ := strings.Cut(c.Image.Value, "@")
	base, tag, _ := strings.Cut(path.Base(name), ":")
	if base == "consul-drop-in" {
		tag = ""
	}
	return tag, kind == stockImage || kind == bitnamiImage
}

func hasEntrypointVariable(env workload.Env) bool {
	for name := range env.Vars {
		if name == localConfigVariable || name == "CONSUL_BIND_INTERFACE" || strings.HasPrefix(name, "CONSUL_INIT_") {
			return true
		}
	}
	return false
}

// commandOf puts the image's entrypoint and default command in their places.
func commandOf(c *workload.Container, kind image) []workload.Text {
	switch {
	case c.Entrypoint != nil:
		return slices.Concat(c.Entrypoint, c.Args)
	case kind == minimalImage:
		return slices.Concat(workload.TextsAt(c.At, "consul-init"), c.Args)
	case kind == stockImage && len(c.Args) == 0:
		return workload.TextsAt(c.At, entrypointName, "agent", "-dev", "-client", "0.0.0.0")
	case kind == derivedImage && isAgentFlags(c.Args):
		// The entrypoint of such an image is `consul agent`, perhaps with flags of its own.
		ownFlags := workload.Unknown("entrypoint", c.At).Value
		return slices.Concat(workload.TextsAt(c.Args[0].At, "consul", "agent", ownFlags), c.Args)
	case kind == otherImage || len(c.Args) == 0:
		return c.Args
	}
	return slices.Concat(workload.TextsAt(c.At, entrypointName), c.Args)
}

// isAgentFlags reports whether args are flags for `consul agent`, with no program in front.
func isAgentFlags(args []workload.Text) bool {
	if len(args) == 0 || !strings.HasPrefix(args[0].Value, "-") {
		return false
	}
	typical := []string{"-server", "-bootstrap", "-bootstrap-expect", "-join", "-retry-join", "-advertise"}
	return slices.ContainsFunc(args, func(arg workload.Text) bool {
		flag, _, _ := strings.Cut(arg.Value, "=")
		return slices.Contains(typical, flag)
	})
}
