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
	holdsAll(t, all.String(), headless, namePerServer, seedName, seedAndMissing, liveAndRetired, literals, joinFlagAndDead)
	holdsAll(t, all.String(), useVC, onlyTCP, refusesEDNS, dropsAAAA, deadFirst, slow, withWildcard)
	holdsAll(t, all.String(), absent, failing, silent, onlyAsker, flapsFromUp, flapsFromDown, unconfigured, lagging, onlyFirst, askerAndDead, misleads, noFault)
	holdsAll(t, all.String(), otherKey, otherDC, lookalike, latecomer)
	holdsAll(t, all.String(), "Servers: 5", "`run`", "`prepare`", "TLS and ACLs", "Step 3", "The network comes up")
	holdsAll(t, all.String(), killed, terminated, leaves)
	holdsAll(t, all.String(), kept, wiped, noRaft, noSnapshot, fullDisk)
	holdsAll(t, all.String(), emptyHanded, cloned, firewalled, duringOutage)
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

func after(seconds time.Duration, harms ...harm) outcome {
	return outcome{healthy: true, since: seconds * time.Second, harms: harms}
}

func TestVerdicts(t *testing.T) {
	even, slow, harmed := pair{after(2), after(2)}, pair{after(2), after(32)}, pair{after(2), after(2, dataLost)}
	plainSlow, plainHarmed := pair{after(32), after(2)}, pair{after(2, dataLost), after(2)}
	for name, c := range map[string]struct {
		runs []pair
		want verdict
	}{
		"12 s later":                  {[]pair{{after(2), after(14)}}, same},
		"13 s later":                  {[]pair{{after(2), after(15)}}, worse},
		"13 s sooner":                 {[]pair{{after(15), after(2)}}, better},
		"never":                       {[]pair{{after(90), outcome{}}}, worse},
		"only with consul-init":       {[]pair{{outcome{}, after(90)}}, better},
		"neither":                     {[]pair{{}}, same},
		"sooner, at a cost":           {[]pair{{after(60), after(2, dataLost)}}, worse},
		"harm in an unhealthy pair":   {[]pair{{outcome{}, outcome{harms: []harm{strangerJoined}}}}, worse},
		"the same harm":               {[]pair{{after(2, dataLost), after(2, dataLost)}}, same},
		"another harm":                {[]pair{{after(2, dataLost), after(2, strangerJoined)}}, worse},
		"a harm is spared":            {[]pair{plainHarmed}, better},
		"plain Consul cannot be used": {[]pair{{outcome{outOfReach: []harm{"a lost its vote"}}, after(2, "a lost its vote")}}, better},
		"no replay forgives harm":     {[]pair{harmed, even, even, even, even}, worse},
		"harm only in a replay":       {[]pair{slow, even, harmed, even, even}, worse},
		"a harm that both risk":       {[]pair{harmed, even, plainHarmed, even, even}, same},
		"but far more often":          {[]pair{harmed, harmed, plainHarmed, harmed, harmed}, worse},
		"one stall":                   {[]pair{slow, even, even, even, even}, same},
		"two stalls":                  {[]pair{slow, even, slow, even, even}, worse},
		"a delay that both risk":      {[]pair{slow, plainSlow, slow, even, even}, same},
	} {
		var runs []run
		for _, p := range c.runs {
			runs = append(runs, run{steps: []pair{even, p}})
		}
		if got, why := judge(runs); got != c.want || got == worse && !strings.HasPrefix(why, "step 2: ") {
			t.Errorf("%s: %s (%s), want %s", name, got, why, c.want)
		}
	}
}

func TestHistories(t *testing.T) {
	wrote := func(value string) operation { return operation{verb: put, value: value} }
	read := func(value string) operation { return operation{verb: get, value: value} }
	for name, c := range map[string]struct {
		operations []operation
		want       bool
	}{
		"a read sees the last write": {[]operation{read(""), wrote("1"), wrote("2"), read("2")}, true},
		"a stale read":               {[]operation{wrote("1"), wrote("2"), read("1")}, false},
		"a write is lost":            {[]operation{wrote("1"), read("")}, false},
		"an unanswered write lands":  {[]operation{{verb: put, value: "1", uncertain: true}, wrote("2"), read("1")}, true},
		"or does not":                {[]operation{{verb: put, value: "1", uncertain: true}, read("")}, true},
		"two swaps of one value":     {[]operation{{verb: cas, value: "1"}, {verb: cas, value: "2"}}, false},
		"the second is refused":      {[]operation{{verb: cas, value: "1"}, {verb: cas, value: "2", refused: true}, read("1")}, true},
		"a refusal for no reason":    {[]operation{{verb: cas, value: "1", refused: true}}, false},
		"keys are apart":             {[]operation{wrote("1"), {verb: get, key: "other"}}, true},
	} {
		var h history
		for _, op := range c.operations {
			time.Sleep(time.Microsecond) // so that no two calls overlap
			if answered := h.begin(op); !op.uncertain {
				answered(op)
			}
		}
		if got := h.linearizable(); got != c.want {
			t.Errorf("%s: linearizable is %v\n%v", name, got, &h)
		}
	}
}

func TestAnEventThatComesTwiceIsNoticed(t *testing.T) {
	w := &watches{delivered: map[delivery]time.Time{}, repeated: map[string]bool{}}
	a, b := &agent{service: "a"}, &agent{service: "b"}
	for _, call := range [][2]string{{"/a", `[{"ID":"1"}]`}, {"/b", `[{"ID":"1"}]`}, {"/a", `[{"ID":"2"},{"ID":"1"}]`}} {
		w.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, call[0], strings.NewReader(call[1])))
	}
	if !w.takeRepeat(a) || w.takeRepeat(b) || w.takeRepeat(a) {
		t.Error("want one repeat, at a")
	}
}
