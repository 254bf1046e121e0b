package compose

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
)

// portSpec is an entry of `ports`, in the fields of its long form.
type portSpec struct{ hostIP, published, target, protocol string }

// portSpec reads the long form, or [[IP:]HOST:]CONTAINER[/PROTOCOL].
func (p *project) portSpec(node yamltree.Node) portSpec {
	if node.IsMap() {
		return portSpec{
			hostIP:    p.text(node.Get("host_ip")).Value,
			published: p.text(node.Get("published")).Value,
			target:    p.text(node.Get("target")).Value,
			protocol:  p.text(node.Get("protocol")).Value,
		}
	}

	ports, protocol, _ := strings.Cut(p.text(node).Value, "/")
	// The empty parts stand for an IP and a HOST that are left out. An IPv6 address has colons of its own.
	parts := append([]string{"", ""}, strings.Split(ports, ":")...)
	last := len(parts) - 1
	return portSpec{
		hostIP:    strings.Trim(strings.Join(parts[:last-1], ":"), ":"),
		published: parts[last-1],
		target:    parts[last],
		protocol:  protocol,
	}
}

// port reads an entry of `ports`. One that cannot be read covers no port.
func (p *project) port(node yamltree.Node) workload.Port {
	spec := p.portSpec(node)
	port := workload.Port{
		At:     node.At(),
		UDP:    strings.EqualFold(spec.protocol, "udp"),
		HostIP: strings.TrimPrefix(spec.hostIP, "0.0.0.0"),
	}
	port.First, port.Last = portRange(spec.target)

	// From a wider range the engine picks a free port.
	first, last := portRange(spec.published)
	if last-first == port.Last-port.First {
		port.Host = first
	}
	return port
}

func portRange(text string) (first, last int) {
	from, to, _ := strings.Cut(text, "-")
	first, _ = strconv.Atoi(from)
	last, _ = strconv.Atoi(cmp.Or(to, from))
	return first, last
}
