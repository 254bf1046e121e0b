//go:build linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// known are scenarios that a release has failed.
var known = []scenario{
	scenario{name: "merge", neighbour: lookalike, watched: true}.with(step{
		event:        serversRestart,
		stop:         killed,
		disk:         noSnapshot,
		downFor:      time.Second,
		lastStartsAt: 26 * time.Second,
		phases:       []phase{{fault: onlyFirst, lasts: 20 * time.Second}, {fault: misleads, lasts: 4 * time.Second}},
	}),
	scenario{name: "dead-addresses"}.with(step{
		event:  formation,
		phases: []phase{{fault: askerAndDead, lasts: 5 * time.Second}},
	}),
	scenario{name: "late-network", entries: literals}.with(step{
		event:       formation,
		networkLate: 15 * time.Second,
	}),
	scenario{name: "power-cut", entries: literals}.with(step{
		event:       serversRestart,
		stop:        killed,
		disk:        kept,
		downFor:     time.Second,
		networkLate: 15 * time.Second,
	}),
	scenario{name: "prepare-alone", launch: withPrepare}.with(step{
		event:  formation,
		phases: []phase{{fault: onlyAsker, lasts: 25 * time.Second}},
	}),
	scenario{name: "recycled-address", neighbour: latecomer}.with(step{
		event:  newClient,
		phases: []phase{{fault: misleads, lasts: staleFor}, {fault: absent, lasts: 14 * time.Second}},
	}).withoutKey(),
	scenario{name: "lock-holder", clients: 1}.with(step{
		event:   clientAndLeader,
		stop:    killed,
		disk:    kept,
		moves:   true,
		downFor: time.Second,
	}),
	scenario{name: "cut-off", clients: 1}.with(step{
		event:    secondClient,
		namesake: duringOutage,
	}),
	scenario{name: "stranded", clients: 1, neighbour: lookalike, watched: true}.with(step{
		event:   serversRestart,
		stop:    killed,
		disk:    noSnapshot,
		moves:   true,
		downFor: longOutage,
		phases:  []phase{{fault: misleads, lasts: 12 * time.Second}},
	}),
	scenario{
		name:     "forsaken-client",
		clients:  1,
		entries:  liveAndRetired,
		spelling: full,
		dnsMode:  refusesEDNS,
		adopting: true,
	}.with(step{
		event:   serversRestart,
		stop:    terminated,
		disk:    noSnapshot,
		downFor: longOutage,
		phases:  []phase{{fault: onlyAsker, lasts: 12 * time.Second}},
	}).withoutKey(),
	scenario{name: "empty-disk", entries: literals}.with(disksLostStep([]comeback{
		{log: olderLog},
		{log: noLog, startsAt: nextStart},
		{log: newestLog, startsAt: awayFor},
	})),
}

// playedFirst are the scenarios of a run that names none. The longest come first.
var playedFirst = []string{
	"merge", "dead-addresses", "late-network", "prepare-alone", "lock-holder", "cut-off",
	"1", "2", "7", "10", "11", "4",
}

// with completes a known scenario. It gets three servers, a gossip key, the usual
// choice wherever it makes none, and one step that consul-init must end healthy.
func (s scenario) with(only step) scenario {
	s.servers = 3
	s.encrypted = true
	s.launch = cmp.Or(s.launch, withRun)
	s.identity = cmp.Or(s.identity, defaultIDs)
	s.entries = cmp.Or(s.entries, headless)
	s.spelling = cmp.Or(s.spelling, short)
	s.dnsMode = cmp.Or(s.dnsMode, sound)

	only.promised = true
	s.steps = []step{only}
	return s
}

func (s scenario) withoutKey() scenario {
	s.encrypted = false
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

// defaultNames returns playedFirst, and then the other seeds from 1 up.
func defaultNames(count int) []string {
	names := slices.Clone(playedFirst)
	for seed := 1; len(names) < count; seed++ {
		name := strconv.Itoa(seed)
		if !slices.Contains(playedFirst, name) {
			names = append(names, name)
		}
	}
	return names[:count]
}
