//go:build linux

package main

import (
	"strings"
	"testing"
	"time"
)

func TestTwoHundredSeedsHoldEveryChoice(t *testing.T) {
	var all strings.Builder
	distinct := map[string]bool{}
	for seed := range uint64(200) {
		s := generate(seed + 1)
		if s != generate(seed+1) {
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
	holdsAll(t, all.String(), absent, failing, silent, onlyAsker, flapsFromUp, flapsFromDown, unconfigured, lagging, strangerKey, strangerDC, strangerMovesIn)
	holdsAll(t, all.String(), killed, terminated, leaves)
	holdsAll(t, all.String(), kept, wiped, noRaft, noSnapshot, fullDisk)
	holdsAll(t, all.String(), emptyHanded, cloned, firewalled)
}

func TestTheDozenHoldsEveryEvent(t *testing.T) {
	var all strings.Builder
	for _, seed := range defaultSeeds(12) {
		all.WriteString(generate(seed).String())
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

func TestVerdicts(t *testing.T) {
	after := func(seconds time.Duration, harms ...harm) outcome {
		return outcome{healthy: true, since: seconds * time.Second, harms: harms}
	}
	for name, c := range map[string]struct {
		pair
		want verdict
	}{
		"25 s later":                  {pair{after(2), after(27)}, same},
		"26 s later":                  {pair{after(2), after(28)}, worse},
		"26 s sooner":                 {pair{after(28), after(2)}, better},
		"never":                       {pair{after(90), outcome{}}, worse},
		"only with consul-init":       {pair{outcome{}, after(90)}, better},
		"neither":                     {pair{}, same},
		"sooner, at a cost":           {pair{after(60), after(2, dataLost)}, worse},
		"harm in an unhealthy pair":   {pair{outcome{}, outcome{harms: []harm{strangerJoined}}}, worse},
		"the same harm":               {pair{after(2, dataLost), after(2, dataLost)}, same},
		"another harm":                {pair{after(2, dataLost), after(2, strangerJoined)}, worse},
		"a harm is spared":            {pair{after(2, dataLost), after(2)}, better},
		"plain Consul cannot be used": {pair{outcome{outOfReach: []harm{"a lost its vote"}}, after(2, "a lost its vote")}, better},
	} {
		if got, why := c.judge(); got != c.want || (why != "") != (got == worse) {
			t.Errorf("%s: %s (%s), want %s", name, got, why, c.want)
		}
	}
}
