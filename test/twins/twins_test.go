//go:build linux

package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestTwoHundredSeedsHoldEveryChoice(t *testing.T) {
	var all strings.Builder
	distinct := map[string]bool{}
	for seed := range uint64(200) {
		s := generate(seed + 1)
		if s.String() != generate(seed+1).String() {
			t.Fatalf("seed %d does not replay", seed+1)
		}
		all.WriteString(s.String())
		distinct[s.String()] = true
	}
	if len(distinct) < 195 {
		t.Errorf("only %d scenarios differ", len(distinct))
	}
	holdsAll(t, all.String(), events...)
	holdsAll(t, all.String(), defaultIDs, hostIDs, configuredIDs)
	holdsAll(t, all.String(), headless, namePerServer, seedName, seedAndMissing)
	holdsAll(t, all.String(), liveAndRetired, literals, joinFlagAndDead)
	holdsAll(t, all.String(), useVC, onlyTCP, refusesEDNS, dropsAAAA, deadFirst, slow, withWildcard)
	holdsAll(t, all.String(), absent, failing, silent, onlyAsker, flapsFromUp, flapsFromDown)
	holdsAll(t, all.String(), unconfigured, lagging, onlyFirst, askerAndDead, misleads, noFault)
	holdsAll(t, all.String(), otherKey, otherDC, lookalike, latecomer)
	holdsAll(t, all.String(), "Servers: 5", "`run`", "`prepare`", "TLS and ACLs", "Step 3", "The network comes up")
	holdsAll(t, all.String(), killed, terminated, leaves)
	holdsAll(t, all.String(), kept, wiped, noRaft, noSnapshot, fullDisk)
	holdsAll(t, all.String(), emptyDisk, cloned, firewalled, duringOutage)
	holdsAll(t, all.String(), "packets are lost", "killed once")
}

func TestTheDozenHoldsEveryEvent(t *testing.T) {
	var all strings.Builder
	for _, name := range defaultNames(12) {
		s, err := find(name)
		if err != nil {
			t.Fatal(err)
		}
		all.WriteString(s.String())
	}
	holdsAll(t, all.String(), events...)
}

func holdsAll[T ~string](t *testing.T, text string, choices ...T) {
	t.Helper()
	for _, choice := range choices {
		if !strings.Contains(text, string(choice)) {
			t.Errorf("no scenario has %q", choice)
		}
	}
}

// after is a twin that became healthy after so many seconds.
func after(seconds time.Duration, harms ...harm) outcome {
	return outcome{healthy: true, since: seconds * time.Second, harms: harms}
}

func TestVerdicts(t *testing.T) {
	var never outcome
	versus := func(plain, wrapped outcome) pair { return pair{plain: plain, wrapped: wrapped} }
	even := versus(after(2), after(2))
	slow := versus(after(2), after(32))
	harmed := versus(after(2), after(2, dataLost))
	plainSlow := versus(after(32), after(2))
	plainHarmed := versus(after(2, dataLost), after(2))
	const lostVote harm = "a lost its vote"

	// Each pair is the second step of one run.
	expect := func(name string, want verdict, pairs ...pair) {
		t.Helper()
		var runs []run
		for _, p := range pairs {
			runs = append(runs, run{steps: []pair{even, p}})
		}
		got, why := judge(runs)
		if got != want {
			t.Errorf("%s: %s (%s), want %s", name, got, why, want)
		}
		if got == worse && !strings.HasPrefix(why, "step 2: ") {
			t.Errorf("%s: the reason %q does not name step 2", name, why)
		}
	}
	expect("12 s later", same, versus(after(2), after(14)))
	expect("13 s later", worse, versus(after(2), after(15)))
	expect("13 s sooner", better, versus(after(15), after(2)))
	expect("never", worse, versus(after(90), never))
	expect("only with consul-init", better, versus(never, after(90)))
	expect("neither", same, versus(never, never))
	expect("sooner, at a cost", worse, versus(after(60), after(2, dataLost)))
	expect("harm in an unhealthy pair", worse, versus(never, outcome{harms: []harm{foreignJoined}}))
	expect("the same harm", same, versus(after(2, dataLost), after(2, dataLost)))
	expect("another harm", worse, versus(after(2, dataLost), after(2, foreignJoined)))
	expect("a harm is spared", better, plainHarmed)
	expect("plain Consul cannot be used", better, versus(outcome{outOfReach: []harm{lostVote}}, after(2, lostVote)))
	expect("no replay forgives harm", worse, harmed, even, even, even, even)
	expect("harm only in a replay", worse, slow, even, harmed, even, even)
	expect("a harm that both risk", same, harmed, even, plainHarmed, even, even)
	expect("but far more often", worse, harmed, harmed, plainHarmed, harmed, harmed)
	expect("one stall", same, slow, even, even, even, even)
	expect("two stalls", worse, slow, even, slow, even, even)
	expect("a delay that both risk", same, slow, plainSlow, slow, even, even)
}

func TestHistories(t *testing.T) {
	wrote := func(value string) operation { return operation{verb: put, value: value} }
	read := func(value string) operation { return operation{verb: get, value: value} }
	swapped := func(value string) operation { return operation{verb: cas, value: value} }
	refused := func(value string) operation { return operation{verb: cas, value: value, refused: true} }
	unanswered := func(value string) operation { return operation{verb: put, value: value, uncertain: true} }

	expect := func(name string, linearizable bool, operations ...operation) {
		t.Helper()
		var h history
		for _, op := range operations {
			time.Sleep(time.Microsecond) // so that no two calls overlap
			answered := h.begin(op)
			if !op.uncertain {
				answered(op)
			}
		}
		if got := h.linearizable(); got != linearizable {
			t.Errorf("%s: linearizable is %v\n%v", name, got, &h)
		}
	}
	expect("a read sees the last write", true, read(""), wrote("1"), wrote("2"), read("2"))
	expect("a stale read", false, wrote("1"), wrote("2"), read("1"))
	expect("a write is lost", false, wrote("1"), read(""))
	expect("an unanswered write lands", true, unanswered("1"), wrote("2"), read("1"))
	expect("or does not", true, unanswered("1"), read(""))
	expect("two swaps of one value", false, swapped("1"), swapped("2"))
	expect("the second is refused", true, swapped("1"), refused("2"), read("1"))
	expect("a refusal for no reason", false, refused("1"))
	expect("keys are apart", true, wrote("1"), operation{verb: get, key: "other"})
}

func TestAnEventThatComesTwiceIsNoticed(t *testing.T) {
	handler := newUserEvents()
	deliver := func(a *agent, body string) {
		request := httptest.NewRequest(http.MethodPost, "/"+a.service, strings.NewReader(body))
		handler.ServeHTTP(httptest.NewRecorder(), request)
	}
	a := &agent{service: "a"}
	b := &agent{service: "b"}
	deliver(a, `[{"ID":"1"}]`)
	deliver(b, `[{"ID":"1"}]`)
	deliver(a, `[{"ID":"2"},{"ID":"1"}]`)

	if !handler.takeRepeat(a) {
		t.Error("the repeat at a was missed")
	}
	if handler.takeRepeat(b) {
		t.Error("b has a repeat, though it delivered the event once")
	}
	if handler.takeRepeat(a) {
		t.Error("the repeat at a was reported twice")
	}
}
