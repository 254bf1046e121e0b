package rig

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Filter picks packets. A zero field matches all.
type Filter struct {
	From netip.Addr
	// Protocol is "tcp" or "udp".
	Protocol string
	// Port is the destination port.
	Port uint16
	// Percent is the share of the matching packets, picked at random.
	Percent int
}

// Drop makes the host ignore the matching packets that come in from the
// network. Filters add up. The host's traffic to itself is never dropped.
func (h *Host) Drop(filter Filter) error {
	matches, err := filter.matches()
	if err != nil {
		return err
	}
	conn, err := nftables.New(nftables.WithNetNSFd(int(h.ns)))
	if err != nil {
		return err
	}
	table := conn.AddTable(&nftables.Table{Family: nftables.TableFamilyINet, Name: "rig"})
	chain := conn.AddChain(&nftables.Chain{
		Table: table, Name: "input", Type: nftables.ChainTypeFilter,
		Hooknum: nftables.ChainHookInput, Priority: nftables.ChainPriorityFilter,
	})
	conn.AddRule(&nftables.Rule{
		Table: table,
		Chain: chain,
		Exprs: append(matches, &expr.Verdict{Kind: expr.VerdictDrop}),
	})
	return conn.Flush()
}

// DropNothing removes all of the host's filters.
func (h *Host) DropNothing() error {
	conn, err := nftables.New(nftables.WithNetNSFd(int(h.ns)))
	if err != nil {
		return err
	}
	conn.FlushRuleset()
	return conn.Flush()
}

// Unplug takes the host off the network for good, as when a pod is deleted:
// nothing answers at its address, not even with a refusal.
func (h *Host) Unplug() error {
	return h.Do(func() error {
		link, err := netlink.LinkByName("eth0")
		if err != nil {
			return err
		}
		return netlink.LinkDel(link)
	})
}

func (f Filter) matches() ([]expr.Any, error) {
	var all []expr.Any
	equal := func(load expr.Any, value ...byte) {
		all = append(all, load, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value})
	}
	meta := func(key expr.MetaKey) expr.Any { return &expr.Meta{Key: key, Register: 1} }
	header := func(base expr.PayloadBase, offset, size uint32) expr.Any {
		return &expr.Payload{DestRegister: 1, Base: base, Offset: offset, Len: size}
	}
	equal(meta(expr.MetaKeyIIFNAME), []byte("eth0\x00")...)
	switch {
	case f.From.Is4():
		equal(meta(expr.MetaKeyNFPROTO), unix.NFPROTO_IPV4)
		equal(header(expr.PayloadBaseNetworkHeader, 12, 4), f.From.AsSlice()...)
	case f.From.Is6():
		equal(meta(expr.MetaKeyNFPROTO), unix.NFPROTO_IPV6)
		equal(header(expr.PayloadBaseNetworkHeader, 8, 16), f.From.AsSlice()...)
	}
	switch f.Protocol {
	case "":
	case "tcp":
		equal(meta(expr.MetaKeyL4PROTO), unix.IPPROTO_TCP)
	case "udp":
		equal(meta(expr.MetaKeyL4PROTO), unix.IPPROTO_UDP)
	default:
		return nil, fmt.Errorf("the filter's protocol is %q; use tcp or udp", f.Protocol)
	}
	if f.Port != 0 {
		equal(header(expr.PayloadBaseTransportHeader, 2, 2), binary.BigEndian.AppendUint16(nil, f.Port)...)
	}
	if f.Percent < 0 || f.Percent > 100 {
		return nil, fmt.Errorf("the filter's percent is %d; use 0 to 100", f.Percent)
	}
	if f.Percent > 0 {
		// The number is in the host's byte order, and the comparison goes byte by byte.
		all = append(all,
			&expr.Numgen{Register: 1, Modulus: 100, Type: unix.NFT_NG_RANDOM},
			&expr.Cmp{Op: expr.CmpOpLt, Register: 1, Data: binary.NativeEndian.AppendUint32(nil, uint32(f.Percent))})
	}
	return all, nil
}
