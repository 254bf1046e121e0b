package election

import (
	"fmt"
	"strings"
)

// String says whom the server waits for, and why. Names come from peers, so they are quoted.
func (d Decision) String() string {
	empty := fmt.Sprintf("%q at %v has none of its voter's data", d.Empty.Name, d.Empty.Addr)
	awaited := fmt.Sprintf("%q at %v", d.For.Name, d.For.Addr)
	switch d.Reason {
	case Looking:
		return "looking for the other servers"
	case VotersAway:
		var addrs []string
		for _, voter := range d.Away {
			addrs = append(addrs, voter.Addr.String())
		}
		return fmt.Sprintf("waiting for the voter at %s, which may have the only copy of a write: %s, and would vote for a log without it",
			strings.Join(addrs, " or "), empty)
	case NewestFirst:
		return fmt.Sprintf("waiting for %s to start, since it has the newest log: %s, and would vote for an older one", awaited, empty)
	case LeaderFirst:
		return fmt.Sprintf("waiting for %s to be elected, since it has the newest log: %s, and would vote for an older one", awaited, empty)
	case NoSafeElection:
		return fmt.Sprintf("no safe election is left, since %s has the newest log and cannot win as things stand: "+
			"%s, and would vote for the older log of %q at %v", awaited, empty, d.Older.Name, d.Older.Addr)
	case WouldBootstrap:
		return fmt.Sprintf("waiting for %s to start, since it has data: the empty servers would form a new cluster without it", awaited)
	}
	return "no empty server can decide an election"
}

// Fix says what an operator can do about the wait.
func (d Decision) Fix() string {
	switch d.Reason {
	case VotersAway:
		return "Start that server with its disk. If it is gone for good, `consul-init doctor` beside a server with data gives the recovery."
	case NoSafeElection:
		return "Run `consul-init doctor` beside the server with the newest log, which gives the steps."
	}
	return "If that does not happen by itself, read that server's log."
}
