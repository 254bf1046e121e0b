package machine

import (
	"net/netip"

	"github.com/consul-init/consul-init/internal/host/neterr"
)

// Without returns m as it will be once the process has ended.
func (m Machine) Without(h Holdings) Machine {
	m.Disk = releasedDisk{Disk: m.Disk, held: h}
	m.Network = releasedNetwork{Network: m.Network, held: h}
	return m
}

// releasedDisk takes the files that the process has open for free.
type releasedDisk struct {
	Disk
	held Holdings
}

func (d releasedDisk) Locked(path string) bool { return !d.held.HasOpen(path) && d.Disk.Locked(path) }

func (d releasedDisk) OpenForWriting(path string) bool {
	return !d.held.HasOpen(path) && d.Disk.OpenForWriting(path)
}

// releasedNetwork takes a port for free if only the process is in its way.
type releasedNetwork struct {
	Network
	held Holdings
}

func (n releasedNetwork) TryListen(addr netip.AddrPort, alsoUDP bool) error {
	err := n.Network.TryListen(addr, alsoUDP)
	if neterr.InUse(err) && inTheWay(n.held.own, addr, alsoUDP) && !inTheWay(n.held.others, addr, alsoUDP) {
		return nil
	}
	return err
}
