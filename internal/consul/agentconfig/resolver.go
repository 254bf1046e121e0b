package agentconfig

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Network works the addresses out as Consul does. On a host whose interfaces
// are unknown, templates and address detection are left out.
func (c *Config) Network(host machine.Network) Network {
	interfaces, err := host.Interfaces()
	r := networkResolver{Network: Network{Interfaces: interfaces, Known: err == nil}, host: host}
	bind := r.one("bind_addr", c.Bind)
	if c.Bind.V == "" {
		r.problem("bind_addr is empty", "Set the variable that it comes from, or drop the setting.", c.Bind)
	}
	r.Advertise = r.advertised("advertise_addr", c.Advertise)
	r.advertised("advertise_addr_wan", c.AdvertiseWAN)
	if !r.Advertise.IsValid() && len(r.Problems) == 0 && r.canRead(c.Advertise) {
		r.Advertise = bind
	}
	if r.Advertise.IsUnspecified() {
		r.Advertise = r.detect(r.Advertise, c)
	}

	r.Serf = r.listenOne("serf_lan", c.SerfLANPort, c.SerfLANBind, bind, c.Bind)
	if c.Server.V {
		r.listenOne("serf_wan", c.SerfWANPort, c.SerfWANBind, bind, c.Bind)
		r.listen("server", c.ServerPort, bind, c.Bind)
	}
	clients := r.all("client_addr", c.Client)
	r.listenEach("dns", c.DNS, clients, c.Client)
	r.listenEach("http", c.HTTP, clients, c.Client)
	r.listenEach("https", c.HTTPS, clients, c.Client)
	r.listenEach("grpc", c.GRPC, clients, c.Client)
	r.listenEach(GRPCTLS, c.GRPCTLS, clients, c.Client)
	for _, entry := range slices.Concat(c.RetryJoinWAN, c.StartJoinWAN) {
		if _, err := ExpandTemplate(host, entry.V); err != nil && machine.AsUnknown(err) == nil {
			r.problem("the template in a WAN join entry fails: "+err.Error(), "Correct it.", entry)
		}
	}
	r.Local = interfaces.Addrs(anyInterface)
	return r.Network
}

type networkResolver struct {
	Network
	host machine.Network
}

func (r *networkResolver) canRead(value Value[string]) bool {
	return !value.Unknown && (r.Known || !IsTemplate(value.V))
}

func (r *networkResolver) problem(cause, fix string, from Value[string]) {
	r.Problems = append(r.Problems, Problem{cause, fix, from.Source})
}

// all returns the addresses of a setting that may hold several.
func (r *networkResolver) all(key string, value Value[string]) []netip.Addr {
	if !r.canRead(value) {
		return nil
	}
	words, err := ExpandTemplate(r.host, value.V)
	if err != nil {
		r.problem(fmt.Sprintf("the template in %s fails: %v", key, err), "Correct it. "+r.Interfaces.Describe(), value)
		return nil
	}
	var addrs []netip.Addr
	for word := range strings.FieldsSeq(strings.Join(words, " ")) {
		if word == "[::]" {
			word = "::"
		}
		if addr, err := netip.ParseAddr(word); err == nil && addr.Zone() == "" {
			addrs = append(addrs, addr.Unmap())
		} else if !strings.HasPrefix(word, "unix://") || !strings.HasPrefix(key, "addresses.") {
			r.problem(fmt.Sprintf("%s is %q, which is not an IP address", key, secret.Show(word)), addressFix(word), value)
			return nil
		}
	}
	return addrs
}

func addressFix(word string) string {
	_, notAddrPort := netip.ParseAddrPort(word)
	switch {
	case notAddrPort == nil:
		return "Leave the port and any brackets out; ports have settings of their own."
	case strings.HasPrefix(word, "["):
		return "Write an IPv6 address without brackets."
	case strings.HasPrefix(word, "$"):
		return "A variable was not expanded. Kubernetes expands $(NAME) only if the container's env defines NAME."
	case strings.Contains(word, "%"):
		return "Leave the zone out, and use an address that is not link-local."
	}
	return `Give an address, or a template such as {{ GetInterfaceIP "eth0" }}. Consul takes no host name or prefix here.`
}

