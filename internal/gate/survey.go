package gate

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/gossip"
)

// askingTime is what all questions for the key and the members share.
const askingTime = time.Second

var (
	errNoAnswer = errors.New("no answer in time")
	errForeign  = errors.New("the peers that answer are in another datacenter")
)

// surveyor asks while the streak builds, so that peers which do not answer add
// nothing to the wait.
type surveyor struct {
	agent.Local
	early chan datedSurvey
	asked []netip.AddrPort
}

type datedSurvey struct {
	survey *agent.Survey
	ended  time.Time
}

// startEarly starts one survey, however often it is called.
func (s *surveyor) startEarly(ctx context.Context, peers []netip.AddrPort) {
	if s.early == nil {
		s.early, s.asked = make(chan datedSurvey, 1), peers
		go func() { s.early <- datedSurvey{survey(ctx, s.Local, peers), time.Now()} }()
	}
}

// awaitMembers reports whether the early survey gets the members. It repeats one
// that was turned away.
func (s *surveyor) awaitMembers(ctx context.Context) bool {
	early := <-s.early
	defer func() { s.early <- early }()
	for early.survey != nil && wasTurnedAway(*early.survey) && sleep(ctx, time.Second) {
		if again := survey(ctx, s.Local, s.asked); ctx.Err() == nil {
			early = datedSurvey{again, time.Now()}
		}
	}
	return early.survey != nil && early.survey.List.Known()
}

// result may ask again, if DNS has changed or the gate stayed shut for long after the early survey.
func (s *surveyor) result(ctx context.Context, peers []netip.AddrPort, gaveUp bool) *agent.Survey {
	const fresh = 2 * time.Second
	s.startEarly(ctx, peers)
	early := <-s.early
	if early.survey != nil && (s.askedOthers(*early.survey, peers) || time.Since(early.ended) > fresh && s.worthRepeating(*early.survey, gaveUp)) {
		return cmp.Or(survey(ctx, s.Local, peers), early.survey)
	}
	return early.survey
}

// askedOthers reports whether the answer, or the lack of one, is not that of the peers that the gate ended on.
func (s *surveyor) askedOthers(old agent.Survey, peers []netip.AddrPort) bool {
	return len(peers) > 0 && !slices.Equal(s.asked, peers) && !slices.Contains(slices.Concat(peers, s.Disk.V.Memory.Peers), old.List.V.From)
}

// worthRepeating spares the servers: gates are slow just when many clients start
// at once. So a client asks again only if no peer was up, or before it would act
// on an old answer, as one that gave up does when it keeps the peer's address.
func (s *surveyor) worthRepeating(old agent.Survey, gaveUp bool) bool {
	if !old.List.Known() {
		return s.Config.Server.V || wasTurnedAway(old)
	}
	return s.Config.Server.V || gaveUp || old.Holder != nil || old.Namesake != nil && old.Namesake.Addr != s.Network.Member()
}

// wasTurnedAway is false of a survey that ran out of time: asking again would add to a busy peer's load.
func wasTurnedAway(s agent.Survey) bool {
	return !s.List.Known() && !errors.Is(s.List.Err, errNoAnswer)
}

// survey asks the listed peers, and those of the serf snapshot. It returns nil if there are none.
func survey(ctx context.Context, l agent.Local, listed []netip.AddrPort) *agent.Survey {
	listed, remembered := sample(listed), sample(l.Disk.V.Memory.Peers)
	if len(listed)+len(remembered) == 0 {
		return nil
	}
	q := questions{Local: l, listed: listed, found: agent.Survey{Listed: len(listed)}}
	if q.hasMoved() {
		// Those who knew the old address are the ones to tell.
		q.askForList(ctx, remembered, listed)
	} else {
		q.askForList(ctx, listed, remembered)
	}
	if q.found.List.Known() && !l.AlreadyRunning() {
		q.found.Namesake, q.found.Holder = findRivals(ctx, l, q.client(), q.found.List.V)
	}
	return &q.found
}

type questions struct {
	agent.Local
	listed []netip.AddrPort
	found  agent.Survey
}

func (q *questions) client() gossip.Client {
	client := q.Gossip()
	client.Keys = agent.WithPrimary(client.Keys, q.found.KeyInUse)
	return client
}

func (q *questions) hasMoved() bool {
	former := q.Disk.V.Memory.Self
	return former.IsValid() && former != q.Network.Member()
}

// askForList asks one peer, and others only while the answers are of no use. A
// refused connection burdens nobody, so it does not count as a failure.
func (q *questions) askForList(ctx context.Context, groups ...[]netip.AddrPort) {
	const mostFailures, mostLists = 2, 3
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	calls, failures, lists := newCaller(ctx, groups...), 0, 0
	if !q.Config.Server.V {
		calls.headStart = clientHeadStart
	}
	var why error
	for peer, conn := range calls.connections {
		share := askingTime
		if failures == 0 && len(calls.waiting) > 0 {
			share /= 2
		}
		turn, cancel := context.WithTimeout(ctx, share)
		list, answered, err := q.ask(turn, peer, conn)
		if err != nil && turn.Err() != nil {
			err = errNoAnswer
		}
		cancel()
		switch {
		case !answered:
			why, failures = err, failures+1
		case err != nil:
			why = err
		case isForeign(q.Local, list):
			why, q.found.Foreign = errForeign, append(q.found.Foreign, list)
		default:
			if lists++; q.take(list) || lists == mostLists {
				return
			}
		}
		if failures == mostFailures {
			break
		}
	}
	if lists == 0 {
		q.found.List.Err = shorten(cmp.Or(why, calls.err))
	}
}

// ask pulls the members, which also proves the key if it works. answered is set
// if the peer at least said what it thinks of the key.
func (q *questions) ask(ctx context.Context, peer netip.AddrPort, conn net.Conn) (list gossip.List, answered bool, err error) {
	if q.Key.ChoosesKey() {
		if i, known := q.Gossip().KeyInUse(ctx, peer); known {
			q.found.KeyInUse = i
		}
	}
	client := q.client()
	list, err = client.MembersOver(ctx, conn, peer)
	proof, proved := client.ProofFrom(list)
	if err != nil || !proved {
		var proofErr error
		if proof, proofErr = client.ProveKey(ctx, peer); proofErr != nil {
			return list, err == nil, err
		}
	}
	// An address from the snapshot may have been a stranger's for months.
	if (proof.CanTalk || slices.Contains(q.listed, peer)) && (err != nil || !isForeign(q.Local, list)) {
		q.found.Proofs = append(q.found.Proofs, proof)
	}
	// A peer that accepts the key and still gives no list is busy.
	return list, err == nil || !proof.CanTalk, err
}

// take keeps the best list so far, and reports whether it is good enough. A peer
// that has itself just restarted may not yet know of this agent's former self.
func (q *questions) take(list gossip.List) (enough bool) {
	_, listsUs := list.Named(q.Config.NodeName.V)
	if listsUs || len(list.Members) > len(q.found.List.V.Members) {
		q.found.List.V = list
	}
	return listsUs || len(list.Members) > 1 && !q.hasMoved()
}

func isForeign(l agent.Local, list gossip.List) bool {
	dc := list.Datacenter()
	return dc != "" && dc != l.Config.Datacenter.V
}

func shorten(err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return errNoAnswer
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err
	}
	return err
}
