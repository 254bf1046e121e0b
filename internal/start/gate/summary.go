package gate

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
)

var errForeign = errors.New("the peers that answer are of another datacenter or cluster")

// peers sums the record up, and probes the members that hold the agent's name or ID.
func (r *record) peers(ctx context.Context) agent.Peers {
	p := agent.Peers{Round: r.round, ListedSelf: r.listedSelf, Met: r.met()}
	for _, addr := range r.listed {
		if status := r.replies[addr].status; status != Foreign && status != Stranger {
			p.Listed = append(p.Listed, addr)
		}
	}
	if len(r.replies) > 0 {
		p.Survey = r.survey(ctx)
	}
	return p
}

// met returns the addresses at which the agent's cluster answered. A caller counts only if no join
// entry does: it may be of another cluster, and an agent without data would then merge the two.
func (r *record) met() []netip.AddrPort {
	if met := r.oursAmong(slices.Concat(r.listed, r.LiteralOthers())); len(met) > 0 {
		return met
	}
	return r.oursAmong(r.candidates)
}

func (r *record) oursAmong(addrs []netip.AddrPort) []netip.AddrPort {
	var ours []netip.AddrPort
	for _, addr := range addrs {
		status := r.replies[addr].status
		// A waiting server does not say whose data it has, so only a server without data may take it for its own.
		willBeOurs := status == Waiting && r.Policy.Role == agent.NewServer
		isOurs := status == Ours || willBeOurs
		if isOurs && !slices.Contains(ours, addr) {
			ours = append(ours, addr)
		}
	}
	return ours
}

func (r *record) survey(ctx context.Context) *agent.Survey {
	s := &agent.Survey{}
	replies := r.sortedReplies()
	for _, reply := range replies {
		if reply.status == Foreign && reply.err == nil {
			s.Foreign = append(s.Foreign, reply.list)
		}
		if reply.status == Stranger && slices.Contains(r.round.Others, reply.peer) {
			s.Strangers = append(s.Strangers, reply.peer)
		}
		// The refusal of an unlisted peer counts for nothing. An address from the snapshot may have been a stranger's for months.
		counts := reply.status.mayBeOurs() || slices.Contains(r.listed, reply.peer)
		if counts && reply.proof.Match != 0 {
			s.Proofs = append(s.Proofs, reply.proof)
		}
		if reply.status.mayBeOurs() {
			s.KeyInUse = reply.keyInUse
		}
	}

	best, found := r.best()
	if !found {
		s.List.Err = whyNoList(replies)
		return s
	}
	s.List.V = best.list
	s.KeyInUse = best.keyInUse
	if !r.AlreadyRunning() {
		s.Namesake, s.Holder = r.probeRivals(ctx, r.gossipWith(best.keyInUse), best.list)
	}
	if r.Config.Server.V && r.MayKeepHostBasedID() {
		s.InRaft = r.askRaftEntry(ctx, best.list)
	}
	return s
}

func (r *record) sortedReplies() []reply {
	return slices.SortedFunc(maps.Values(r.replies), func(a, b reply) int { return a.peer.Compare(b.peer) })
}

// whyNoList picks the reason that says the most.
func whyNoList(replies []reply) error {
	why := errNoAnswer
	for _, reply := range replies {
		gaveForeignList := reply.status == Foreign && reply.err == nil
		switch {
		case gaveForeignList || reply.status == Stranger:
			return errForeign
		case reply.err != nil && reply.status != Silent:
			why = shorten(reply.err)
		}
	}
	return why
}
