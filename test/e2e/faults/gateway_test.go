//go:build linux

package faults

import (
	"errors"
	"fmt"
	"net/netip"
	"os"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/consul-init/consul-init/test/e2e"
)

// privateNet is what a gateway hides. No other host has a route to it.
var privateNet = netip.MustParsePrefix("192.168.50.0/24")

// gateway is a router that does NAT, as a cloud or a container engine has one.
type gateway struct {
	host   *e2e.Node
	public netip.Addr
}

func newGateway(w *e2e.World) *gateway {
	host := w.Bare("gateway")
	e2e.Must(w.T, host.AddAddress(netip.PrefixFrom(privateNet.Addr().Next(), privateNet.Bits()).String()))
	e2e.Must(w.T, host.Do(func() error {
		// Both networks share one link, so a redirect would lead packets around the gateway.
		return errors.Join(
			os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0),
			os.WriteFile("/proc/sys/net/ipv4/conf/all/send_redirects", []byte("0"), 0),
			os.WriteFile("/proc/sys/net/ipv4/conf/eth0/send_redirects", []byte("0"), 0))
	}))

	g := &gateway{host: host, public: host.Addr}
	const sourceOffset = 12
	g.addRule("out", nftables.ChainHookPostrouting, nftables.ChainPriorityNATSource,
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: sourceOffset, Len: 3},
		&expr.Cmp{Register: 1, Data: privateNet.Addr().AsSlice()[:3]},
		&expr.Masq{})
	return g
}

// privateAddr is where a host is once a gateway hides it.
func privateAddr(n *e2e.Node) netip.Addr {
	addr := privateNet.Addr().As4()
	addr[3] = n.Addr.As4()[3]
	return netip.AddrFrom4(addr)
}

// hide moves n into the private network, and forwards ports of the public address to it.
func (g *gateway) hide(n *e2e.Node, ports ...uint16) *e2e.Node {
	replaceAddress(n, n.Addr, privateAddr(n))
	e2e.Must(n.T, n.Do(func() error {
		return netlink.RouteAdd(&netlink.Route{Gw: privateNet.Addr().Next().AsSlice()})
	}))
	g.forward(n, ports...)
	return n
}

// forward leads TCP and UDP from each of the public ports to the same port of n.
func (g *gateway) forward(n *e2e.Node, ports ...uint16) {
	const destinationOffset = 16
	const portOffset = 2
	for _, port := range ports {
		g.addRule("in", nftables.ChainHookPrerouting, nftables.ChainPriorityNATDest,
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: destinationOffset, Len: 4},
			&expr.Cmp{Register: 1, Data: g.public.AsSlice()},
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: portOffset, Len: 2},
			&expr.Cmp{Register: 1, Data: binaryutil.BigEndian.PutUint16(port)},
			&expr.Immediate{Register: 1, Data: privateAddr(n).AsSlice()},
			&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1})
	}
}

// renumber gives the gateway another public address, at which it forwards nothing yet.
func (g *gateway) renumber(public netip.Addr) {
	replaceAddress(g.host, g.public, public)
	g.public = public

	e2e.Must(g.host.T, g.host.Do(func() error {
		conn, err := nftables.New()
		if err != nil {
			return err
		}
		conn.FlushChain(&nftables.Chain{Table: natTable(), Name: "in"})
		return errors.Join(conn.Flush(), netlink.ConntrackTableFlush(netlink.ConntrackTable))
	}))
}

func natTable() *nftables.Table {
	return &nftables.Table{Family: nftables.TableFamilyIPv4, Name: "nat"}
}

func (g *gateway) addRule(chainName string, hook *nftables.ChainHook, priority *nftables.ChainPriority, rule ...expr.Any) {
	e2e.Must(g.host.T, g.host.Do(func() error {
		conn, err := nftables.New()
		if err != nil {
			return err
		}
		table := conn.AddTable(natTable())
		chain := conn.AddChain(&nftables.Chain{
			Table:    table,
			Name:     chainName,
			Type:     nftables.ChainTypeNAT,
			Hooknum:  hook,
			Priority: priority,
		})
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: rule})
		return conn.Flush()
	}))
}

func replaceAddress(n *e2e.Node, old, next netip.Addr) {
	e2e.Must(n.T, n.Do(func() error {
		link, linkErr := netlink.LinkByName("eth0")
		addr, addrErr := netlink.ParseAddr(fmt.Sprint(old, "/24"))
		if err := errors.Join(linkErr, addrErr); err != nil {
			return err
		}
		return netlink.AddrDel(link, addr)
	}))
	e2e.Must(n.T, n.AddAddress(fmt.Sprint(next, "/24")))
}
