package dnswait

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Peer is one join entry: a name or a literal address, and a serf port.
type Peer struct {
	Host string
	Port uint16
}

// ErrProvider is ParsePeer's error for a cloud auto-join entry, which is valid
// for Consul but is not DNS.
var ErrProvider = errors.New("a provider= entry is cloud auto-join, not DNS")

// EntryError says why a join entry can never be joined. It does not quote the
// entry, which may be a misplaced secret.
type EntryError struct {
	Cause string
	Fix   string
}

func (e *EntryError) Error() string { return e.Cause }

// ParsePeer reads a retry_join entry: host, host:port, [v6]:port or node/host.
// Its error is ErrProvider or an *EntryError.
func ParsePeer(entry string, defaultPort uint16) (Peer, error) {
	const form = "Give a host name or address, with the serf port if it is not the agent's own: consul:8301."
	switch {
	case strings.Contains(entry, "provider="):
		return Peer{}, ErrProvider
	case strings.TrimSpace(entry) == "":
		return Peer{}, &EntryError{"it is empty", "Set the variable that it comes from, or drop the entry."}
	case strings.Contains(entry, "://"):
		return Peer{}, &EntryError{"it must be a host and the serf port, not a URL", form}
	case strings.ContainsAny(entry, "$"):
		return Peer{}, &EntryError{"it holds a variable that was not expanded", "Define the variable, or write the name out."}
	case strings.Contains(entry, ","):
		return Peer{}, &EntryError{"commas do not split an entry", "Repeat the flag, or use a list, with one peer in each entry."}
	case strings.ContainsAny(entry, " \t\r\n"):
		return Peer{}, &EntryError{"it holds white space, which does not split an entry", "Repeat the flag, or use a list, with one peer in each entry and no spaces."}
	case strings.Contains(entry, "..") && strings.Contains(entry, "{"):
		return Peer{}, &EntryError{"Consul does not expand ranges", "Give it to consul-init as --peer, which does."}
	}
	if node, host, found := strings.Cut(entry, "/"); found && node != "" {
		entry = host
	}
	peer := Peer{Host: strings.Trim(entry, "[]"), Port: defaultPort}
	if host, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Peer{}, &EntryError{"its port is not a number from 1 to 65535", form}
		}
		peer = Peer{Host: host, Port: uint16(number)}
	}
	if _, literal := peer.Literal(); !literal && !isHostName(peer.Host) {
		return Peer{}, &EntryError{"it is neither a host name nor an address", form}
	}
	return peer, nil
}

// Literal returns the peer's address if it needs no lookup.
func (p Peer) Literal() (netip.AddrPort, bool) {
	addr, err := netip.ParseAddr(p.Host)
	return netip.AddrPortFrom(addr.Unmap(), p.Port), err == nil && addr.Zone() == ""
}

func (p Peer) String() string { return net.JoinHostPort(p.Host, fmt.Sprint(p.Port)) }

func isHostName(name string) bool {
	name = strings.TrimSuffix(name, ".")
	if len(name) > 253 || strings.Trim(name, "0123456789.") == "" {
		return false
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > 63 || label[0] == '-' || strings.ContainsFunc(label, notInHostName) {
			return false
		}
	}
	return true
}

func notInHostName(r rune) bool {
	return r != '-' && r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}
