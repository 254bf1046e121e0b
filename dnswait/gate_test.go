package dnswait_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-init/consul-init/dnswait"
)

func addrs(texts ...string) (list []netip.Addr) {
	for _, text := range texts {
		list = append(list, netip.MustParseAddr(text))
	}
	return list
}

var (
	all     = dnswait.Answer{Addrs: addrs("10.0.0.1", "10.0.0.2", "10.0.0.3")}
	one     = dnswait.Answer{Addrs: addrs("10.0.0.2")}
	self    = dnswait.Answer{Addrs: addrs("10.0.0.1")}
	missing = dnswait.Answer{Err: errors.New("NXDOMAIN")}
)

func isSelf(addr netip.AddrPort) bool { return addr.String() == "10.0.0.1:8301" }

// newServer is the gate of a new server, with DNS as a function of the round and the time.
func newServer(answer func(round int, elapsed time.Duration) dnswait.Answer) (dnswait.Gate, *[]time.Duration) {
	start := time.Now()
	asked := new([]time.Duration)
	return dnswait.Gate{
		Lookup: func(context.Context, string) dnswait.Answer {
			*asked = append(*asked, time.Since(start))
			return answer(len(*asked)-1, time.Since(start))
		},
		Peers: []dnswait.Peer{{Host: "consul", Port: 8301}}, IsSelf: isSelf,
		Need: 2, Streak: 10, Interval: 100 * time.Millisecond, Timeout: 5 * time.Minute,
	}, asked
}

func always(answer dnswait.Answer) func(int, time.Duration) dnswait.Answer {
	return func(int, time.Duration) dnswait.Answer { return answer }
}

func switchAt(at time.Duration, before, after dnswait.Answer) func(int, time.Duration) dnswait.Answer {
	return func(_ int, elapsed time.Duration) dnswait.Answer {
		if elapsed < at {
			return before
		}
		return after
	}
}

func TestGateVerdicts(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	for name, c := range map[string]struct {
		dns        func(int, time.Duration) dnswait.Answer
		verdict    dnswait.Verdict
		from, upTo time.Duration
	}{
		"healthy": {always(all), dnswait.Steady, 900 * ms, 900 * ms},
		"late":    {switchAt(30*s, missing, all), dnswait.Steady, 30900 * ms, 31900 * ms},
		"after a lost answer": {func(round int, _ time.Duration) dnswait.Answer {
			if round == 1 {
				return missing
			}
			return all
		}, dnswait.Steady, 1100 * ms, 1201 * ms},
		"one lucky answer":   {switchAt(ms, all, missing), dnswait.TimedOut, 300 * s, 300 * s},
		"nine lucky answers": {switchAt(850*ms, all, missing), dnswait.TimedOut, 300 * s, 300 * s},
		"self for a while":   {switchAt(15*s, self, all), dnswait.Steady, 15900 * ms, 16900 * ms},
		"too few":            {always(one), dnswait.TimedOut, 300 * s, 300 * s},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gate, _ := newServer(c.dns)
				start := time.Now()
				verdict, _, err := gate.Wait(t.Context())
				if took := time.Since(start); err != nil || verdict != c.verdict || took < c.from || took > c.upTo {
					t.Errorf("verdict %d after %v (%v)", verdict, took, err)
				}
			})
		})
	}
}

func TestGateOpensAtTheFirstFullStreak(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			badAnswers := []dnswait.Answer{missing, self, one}
			streak := 1 + random.IntN(6)
			run := 0
			opensAt := -1
			gate, asked := newServer(func(round int, _ time.Duration) dnswait.Answer {
				if random.IntN(3) == 0 {
					run = 0
					return badAnswers[random.IntN(len(badAnswers))]
				}
				run++
				if run == streak && opensAt < 0 {
					opensAt = round
				}
				return all
			})
			gate.Streak = streak
			gate.Timeout = 0
			if verdict, _, _ := gate.Wait(t.Context()); verdict != dnswait.Steady || len(*asked) != opensAt+1 {
				t.Errorf("seed %d: verdict %d after %d rounds, want %d", seed, verdict, len(*asked), opensAt+1)
			}
		})
	}
}

func TestPausesWidenWithJitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, asked := newServer(always(missing))
		if _, _, err := gate.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		var pauses []time.Duration
		for i := 5; i < len(*asked); i++ {
			pauses = append(pauses, (*asked)[i]-(*asked)[i-1])
		}
		shortest := slices.Min(pauses)
		longest := slices.Max(pauses)
		if shortest < 499*time.Millisecond || longest > time.Second+time.Microsecond || longest-shortest < 400*time.Millisecond {
			t.Errorf("pauses range from %v to %v", shortest, longest)
		}
	})
}

func TestCancelEndsTheWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("signal")
		start := time.Now()
		ctx, cancel := context.WithTimeoutCause(t.Context(), 7*time.Second, cause)
		defer cancel()
		gate, _ := newServer(always(missing))
		if _, _, err := gate.Wait(ctx); !errors.Is(err, cause) || time.Since(start) != 7*time.Second {
			t.Errorf("%v after %v", err, time.Since(start))
		}
	})
}

func TestResolveCountsDistinctOtherAgents(t *testing.T) {
	zone := map[string]dnswait.Answer{
		"dual":           {Addrs: addrs("10.0.0.2", "fd00::2")},
		"dual-self":      {Addrs: addrs("10.0.0.1", "fd00::1")},
		"v6":             {Addrs: addrs("fd00::3")},
		"all":            all,
		"one":            one,
		"self":           self,
		"missing":        missing,
		"wild":           {Addrs: one.Addrs, Wildcard: "corp"},
		"wild-with-self": {Addrs: all.Addrs, Wildcard: "corp"},
	}
	for _, c := range []struct {
		entries []string
		others  int
		self    bool
	}{
		{[]string{"dual"}, 1, false},
		{[]string{"dual", "v6"}, 2, false},
		{[]string{"dual-self"}, 0, true},
		{[]string{"all", "one", "10.0.0.2"}, 2, true},
		{[]string{"self", "10.0.0.1"}, 0, true},
		{[]string{"self", "missing"}, 0, true},
		{[]string{"self:9301"}, 1, false},
		{[]string{"wild"}, 0, false},
		{[]string{"wild-with-self"}, 2, true},
	} {
		var peers []dnswait.Peer
		for _, entry := range c.entries {
			peer, _ := dnswait.ParsePeer(entry, 8301)
			peers = append(peers, peer)
		}
		round := dnswait.Resolve(t.Context(), func(_ context.Context, name string) dnswait.Answer { return zone[name] }, peers, isSelf)
		if len(round.Others) != c.others || round.ListsSelf() != c.self {
			t.Errorf("%v give %v", c.entries, round)
		}
	}
}

func ExampleGate() {
	// For real use: dnswait.NewResolver(dnswait.SystemConfig()).Lookup
	lookup := func(context.Context, string) dnswait.Answer {
		return dnswait.Answer{Addrs: []netip.Addr{netip.MustParseAddr("10.0.0.2")}}
	}
	gate := dnswait.Gate{
		Lookup: lookup, Peers: []dnswait.Peer{{Host: "consul-server", Port: 8301}},
		Need: 1, Streak: 3, Interval: time.Millisecond, Timeout: time.Minute,
	}
	verdict, round, _ := gate.Wait(context.Background())
	fmt.Println(verdict == dnswait.Steady, round.Others)
	// Output: true [10.0.0.2:8301]
}

func TestZeroValuesAreTheDefaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		missing := func(context.Context, string) dnswait.Answer { return dnswait.Answer{Err: errors.New("NXDOMAIN")} }
		gate := dnswait.Gate{Lookup: missing, Peers: []dnswait.Peer{{Host: "consul"}}, Timeout: time.Minute}
		if verdict, _, err := gate.Wait(t.Context()); verdict != dnswait.TimedOut || err != nil {
			t.Errorf("a name that does not exist gives %v, %v", verdict, err)
		}
		start := time.Now()
		verdict, _, err := dnswait.Gate{Peers: []dnswait.Peer{{Host: "10.0.0.2"}}}.Wait(t.Context())
		waited := time.Since(start)
		if verdict != dnswait.Steady || err != nil || waited != (dnswait.DefaultStreak-1)*dnswait.DefaultInterval {
			t.Errorf("an address gives %v, %v after %v", verdict, err, waited)
		}
	})
}
