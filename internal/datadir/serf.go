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

	"github.com/consul-init/consul-init/internal/safefile"
	"github.com/consul-init/consul-init/keyring"
)

// LANKeyring returns the path of the keyring that beats the encrypt setting.
func LANKeyring(dir string) string { return filepath.Join(dir, "serf", "local.keyring") }

// WANKeyring returns the path of a server's keyring for other datacenters.
func WANKeyring(dir string) string { return filepath.Join(dir, "serf", "remote.keyring") }

// SerfSnapshot returns the path of the agent's log of LAN members.
func SerfSnapshot(dir string) string { return filepath.Join(dir, "serf", "local.snapshot") }

// ReadKeyring returns no keys and no error if there is no such file.
func ReadKeyring(path string) ([]keyring.Key, error) {
	data, err := safefile.Read(path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return keyring.ParseRing(data)
}

// RememberedPeers returns the agents that Consul will rejoin from its serf
// snapshot, with no need of DNS. A graceful leave empties that memory, unless
// rejoinAfterLeave is set.
func RememberedPeers(dir, self string, rejoinAfterLeave bool) []netip.AddrPort {
	data, _ := safefile.Read(SerfSnapshot(dir), 16<<20)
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
	delete(alive, self)
	return slices.Collect(maps.Values(alive))
}
