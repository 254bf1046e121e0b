package gate

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

var errForeign = errors.New("the peers that answer are of another datacenter or cluster")

// record is what was seen, for the decisions that follow the gate.
type record struct {
	asker
	round      dnswait.Round
	listedSelf bool
	// listed are the other agents of the last round that gave any.
	listed   []netip.AddrPort
	listedAt time.Time
	// candidates are addresses that make no round good, and may yet be the cluster's: those of callers, and of wildcards.
	candidates []netip.AddrPort
	replies    map[netip.AddrPort]reply
}

func newRecord(l agent.Local) *record {
	return &record{asker: asker{l}, replies: map[netip.AddrPort]reply{}}
}

func (r *record) addRound(round dnswait.Round) {
	if r.round, r.listedSelf = round, r.listedSelf || round.ListsSelf(); len(round.Others) > 0 {
		r.listed, r.listedAt = round.Others, time.Now()
	}
	for _, result := range round.Results {
		if wildcard, is := errors.AsType[*dnswait.WildcardError](result.Err); is {
			r.addCandidates(wildcard.Addrs...)
		}
	}
}

func (r *record) addCandidates(addrs ...netip.AddrPort) {
	for _, addr := range addrs {
		if !slices.Contains(r.candidates, addr) && !r.Network.IsSelf(addr) {
			r.candidates = append(r.candidates[max(0, len(r.candidates)-agent.MostAsked+1):], addr)
		}
	}
}

func (r *record) addReplies(replies []reply) {
	for _, reply := range replies {
		if reply.answer.replaces(r.replies[reply.peer].answer) {
			r.replies[reply.peer] = reply
		}
	}
}

// stillListed outlasts a flap of DNS, but no more: an address that it has dropped may pass to a stranger.
func (r *record) stillListed() []netip.AddrPort {
	if len(r.round.Others) == 0 && time.Since(r.listedAt) > replyTime {
		return nil
	}
	return r.listed
}

// unlisted are the addresses worth asking beside the listed ones. Literals need no round, which a slow lookup of another entry holds up.
func (r *record) unlisted() []netip.AddrPort {
	addrs := slices.Concat(r.candidates, r.Disk.V.Memory.Peers, r.LiteralOthers())
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return slices.DeleteFunc(slices.Compact(addrs), func(addr netip.AddrPort) bool { return slices.Contains(r.listed, addr) })
}

// isCurrent is false for an address that DNS has dropped for others.
func (r *record) isCurrent(peer netip.AddrPort) bool {
	return slices.Contains(r.listed, peer) || slices.Contains(r.unlisted(), peer)
}

// best returns the reply whose member list says the most.
func (r *record) best() (best reply, found bool) {
	rank := func(reply reply) []int {
		_, listsUs := reply.list.Named(r.Config.NodeName.V)
		number := map[bool]int{true: 1}
		return []int{number[r.isCurrent(reply.peer)], int(reply.answer), number[listsUs], len(reply.list.Members), number[slices.Contains(r.listed, reply.peer)]}
	}
	for _, reply := range r.replies {
		if reply.err == nil && reply.answer.agrees() && (!found || slices.Compare(rank(reply), rank(best)) > 0) {
			best, found = reply, true
		}
	}
	return best, found
}

// peers sums the record up, and looks at the members that hold the agent's name or ID.
func (r *record) peers(ctx context.Context) agent.Peers {
	p := agent.Peers{Round: r.round, ListedSelf: r.listedSelf}
	given := slices.Concat(r.listed, r.LiteralOthers())
	for i, addr := range slices.Concat(given, r.candidates) {
		if i == len(given) && len(p.Met) > 0 {
			break // a caller may be of another cluster, which a blank agent would then bridge to this one
		}
		answer := r.replies[addr].answer
		// A marker says nothing of whose data lies behind it.
		if (answer == Ours || answer == Waiting && r.Policy.Role == agent.NewServer) && !slices.Contains(p.Met, addr) {
			p.Met = append(p.Met, addr)
		}
		if answer != Foreign && answer != Stranger && i < len(r.listed) {
			p.Listed = append(p.Listed, addr)
		}
	}
	if len(r.replies) > 0 {
		p.Survey = r.survey(ctx)
	}
	return p
}

func (r *record) survey(ctx context.Context) *agent.Survey {
	s := &agent.Survey{List: agent.Fact[gossip.List]{Err: errNoAnswer}}
	for _, peer := range slices.SortedFunc(maps.Keys(r.replies), netip.AddrPort.Compare) {
		reply := r.replies[peer]
		switch {
		case reply.answer == Foreign && reply.err == nil:
			s.Foreign, s.List.Err = append(s.Foreign, reply.list), errForeign
		case reply.answer == Stranger:
			if s.List.Err = errForeign; slices.Contains(r.round.Others, peer) {
				s.Strangers = append(s.Strangers, peer)
			}
		case reply.err != nil && !errors.Is(s.List.Err, errForeign) && reply.answer != Silent:
			s.List.Err = shorten(reply.err)
		}
		// An address from the snapshot may have been a stranger's for months.
		if reply.proof.Match != 0 && (reply.answer.agrees() || slices.Contains(r.listed, peer)) {
			s.Proofs = append(s.Proofs, reply.proof)
		}
		if reply.answer.agrees() {
			s.KeyInUse = reply.keyInUse
		}
	}
	if best, found := r.best(); found {
		s.List, s.KeyInUse = agent.Fact[gossip.List]{V: best.list}, best.keyInUse
		if !r.AlreadyRunning() {
			s.Namesake, s.Holder = findRivals(ctx, r.Local, r.speaking(best.keyInUse), best.list)
		}
	}
	return s
}
