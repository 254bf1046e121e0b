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
	r.Local = interfaces.Addrs(anyInterface)

	bind := r.oneAddress("bind_addr", c.Bind)
	if c.Bind.V == "" {
		r.problem("bind_addr is empty", "Set the variable that it comes from, or drop the setting.", c.Bind)
	}
	r.Advertise = r.chooseAdvertise(c, bind)

	r.Serf = r.listenSerf("serf_lan", c.SerfLANPort, c.SerfLANBind, bind, c.Bind)
	if c.Server.V {
		r.listenSerf("serf_wan", c.SerfWANPort, c.SerfWANBind, bind, c.Bind)
		r.listen("server", c.ServerPort, bind, c.Bind)
	}

	clients := r.allAddresses("client_addr", c.Client)
	r.listenService("dns", c.DNS, clients, c.Client)
	r.listenService("http", c.HTTP, clients, c.Client)
	r.listenService("https", c.HTTPS, clients, c.Client)
	r.listenService("grpc", c.GRPC, clients, c.Client)
	r.listenService(GRPCTLS, c.GRPCTLS, clients, c.Client)

	for _, entry := range slices.Concat(c.RetryJoinWAN, c.StartJoinWAN) {
		_, err := ExpandTemplate(host, entry.V)
		if err != nil && machine.AsUnknown(err) == nil {
			r.problem("the template in a WAN join entry fails: "+err.Error(), "Correct it.", entry)
		}
	}
	return r.Network
}

// networkResolver fills in a Network, and collects its problems along the way.
type networkResolver struct {
	Network
	host machine.Network
}

// canRead reports whether the setting's addresses can be worked out from here.
func (r *networkResolver) canRead(value Value[string]) bool {
	if value.Unknown {
		return false
	}
	return r.Known || !IsTemplate(value.V)
}

func (r *networkResolver) problem(cause, fix string, from Value[string]) {
	r.Problems = append(r.Problems, Problem{Cause: cause, Fix: fix, Source: from.Source})
}

// allAddresses returns the IP addresses of a setting that may hold several.
func (r *networkResolver) allAddresses(key string, value Value[string]) []netip.Addr {
	if !r.canRead(value) {
		return nil
	}
	words, err := ExpandTemplate(r.host, value.V)
	if err != nil {
		r.problem(fmt.Sprintf("the template in %s fails: %v", key, err), "Correct it. "+r.Interfaces.Describe(), value)
		return nil
	}

	var addrs []netip.Addr
	takesSockets := strings.HasPrefix(key, "addresses.")
	for word := range strings.FieldsSeq(strings.Join(words, " ")) {
		if takesSockets && strings.HasPrefix(word, "unix://") {
			continue
		}
		if word == "[::]" {
			word = "::"
		}
		addr, err := netip.ParseAddr(word)
		if err != nil || addr.Zone() != "" {
			cause := fmt.Sprintf("%s is %q, which is not an IP address", key, secret.Show(word))
			r.problem(cause, addressFix(word), value)
			return nil
		}
		addrs = append(addrs, addr.Unmap())
	}
	return addrs
}

func addressFix(word string) string {
	_, err := netip.ParseAddrPort(word)
	hasPort := err == nil
	switch {
	case hasPort:
		return "Leave the port and any brackets out; ports have settings of their own."
	case strings.HasPrefix(word, "["):
		return "Write an IPv6 address without brackets."
	case strings.HasPrefix(word, "$"):
		return "A variable was not expanded. In Kubernetes, $(NAME) is expanded only if the container's env defines NAME."
	case strings.Contains(word, "%"):
		return "Leave the zone out, and use an address that is not link-local."
	}
	return `Give an address, or a template such as {{ GetInterfaceIP "eth0" }}. Consul takes no host name or prefix here.`
}

// oneAddress returns the address of a setting that may hold only one. It is invalid if there is none.
func (r *networkResolver) oneAddress(key string, value Value[string]) netip.Addr {
	problemsBefore := len(r.Problems)
	addrs := r.allAddresses(key, value)
	if len(addrs) == 1 {
		return addrs[0]
	}
	if len(addrs) > 1 {
		cause := fmt.Sprintf("%s gives several addresses: %s", key, machine.JoinAddrs(addrs))
		r.problem(cause, `Give one, or end the template with | limit 1 | attr "address".`, value)
		return netip.Addr{}
	}

	// If advertise_addr's template gave nothing, Consul would fall back to another address, and say nothing.
	needsAddress := key == "bind_addr" || key == "advertise_addr"
	templateWasEvaluated := IsTemplate(value.V) && r.canRead(value) && len(r.Problems) == problemsBefore
	if needsAddress && templateWasEvaluated {
		cause := fmt.Sprintf("the template in %s, %s, gives no address", key, value.V)
		r.problem(cause, "Name an interface that has one. "+r.Interfaces.Describe(), value)
	}
	return netip.Addr{}
}

