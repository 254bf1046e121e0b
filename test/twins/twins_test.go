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

func TestSeedsLoseDisksInEveryWay(t *testing.T) {
	var all strings.Builder
	var found, together, everyCopy, unseen int
	for seed := range uint64(600) {
		s := generate(seed + 1)
		only := s.steps[0]
		if only.event != disksLost {
			continue
		}
		found++
		all.WriteString(s.String())
		if only.troubleEnds() == 0 {
			together++
		}
		if only.losesEveryCopy() {
			everyCopy++
		}
		if !s.serversSeeEachOther(only) {
			unseen++
		}
		if only.comebacks[only.leader].log == olderLog {
			t.Errorf("in seed %s the leader misses the write", s.name)
		}
	}

	if found < 75 || found > 125 {
		t.Errorf("%d of 600 seeds lose disks, want about 100", found)
	}
	if min(together, everyCopy, unseen) == 0 {
		t.Errorf("%d start together, %d lose every copy and %d hide a server", together, everyCopy, unseen)
	}
	holdsAll(t, all.String(), "Servers: 3", "Servers: 5", "`run`", "`prepare`", "TLS and ACLs")
	for _, log := range []logState{olderLog, newestLog, noLog} {
		holdsAll(t, all.String(), "its old address with "+log, "a new address with "+log)
		holdsAll(t, all.String(), "after 0s at its old address with "+log, "after 8s at its old address with "+log)
	}
}

// These seeds have shown faults, and are played again by their number.
func TestSeedsKeepTheirMeaning(t *testing.T) {
	for seed, want := range map[uint64]string{
		1798601577: "the cluster forms. Each server has run alone before. For 6s, DNS lists the foreign cluster's address.",
		1798587636: "The second one has an empty disk. Each start is killed once, after 1.64s.",
		1798618301: "at its old address with its data. For 4s, DNS says SERVFAIL. Step 2: all servers restart.",
		73100078:   "30% of the packets are lost. For 12s, DNS lists the foreign cluster's address. Step 2",
		73100083:   "but for the serf snapshot. For 4s, DNS lists the asker and two dead addresses. For 4s, DNS flaps",
	} {
		if got := generate(seed).String(); !strings.Contains(got, want) {
			t.Errorf("seed %d gives %q, which lacks %q", seed, got, want)
		}
	}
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
