package rig

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"
	"time"

	"github.com/vishvananda/netlink"
)

// What every Net looks like from inside: a Kubernetes namespace called infra.
const (
	Nameserver = "10.77.0.1"
	// DeadNameserver takes queries and never answers.
	DeadNameserver = "10.77.0.2"
	SearchList     = "search infra.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\n"
	Domain         = ".infra.svc.cluster.local"
)

// Net is hosts on one bridge, with a nameserver. It needs Isolated.
type Net struct {
	DNS *DNS
	// Hub holds the bridge and the nameservers.
	Hub   *Host
	Hosts []*Host

	dir  string
	dead *DNS
}

// NewNet keeps its files in dir.
func NewNet(dir string) (*Net, error) {
	hub, err := newHost("hub", netip.MustParseAddr(Nameserver), filepath.Join(dir, "hub"))
	if err != nil {
		return nil, err
	}
	n := &Net{Hub: hub, dir: dir}
	return n, hub.Do(func() (err error) {
		// A bridge without an address of its own takes a port's, and changes it as ports come.
		bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "eth0", HardwareAddr: []byte{2, 0, 0, 0, 0, 1}}}
		err = errors.Join(netlink.LinkAdd(bridge), linkUp("eth0", Nameserver+"/24", DeadNameserver+"/24"))
		if err != nil {
			return err
		}
		n.dead, err = ListenDNS(DeadNameserver + ":53")
		if err != nil {
			return err
		}
		n.dead.Serve(Silent)
		n.DNS, err = ListenDNS(Nameserver + ":53")
		return err
	})
}

// AddHost adds a host at the next free address. Names may repeat, as a pod's does.
func (n *Net) AddHost(name string) (*Host, error) {
	number := 10 + len(n.Hosts)
	h, err := newHost(name, netip.AddrFrom4([4]byte{10, 77, 0, byte(number)}),
		filepath.Join(n.dir, fmt.Sprint(name, ".", number)))
	if err != nil {
		return nil, err
	}
	n.Hosts = append(n.Hosts, h)
	err = n.Hub.Do(func() error {
		bridge, err := netlink.LinkByName("eth0")
		if err != nil {
			return err
		}
		attrs := netlink.NewLinkAttrs()
		attrs.Name = h.port()
		attrs.MasterIndex = bridge.Attrs().Index
		veth := &netlink.Veth{LinkAttrs: attrs, PeerName: "eth0", PeerNamespace: netlink.NsFd(h.ns), PeerTxQLen: -1}
		if err := netlink.LinkAdd(veth); err != nil {
			return err
		}
		return linkUp(attrs.Name)
	})
	return h, errors.Join(err,
		h.AddAddress(h.Addr.String()+"/24"),
		h.SetResolvConf("nameserver "+Nameserver+"\n"+SearchList),
		h.Cover("/etc/hosts", fmt.Sprintf("127.0.0.1 localhost\n%v %s\n", h.Addr, name)))
}

// port names the host's link on the hub.
func (h *Host) port() string { return fmt.Sprint("veth", h.Addr.As4()[3]) }

// SetConnected takes h off the bridge, or puts it back. Unlike a filter, that
// also stops ARP, so that connections fail as on a network that is not up yet.
func (n *Net) SetConnected(h *Host, connected bool) error {
	return n.Hub.Do(func() error {
		bridge, bridgeErr := netlink.LinkByName("eth0")
		port, portErr := netlink.LinkByName(h.port())
		if err := errors.Join(bridgeErr, portErr); err != nil {
			return err
		}
		if connected {
			return netlink.LinkSetMaster(port, bridge)
		}
		return netlink.LinkSetNoMaster(port)
	})
}

// Agent returns a client for the agent on h.
func (n *Net) Agent(h *Host) API {
	transport := &http.Transport{DialContext: n.Hub.Dial, IdleConnTimeout: time.Second}
	return NewAPI(h.Addr.String()+":8500", transport)
}

// Agents returns a client for each of hosts.
func (n *Net) Agents(hosts ...*Host) (agents []API) {
	for _, h := range hosts {
		agents = append(agents, n.Agent(h))
	}
	return agents
}

// Addrs returns the address of each host.
func Addrs(hosts ...*Host) (addrs []netip.Addr) {
	for _, h := range hosts {
		addrs = append(addrs, h.Addr)
	}
	return addrs
}

// Close kills all that the hosts run, and removes the network.
func (n *Net) Close() {
	for _, h := range n.Hosts {
		h.close()
	}
	n.DNS.Close()
	n.dead.Close()
	n.Hub.close()
}