// chooseAdvertise takes advertise_addr, or else the bind address. For a wildcard it picks an address of the host.
func (r *networkResolver) chooseAdvertise(c *Config, bind netip.Addr) netip.Addr {
	addr := r.advertiseSetting("advertise_addr", c.Advertise)
	r.advertiseSetting("advertise_addr_wan", c.AdvertiseWAN) // only its problems matter

	isUnset := !addr.IsValid() && len(r.Problems) == 0 && r.canRead(c.Advertise)
	if isUnset {
		addr = bind
	}
	if addr.IsUnspecified() {
		return r.detect(addr, c)
	}
	return addr
}

// advertiseSetting is oneAddress for a setting in which Consul refuses a literal wildcard.
func (r *networkResolver) advertiseSetting(key string, value Value[string]) netip.Addr {
	addr := r.oneAddress(key, value)
	if addr.IsUnspecified() && !IsTemplate(value.V) {
		cause := key + " cannot be the wildcard " + addr.String()
		r.problem(cause, "Give the address at which other agents reach this one.", value)
		return netip.Addr{}
	}
	return addr
}

// detect returns the address that Consul advertises for a wildcard. The host must have exactly one that fits.
func (r *networkResolver) detect(wildcard netip.Addr, c *Config) netip.Addr {
	if !r.Known {
		return netip.Addr{}
	}
	kind := "private IPv4"
	found := privateIPv4(r.Interfaces)
	if wildcard.Is6() {
		kind = "public IPv6"
		found = publicIPv6(r.Interfaces)
	}
	if len(found) == 1 {
		return found[0]
	}
	if c.Incomplete() { // a file that was not read may choose the address
		return netip.Addr{}
	}

	cause := "the bind address is a wildcard, and this host has no " + kind + " address to advertise"
	if len(found) > 1 {
		cause = "the bind address is a wildcard, and this host has several " + kind + " addresses: " + machine.JoinAddrs(found)
	}
	r.problem(cause, "Choose one with -advertise or -bind. "+r.Interfaces.Describe(), c.Bind)
	return netip.Addr{}
}

// listenSerf adds a gossip listener, on the pool's own address if that is set and else on bind.
func (r *networkResolver) listenSerf(
	name string, port Value[int], own Value[string], bind netip.Addr, from Value[string],
) netip.AddrPort {
	if addr := r.oneAddress(name, own); addr.IsValid() {
		bind = addr
		from = own
	}
	r.listen(name, port, bind, from)
	return netip.AddrPortFrom(bind, uint16(port.V))
}

// listenService adds a listener on each of the service's own addresses. If it has none, it uses addrs.
func (r *networkResolver) listenService(name string, service Service, addrs []netip.Addr, from Value[string]) {
	own := r.allAddresses("addresses."+name, service.Address)
	if len(own) > 0 || strings.Contains(service.Address.V, "unix://") {
		addrs = own
		from = service.Address
	}
	for _, addr := range addrs {
		r.listen(name, service.Port, addr, from)
	}
}

// listen adds one listener, unless its port is off or unknown. from is the setting that gave addr.
func (r *networkResolver) listen(name string, port Value[int], addr netip.Addr, from Value[string]) {
	switch {
	case port.V > 65535:
		r.Problems = append(r.Problems, Problem{
			Cause:  fmt.Sprintf("ports.%s is %d", name, port.V),
			Fix:    "A port is at most 65535.",
			Source: port.Source,
		})
	case port.V > 0 && addr.IsValid() && !port.Unknown:
		r.Listeners = append(r.Listeners, Listener{
			Name:     name,
			Addr:     netip.AddrPortFrom(addr, uint16(port.V)),
			UDP:      name == "dns" || strings.HasPrefix(name, "serf"),
			AddrFrom: from.Source,
			PortFrom: port.Source,
		})
	}
}
