//go:build linux

package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// known are scenarios that a release has failed.
var known = []scenario{
	named("merge", func(s *scenario) { s.neighbour, s.watched = lookalike, true }, step{
		event: serversRestart, stop: killed, disk: noSnapshot, downFor: time.Second, straggler: 26 * time.Second,
		spells: []spell{{onlyFirst, 20 * time.Second}, {misleads, 4 * time.Second}},
	}),
	named("dead-addresses", nil, step{event: formation, spells: []spell{{askerAndDead, 5 * time.Second}}}),
	named("late-network", func(s *scenario) { s.entries = literals }, step{event: formation, networkLate: 15 * time.Second}),
	named("power-cut", func(s *scenario) { s.entries = literals }, step{
		event: serversRestart, stop: killed, disk: kept, downFor: time.Second, networkLate: 15 * time.Second,
	}),
	named("prepare-alone", func(s *scenario) { s.launch = withPrepare }, step{event: formation, spells: []spell{{onlyAsker, 25 * time.Second}}}),
	named("recycled-address", func(s *scenario) { s.encrypted, s.neighbour = false, latecomer }, step{
		event: newClient, spells: []spell{{misleads, staleFor}, {absent, 14 * time.Second}},
	}),
	named("lock-holder", func(s *scenario) { s.clients = 1 }, step{event: clientAndLeader, stop: killed, disk: kept, moves: true, downFor: time.Second}),
	named("cut-off", func(s *scenario) { s.clients = 1 }, step{event: secondClient, namesake: duringOutage}),
	named("stranded", func(s *scenario) { s.clients, s.neighbour, s.watched = 1, lookalike, true }, step{
		event: serversRestart, stop: killed, disk: noSnapshot, moves: true, downFor: longOutage, spells: []spell{{misleads, 12 * time.Second}},
	}),
	named("forsaken-client", func(s *scenario) {
		s.clients, s.encrypted, s.entries, s.spelling, s.trait, s.adopting = 1, false, liveAndRetired, full, refusesEDNS, true
	}, step{event: serversRestart, stop: terminated, disk: noSnapshot, downFor: longOutage, spells: []spell{{onlyAsker, 12 * time.Second}}}),
}

// dozen is what CI plays, the longest first.
var dozen = []string{"merge", "dead-addresses", "late-network", "prepare-alone", "lock-holder", "cut-off", "1", "2", "7", "10", "11", "4"}

func named(name string, vary func(*scenario), only step) scenario {
	only.promised = true
	s := scenario{name: name, servers: 3, encrypted: true, launch: withRun, identity: defaultIDs, entries: headless, spelling: short, trait: sound, steps: []step{only}}
	if vary != nil {
		vary(&s)
	}
	return s
}

// find takes a seed, or the name of a known scenario.
func find(name string) (scenario, error) {
	if seed, err := strconv.ParseUint(name, 10, 64); err == nil {
		return generate(seed), nil
	}
	var names []string
	for _, s := range known {
		if s.name == name {
			return s, nil
		}
		names = append(names, s.name)
	}
	return scenario{}, fmt.Errorf("%q is no scenario: after all flags, give whole numbers or any of %v", name, names)
}

// defaultNames returns the dozen, and then the other seeds from 1 up.
func defaultNames(count int) []string {
	names := slices.Clone(dozen)
	for seed := 1; len(names) < count; seed++ {
		if name := strconv.Itoa(seed); !slices.Contains(dozen, name) {
			names = append(names, name)
		}
	}
	return names[:count]
}
