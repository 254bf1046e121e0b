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
	if err := findMistake(entry); err != nil {
		return Peer{}, err
	}

	if node, host, found := strings.Cut(entry, "/"); found && node != "" {
		entry = host
	}
	peer := Peer{Host: strings.Trim(entry, "[]"), Port: defaultPort}
	if host, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Peer{}, &EntryError{Cause: "its port is not a number from 1 to 65535", Fix: fixForm}
		}
		peer = Peer{Host: host, Port: uint16(number)}
	}
	if _, literal := peer.Literal(); !literal && !isHostName(peer.Host) {
		return Peer{}, &EntryError{Cause: "it is neither a host name nor an address", Fix: fixForm}
	}
	return peer, nil
}

const fixForm = "Give a host name or address, with the serf port if it is not the agent's own: consul:8301."

// findMistake recognises the entries that are no host and port, and have a fix of their own.
func findMistake(entry string) error {
	switch {
	case strings.Contains(entry, "provider="):
		return ErrProvider
	case strings.TrimSpace(entry) == "":
		return &EntryError{
			Cause: "it is empty",
			Fix:   "Set the variable that it comes from, or drop the entry.",
		}
	case strings.Contains(entry, "://"):
		return &EntryError{
			Cause: "it must be a host and the serf port, not a URL",
			Fix:   fixForm,
		}
	case strings.Contains(entry, "$"):
		return &EntryError{
			Cause: "it holds a variable that was not expanded",
			Fix:   "Define the variable, or write the name out.",
		}
	case strings.Contains(entry, ","):
		return &EntryError{
			Cause: "commas do not split an entry",
			Fix:   "Repeat the flag, or use a list, with one peer in each entry.",
		}
	case strings.ContainsAny(entry, " \t\r\n"):
		return &EntryError{
			Cause: "it holds white space, which does not split an entry",
			Fix:   "Repeat the flag, or use a list, with one peer in each entry and no spaces.",
		}
	case strings.Contains(entry, "..") && strings.Contains(entry, "{"):
		return &EntryError{
			Cause: "Consul does not expand ranges",
			Fix:   "Give it to consul-init as --peer, which does.",
		}
	}
	return nil
}

// Literal returns the peer's address if it needs no lookup.
func (p Peer) Literal() (netip.AddrPort, bool) {
	addr, err := netip.ParseAddr(p.Host)
	return netip.AddrPortFrom(addr.Unmap(), p.Port), err == nil && addr.Zone() == ""
}

func (p Peer) String() string { return net.JoinHostPort(p.Host, fmt.Sprint(p.Port)) }

func isHostName(name string) bool {
	const maxNameLength, maxLabelLength = 253, 63
	name = strings.TrimSuffix(name, ".")
	onlyNumbers := strings.Trim(name, "0123456789.") == ""
	if len(name) > maxNameLength || onlyNumbers {
		return false
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabelLength || label[0] == '-' || strings.ContainsFunc(label, notInHostName) {
			return false
		}
	}
	return true
}

func notInHostName(r rune) bool {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return false
	}
	return r != '-' && r != '_'
}