func (r *networkResolver) one(key string, value Value[string]) netip.Addr {
	before := len(r.Problems)
	addrs := r.all(key, value)
	switch {
	case len(addrs) == 1:
		return addrs[0]
	case len(addrs) > 1:
		r.problem(fmt.Sprintf("%s gives several addresses: %s", key, machine.List(addrs)), `Give one, or end the template with | limit 1 | attr "address".`, value)
	case key == "bind_addr" && IsTemplate(value.V) && r.canRead(value) && len(r.Problems) == before:
		r.emptyTemplate(key, value)
	}
	return netip.Addr{}
}

func (r *networkResolver) emptyTemplate(key string, value Value[string]) {
	r.problem(fmt.Sprintf("the template in %s, %s, gives no address", key, value.V), "Name an interface that has one. "+r.Interfaces.Describe(), value)
}

func (r *networkResolver) advertised(key string, value Value[string]) netip.Addr {
	before := len(r.Problems)
	addr := r.one(key, value)
	switch {
	case addr.IsUnspecified() && !IsTemplate(value.V):
		r.problem(key+" cannot be the wildcard "+addr.String(), "Give the address at which other agents reach this one.", value)
		return netip.Addr{}
	case key == "advertise_addr" && !addr.IsValid() && IsTemplate(value.V) && r.canRead(value) && len(r.Problems) == before:
		// Consul would fall back to another address, and say nothing.
		r.emptyTemplate(key, value)
	}
	return addr
}

func (r *networkResolver) detect(wildcard netip.Addr, c *Config) netip.Addr {
	if !r.Known {
		return netip.Addr{}
	}
	kind, found := "private IPv4", privateIPv4(r.Interfaces)
	if wildcard.Is6() {
		kind, found = "public IPv6", publicIPv6(r.Interfaces)
	}
	if len(found) == 1 {
		return found[0]
	}
	const fix = "Choose one with -advertise or -bind. "
	switch {
	case c.Incomplete():
	case len(found) == 0:
		r.problem("the bind address is a wildcard, and this host has no "+kind+" address to advertise", fix+r.Interfaces.Describe(), c.Bind)
	default:
		r.problem("the bind address is a wildcard, and this host has several "+kind+" addresses: "+machine.List(found), fix+r.Interfaces.Describe(), c.Bind)
	}
	return netip.Addr{}
}

func (r *networkResolver) listenOne(name string, port Value[int], own Value[string], bind netip.Addr, from Value[string]) netip.AddrPort {
	if addr := r.one(name, own); addr.IsValid() {
		bind, from = addr, own
	}
	r.listen(name, port, bind, from)
	return netip.AddrPortFrom(bind, uint16(port.V))
}

func (r *networkResolver) listenEach(name string, service Service, addrs []netip.Addr, from Value[string]) {
	if own := r.all("addresses."+name, service.Address); len(own) > 0 || strings.Contains(service.Address.V, "unix://") {
		addrs, from = own, service.Address
	}
	for _, addr := range addrs {
		r.listen(name, service.Port, addr, from)
	}
}

func (r *networkResolver) listen(name string, port Value[int], addr netip.Addr, from Value[string]) {
	switch {
	case port.V > 65535:
		r.Problems = append(r.Problems, Problem{fmt.Sprintf("ports.%s is %d", name, port.V), "A port is at most 65535.", port.Source})
	case port.V > 0 && addr.IsValid() && !port.Unknown:
		r.Listeners = append(r.Listeners, Listener{
			Name: name, Addr: netip.AddrPortFrom(addr, uint16(port.V)), AddrFrom: from.Source, PortFrom: port.Source,
			UDP: name == "dns" || strings.HasPrefix(name, "serf"),
		})
	}
}
