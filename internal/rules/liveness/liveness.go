// Package liveness decides from the evidence of a probe whether a member still runs.
package liveness

import (
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

const (
	// A member that the pool has given up needs only a last look.
	lastLook = 300 * time.Millisecond
	// Any other gets time for a late answer, to us or to a relay.
	fullLook = 800 * time.Millisecond

	// LongestProbe leaves time for a relay that is busy or tuned. It mostly reports a failure after half a second.
	LongestProbe = 2500 * time.Millisecond
)

// Known is what is known of a member before it is probed.
type Known struct {
	// Vacant means that its address is this host's, and that no agent serves it.
	Vacant bool
	// GivenUp means that the pool lists it as dead.
	GivenUp bool
	// Urgent means that an election waits for the agent that probes.
	Urgent bool
}

// NeedsRelays is true if other members must fail to reach it too. The fault may lie in our own link.
func (k Known) NeedsRelays() bool { return !k.Vacant && !k.GivenUp }

// Judge returns Unknown while the evidence proves nothing.
func Judge(known Known, e gossip.Evidence) gossip.Presence {
	switch {
	case e.Answered:
		return gossip.Present
	case e.HoldsConnection && !known.Vacant:
		// The kernel of a frozen agent still accepts connections. At a vacant address, only our own gate does.
		return gossip.Unknown
	case !known.NeedsRelays():
		return afterLastLook(e)
	case known.Urgent && !e.Refused && staysSilent(e):
		// Silence proves nothing however long it lasts, so no election waits for more of it.
		return gossip.Silent
	case !e.SentAll || !e.RelayFailed || e.Waited < fullLook:
		return gossip.Unknown
	case e.Refused:
		return gossip.Absent
	}
	return gossip.Silent
}

func afterLastLook(e gossip.Evidence) gossip.Presence {
	if e.Refused || staysSilent(e) {
		return gossip.Absent
	}
	return gossip.Unknown
}

func staysSilent(e gossip.Evidence) bool { return e.SentAll && e.Waited >= lastLook }
