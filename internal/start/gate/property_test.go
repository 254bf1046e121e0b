package gate

import (
	"cmp"
	"flag"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/consul-init/consul-init/internal/rules/agent"
)

func TestMain(m *testing.M) {
	// The command line can choose another seed, and more checks.
	if cmp.Or(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "3000"), flag.Set("rapid.nofailfile", "true")) != nil {
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// pairOfPolicies has the flags that are not given left out, and spelt out at their defaults.
type pairOfPolicies struct {
	subject
	implied, spelt agent.Policy
}

func allPolicies() (pairs []pairOfPolicies) {
	for _, who := range []subject{
		newServer, newServer.with("-node=consul-0"), voter, client, client.with("-join=consul"), {args: "-server -bootstrap"},
		newServer.with("-retry-join=10.0.0.2 -retry-join=10.0.0.3"),
	} {
		for _, r := range []agent.Request{
			{}, {MinPeers: new(2)}, {OnTimeout: "fail"}, {OnTimeout: "start"}, {Timeout: 3 * time.Second}, {Timeout: time.Minute},
			{Streak: 2}, {Streak: 3, Interval: time.Second}, {Skip: []string{"cluster"}}, {Skip: []string{"gossip-key"}},
		} {
			for _, r.StartsLater = range []bool{false, true} {
				spelt := r
				spelt.Streak = cmp.Or(r.Streak, 10)
				spelt.Interval = cmp.Or(r.Interval, 50*time.Millisecond)
				spelt.Timeout = cmp.Or(r.Timeout, 5*time.Minute)
				spelt.OnTimeout = cmp.Or(r.OnTimeout, "auto")
				pairs = append(pairs, pairOfPolicies{who.under(r), who.under(r).policy(), who.under(spelt).policy()})
			}
		}
	}
	return pairs
}

// history judges a decision by the events themselves, and shares no code with the rules.
type history []Event

func (h history) lastRound() (others []netip.AddrPort) {
	for _, e := range h {
		if e.Round != nil {
			others = e.Round.Others
		}
	}
	return others
}

func (h history) goodRounds(need int) (count int) {
	for _, e := range slices.Backward(h) {
		if e.Round == nil {
			continue
		}
		if len(e.Round.Others) < need {
			break
		}
		count++
	}
	return count
}

func (h history) gaveAddress() bool {
	return slices.ContainsFunc(h, func(e Event) bool { return e.Round != nil && e.Round.Results[0].Err == nil })
}

// firstHeard returns when a peer first gave one of answers.
func (h history) firstHeard(answers ...PeerStatus) time.Duration {
	for _, e := range h {
		for _, answer := range e.Answers {
			if slices.Contains(answers, answer) {
				return e.At
			}
		}
	}
	return agent.Never
}

// standsAsStranger is true if peer said so, and since then nothing to the contrary.
func (h history) standsAsStranger(peer netip.AddrPort) bool {
	for _, e := range slices.Backward(h) {
		if answer := e.Answers[peer]; answer != Silent && answer != Unsure && answer != AnswersLost {
			return answer == Stranger
		}
	}
	return false
}

func (h history) gaveOthers() bool {
	return slices.ContainsFunc(h, func(e Event) bool { return e.Round != nil && len(e.Round.Others) > 0 })
}

func (h history) now() time.Duration { return h[len(h)-1].At }

func (h history) permits(p agent.Policy, d Decision) bool {
	listsStranger := p.Veto.OnOtherCluster && slices.ContainsFunc(h.lastRound(), h.standsAsStranger)
	if d.Opens && (d.Fails || listsStranger) {
		return false
	}
	pastDeadline := h.now() >= p.Deadline.After
	switch d.Rule {
	case Streak:
		streak := p.Streak.Counter()
		return d.Opens && h.goodRounds(streak.Need) >= max(streak.Length, 1)
	case Proof:
		return d.Opens && !p.Streak.NeedIsUsers && h.permitsProof(p)
	case Patience:
		return d.Opens && !p.Streak.NeedIsUsers && !p.Deadline.FailsWithAddress && h.permitsPatience(p)
	case Veto:
		since := h.firstHeard(Stranger, RefusesKey)
		mayFail := h.now()-since >= p.Veto.Hold || pastDeadline
		return !d.Opens && since <= h.now() && slices.Contains(h.lastRound(), d.Peer) && (mayFail || !d.Fails)
	case Deadline:
		mayFail := p.Deadline.FailsWithAddress || !h.gaveAddress()
		return pastDeadline && d.Opens != d.Fails && (mayFail || d.Opens)
	}
	return !d.Opens && !d.Fails
}

func (h history) permitsProof(p agent.Policy) bool {
	oneWaits := h.firstHeard(Waiting) <= h.now()
	isSeed := p.Role != agent.Client && h.gaveAddress() && !h.gaveOthers()
	if isSeed && oneWaits {
		return true
	}
	givesTooFew := len(h.lastRound()) > 0 && len(h.lastRound()) < p.Streak.Need
	streakHadItsTime := h.now() >= p.ProofAfter || givesTooFew
	waitingOneCounts := p.FollowsUpServer() && oneWaits
	return streakHadItsTime && (h.firstHeard(Ours) <= h.now() || waitingOneCounts)
}

func (h history) permitsPatience(p agent.Policy) bool {
	isFirstPodAlone := p.Patience.FirstPod && len(h.lastRound()) == 0
	isOver := h.now() >= p.Patience.WithAddress || isFirstPodAlone
	return isOver && (h.gaveAddress() || p.Role != agent.NewServer)
}

func TestPropertyOfEverySequence(t *testing.T) {
	const ms = time.Millisecond
	policies := rapid.SampledFrom(allPolicies())
	pauses := rapid.SampledFrom([]time.Duration{0, 50 * ms, 50 * ms, 50 * ms, 400 * ms, 2000 * ms, 9000 * ms, 70000 * ms})
	zones := rapid.SampledFrom([][]string{{}, {"self"}, {"a"}, {"self", "a"}, {"a", "b"}, {"self", "a", "b"}, {"b", "c", "d"}})
	peers := rapid.SampledFrom([]string{"a", "b", "c", "d"})
	answers := rapid.IntRange(int(Silent), int(Ours))
	repeats := rapid.IntRange(0, 12)
	ended := map[Decision]int{}
	rapid.Check(t, func(t *rapid.T) {
		pair := policies.Draw(t, "policies")
		implied := Begin(pair.implied, false)
		spelt := Begin(pair.spelt, false)
		var h history
		var decision, other Decision
		step := func(e Event) {
			if decision.Opens || decision.Fails {
				return
			}
			h = append(h, e)
			implied, decision = Step(implied, e)
			spelt, other = Step(spelt, e)
			switch {
			case decision != other:
				t.Fatalf("a flag at its default turns %+v into %+v", decision, other)
			case !h.permits(pair.implied, decision):
				t.Fatalf("no rule gives %+v", decision)
			case e.At >= pair.implied.Deadline.After && !decision.Opens && !decision.Fails:
				t.Fatalf("it still waits after %v", e.At)
			}
		}
		for at := time.Duration(0); !decision.Opens && !decision.Fails; {
			round := roundOf(zones.Draw(t, "zone")...)
			for range repeats.Draw(t, "rounds") {
				at += 50 * ms
				step(Event{At: at, Round: round})
			}
			e := Event{Answers: map[netip.AddrPort]PeerStatus{}}
			for range repeats.Draw(t, "answers") / 3 {
				e.Answers[addrOf(peers.Draw(t, "peer"))] = PeerStatus(answers.Draw(t, "answer"))
			}
			at += pauses.Draw(t, "pause") + ms
			e.At = at
			if len(h) > 200 {
				e.At = max(at, pair.implied.Deadline.After)
			}
			step(e)
		}
		ended[Decision{Rule: decision.Rule, Opens: decision.Opens}]++
	})
	if len(ended) != 6 {
		t.Errorf("the sequences do not reach every end: %v", ended)
	}
}
