package gate

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// record is all that the gate has seen: what DNS gave, and what each address said.
type record struct {
	asker
	round      dnswait.Round
	listedSelf bool
	// listed are the other agents of the last round that gave any.
	listed   []netip.AddrPort
	listedAt time.Time
	// candidates are addresses that make no round good, and may yet be the
	// cluster's: those of callers, and those that a wildcard record gives.
	candidates []netip.AddrPort
	replies    map[netip.AddrPort]reply
}

func newRecord(l agent.Local, isNeeded func() bool) *record {
	return &record{asker: asker{Local: l, isNeeded: isNeeded}, replies: map[netip.AddrPort]reply{}}
}

func (r *record) addRound(round dnswait.Round) {
	r.round = round
	r.listedSelf = r.listedSelf || round.ListsSelf()
	if len(round.Others) > 0 {
		r.listed = round.Others
		r.listedAt = time.Now()
	}
	for _, result := range round.Results {
		if wildcard, is := errors.AsType[*dnswait.WildcardError](result.Err); is {
			r.addCandidates(wildcard.Addrs...)
		}
	}
}

// addCandidates keeps only the newest few.
func (r *record) addCandidates(addrs ...netip.AddrPort) {
	for _, addr := range addrs {
		if slices.Contains(r.candidates, addr) || r.Network.IsSelf(addr) {
			continue
		}
		r.candidates = append(r.candidates, addr)
		if len(r.candidates) > agent.MostAsked {
			r.candidates = r.candidates[1:]
		}
	}
}

func (r *record) addReplies(replies []reply) {
	for _, reply := range replies {
		if reply.status.replaces(r.replies[reply.peer].status) {
			r.replies[reply.peer] = reply
		}
	}
}

// stillListed outlasts a flap of DNS, but no more: an address that DNS has dropped may pass to a stranger.
func (r *record) stillListed() []netip.AddrPort {
	const longestFlap = 2 * time.Second
	if len(r.round.Others) == 0 && time.Since(r.listedAt) > longestFlap {
		return nil
	}
	return r.listed
}

// unlisted are the addresses worth asking beside the listed ones. Literal entries are among
// them until a round gives them, since the slow lookup of another entry can hold that round up.
func (r *record) unlisted() []netip.AddrPort {
	addrs := slices.Concat(r.candidates, r.Disk.V.Remembered.Peers, r.LiteralOthers())
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	addrs = slices.Compact(addrs)
	return slices.DeleteFunc(addrs, func(addr netip.AddrPort) bool { return slices.Contains(r.listed, addr) })
}

// isCurrent is false for an address that DNS has dropped for others.
func (r *record) isCurrent(peer netip.AddrPort) bool {
	return slices.Contains(r.listed, peer) || slices.Contains(r.unlisted(), peer)
}

// best returns the reply whose member list says the most.
func (r *record) best() (reply, bool) {
	var usable []reply
	for _, reply := range r.replies {
		if reply.hasUsableList() {
			usable = append(usable, reply)
		}
	}
	if len(usable) == 0 {
		return reply{}, false
	}
	return slices.MaxFunc(usable, r.compareReplies), true
}

// compareReplies goes by the first of these in which the two differ.
func (r *record) compareReplies(a, b reply) int {
	return cmp.Or(
		compareBools(r.isCurrent(a.peer), r.isCurrent(b.peer)),
		cmp.Compare(a.status, b.status),
		compareBools(r.listsUs(a), r.listsUs(b)),
		cmp.Compare(len(a.list.Members), len(b.list.Members)),
		compareBools(slices.Contains(r.listed, a.peer), slices.Contains(r.listed, b.peer)),
	)
}

func (r *record) listsUs(reply reply) bool {
	_, listed := reply.list.Named(r.Config.NodeName.V)
	return listed
}

// compareBools puts true above false.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
