package machinetest

import (
	"errors"
	"net/netip"
	"slices"
	"syscall"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// Addr is the one address of the Machine, whose host name is worker-1.
var Addr = netip.MustParseAddr("10.0.0.1")

// New returns a Machine with files, on which the ports in busy are in use.
func New(files map[string]string, busy ...uint16) machine.Machine {
	disk := new(machine.Memory)
	for path, content := range files {
		disk.Add(path, content)
	}
	m := machine.MadeUp(disk, nil, nil)
	m.Disk = disk
	m.Network = network{busy: busy}
	m.UID = 100
	m.Hostname = func() (string, error) { return "worker-1", nil }
	return m
}

type network struct{ busy []uint16 }

func (network) Interfaces() (machine.Interfaces, error) {
	return machine.Interfaces{{Name: "eth0", Up: true, Addrs: []netip.Addr{Addr}}}, nil
}

func (network) ExpandTemplate(string) (string, error) { return "", errors.ErrUnsupported }

func (n network) TryListen(addr netip.AddrPort, _ bool) error {
	ip := addr.Addr()
	switch {
	case slices.Contains(n.busy, addr.Port()):
		return syscall.EADDRINUSE
	case ip != Addr && !ip.IsLoopback() && !ip.IsUnspecified():
		return syscall.EADDRNOTAVAIL
	}
	return nil
}
