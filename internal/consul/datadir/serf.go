package datadir

import (
	"errors"
	"io/fs"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/keyring"
)

// LANKeyring returns the path of the keyring that beats the encrypt setting.
func LANKeyring(dir string) string { return filepath.Join(dir, "serf", "local.keyring") }

// WANKeyring returns the path of a server's keyring for other datacenters.
func WANKeyring(dir string) string { return filepath.Join(dir, "serf", "remote.keyring") }

// SerfSnapshot returns the path of the agent's log of LAN members.
func SerfSnapshot(dir string) string { return filepath.Join(dir, "serf", "local.snapshot") }

// WANSnapshot returns the path of a server's log of WAN members.
func WANSnapshot(dir string) string { return filepath.Join(dir, "serf", "remote.snapshot") }

// ReadKeyring returns no keys and no error if there is no such file.
func ReadKeyring(disk machine.Files, path string) ([]keyring.Key, error) {
	data, err := disk.ReadFile(path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return keyring.ParseRing(data)
}

// Memory is what a serf snapshot holds.
type Memory struct {
	// Peers are the agents that Consul will rejoin, with no need of DNS.
	Peers []netip.AddrPort
	// Self is the address at which the agent last ran, if it is there.
	Self netip.AddrPort
}

// ReadMemory reads the serf snapshot. A graceful leave empties it, unless
// rejoinAfterLeave is set.
func ReadMemory(disk machine.Files, dir, self string, rejoinAfterLeave bool) Memory {
	data, _ := disk.ReadFile(SerfSnapshot(dir), 16<<20)
	alive := map[string]netip.AddrPort{}
	for line := range strings.Lines(string(data)) {
		line, whole := strings.CutSuffix(line, "\n")
		switch kind, rest, _ := strings.Cut(line, ": "); {
		case !whole:
		case kind == "alive" && strings.Contains(rest, " "):
			space := strings.LastIndex(rest, " ")
			if addr, err := netip.ParseAddrPort(rest[space+1:]); err == nil {
				alive[rest[:space]] = addr
			}
		case kind == "not-alive":
			delete(alive, rest)
		case kind == "leave" && !rejoinAfterLeave:
			clear(alive)
		}
	}
	former := alive[self]
	delete(alive, self)
	return Memory{Peers: slices.Collect(maps.Values(alive)), Self: former}
}
