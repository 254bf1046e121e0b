package gate

// PeerStatus is what was found at one address. A higher one is a better peer.
type PeerStatus int

// The statuses.
const (
	Silent      PeerStatus = iota // nothing came in time, or the address was not worth asking
	Closed                        // no agent is there
	Foreign                       // an agent of another datacenter
	RefusesKey                    // an agent with another key, or none
	Stranger                      // another cluster, which Consul would merge with ours
	AnswersLost                   // an agent with our key, whose answers have not come through
	Unsure                        // an agent with our key, of whose cluster nothing is known
	Waiting                       // a server of our datacenter at its own gate
	Ours                          // an agent of our cluster
)

// mayBeOurs is true of a peer that takes our key, and has not turned out to be of another cluster.
func (s PeerStatus) mayBeOurs() bool { return s >= AnswersLost }

// replaces is false where the newer status says less than the old one.
func (s PeerStatus) replaces(old PeerStatus) bool {
	switch {
	case old == Silent || old == AnswersLost:
		return true
	case s == Silent:
		// A lost packet must not lift a veto.
		return false
	case s == Closed:
		// A peer is closed for a moment between its gate and Consul.
		return !old.mayBeOurs()
	case s == Unsure || s == AnswersLost:
		return old != Stranger && !old.mayBeOurs()
	}
	return true
}
