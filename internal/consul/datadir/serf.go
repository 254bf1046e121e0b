package datadir

import (
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// SerfSnapshot returns the path of the agent's log of LAN members.
func SerfSnapshot(dir string) string { return filepath.Join(dir, "serf", "local.snapshot") }

// WANSnapshot returns the path of a server's log of WAN members.
func WANSnapshot(dir string) string { return filepath.Join(dir, "serf", "remote.snapshot") }

// Remembered is what a serf snapshot holds.
type Remembered struct {
	// Peers are the agents that Consul will rejoin, with no need of DNS.
	Peers []netip.AddrPort
	// Names has the address of each of them, by its name.
	Names map[string]netip.AddrPort
	// Self is the address at which the agent last ran, if it is there.
	Self netip.AddrPort
}

// ReadRemembered reads the serf snapshot of the agent whose node name is self.
// A graceful leave empties it, unless rejoinAfterLeave is set.
func ReadRemembered(disk machine.Files, dir, self string, rejoinAfterLeave bool) Remembered {
	const maxSnapshotSize = 16 << 20
	data, _ := disk.ReadFile(SerfSnapshot(dir), maxSnapshotSize)
	alive := replaySnapshot(string(data), rejoinAfterLeave)

	formerAddress := alive[self]
	delete(alive, self)
	return Remembered{Peers: slices.Collect(maps.Values(alive)), Names: alive, Self: formerAddress}
}

// replaySnapshot returns the members that are alive at the end of a snapshot, by name.
// The lines that matter are "alive: NAME ADDRESS", "not-alive: NAME" and "leave".
func replaySnapshot(snapshot string, rejoinAfterLeave bool) map[string]netip.AddrPort {
	alive := map[string]netip.AddrPort{}
	for line := range strings.Lines(snapshot) {
		line, complete := strings.CutSuffix(line, "\n")
		if !complete { // a crash may have cut the last line short
			break
		}

		kind, rest, _ := strings.Cut(line, ": ")
		switch {
		case kind == "alive" && strings.Contains(rest, " "):
			space := strings.LastIndex(rest, " ") // a name may hold spaces too
			if addr, err := netip.ParseAddrPort(rest[space+1:]); err == nil {
				alive[rest[:space]] = addr
			}
		case kind == "not-alive":
			delete(alive, rest)
		case kind == "leave" && !rejoinAfterLeave:
			clear(alive)
		}
	}
	return alive
}
