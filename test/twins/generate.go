//go:build linux

package main

import (
	"math/rand/v2"
	"slices"
	"time"
)

// events take turns, so that any dozen seeds in a row hold every kind.
var events = []event{
	formation, clientRestarts, serverRestarts, secondClient, formation, serversRestart,
	serverRestarts, newClient, clientRestarts, formation, newServer, secondServer,
}

// stream is arbitrary, and fixed so that a seed keeps its meaning.
const stream = 304015

// dozen is what CI plays, the longest first: every kind of event, and no
// scenario whose verdict is so close that a busy machine could tip it.
var dozen = []uint64{9, 10, 14, 38, 8, 25, 3, 23, 7, 28, 41, 13}

// defaultSeeds returns the dozen, and then the other seeds from 1 up.
func defaultSeeds(count int) []uint64 {
	seeds := slices.Clone(dozen)
	for seed := uint64(1); len(seeds) < count; seed++ {
		if !slices.Contains(dozen, seed) {
			seeds = append(seeds, seed)
		}
	}
	return seeds[:count]
}

// pick returns one of choices. A choice that is repeated comes more often.
func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// generate leaves out only what cannot happen, and what a race decides with
// plain Consul too. Changing it gives every seed a new meaning.
func generate(seed uint64) scenario {
	random := rand.New(rand.NewPCG(seed, stream))
	s := scenario{
		seed:      seed,
		event:     events[seed%uint64(len(events))],
		servers:   pick(random, 1, 3, 3, 3),
		clients:   pick(random, 0, 1, 1),
		encrypted: pick(random, true, false),
		identity:  pick(random, defaultIDs, defaultIDs, defaultIDs, hostIDs, configuredIDs),
		entries:   pick(random, headless, headless, headless, namePerServer, namePerServer, seedName, seedAndMissing, liveAndRetired, literals, joinFlagAndDead),
		spelling:  pick(random, short, full, withPort),
		trait:     pick(random, sound, sound, sound, sound, sound, sound, useVC, onlyTCP, refusesEDNS, dropsAAAA, deadFirst, slow, withWildcard),
		fault: pick(random, noFault, noFault, noFault, noFault, absent, failing, silent, onlyAsker, onlyAsker, flapsFromUp, flapsFromDown,
			unconfigured, lagging, strangerKey, strangerDC, strangerMovesIn),
		faultLasts: pick(random, 4*time.Second, 12*time.Second, 30*time.Second),
		adopting:   pick(random, false, false, true),
	}
	s.chooseEvent(random)
	if s.trait == onlyTCP || s.trait == refusesEDNS {
		s.spelling = full // Consul cannot resolve any other
	}
	switch {
	case s.entries == literals:
		s.trait, s.fault, s.faultLasts = sound, noFault, 0
	case s.fault == strangerMovesIn:
		s.encrypted, s.faultLasts = false, strangerArrives+5*time.Second
	case s.fault == noFault, s.fault == lagging && (!s.moves || s.event == clientRestarts):
		s.fault, s.faultLasts = noFault, 0
	}
	return s
}

func (s *scenario) chooseEvent(random *rand.Rand) {
	switch s.event {
	case formation:
		s.adopting = false
		s.ordered, s.falseStart = pick(random, false, false, true), pick(random, false, false, false, true)
		s.servers = pick(random, s.servers, 3)
	case newClient:
	case newServer:
		s.servers = 3
	case clientRestarts:
		s.clients++
		s.stop, s.disk = pick(random, killed, killed, leaves), pick(random, kept, kept, wiped, wiped, noSnapshot, fullDisk)
	case serverRestarts:
		s.servers = 3
		s.stop, s.disk = pick(random, killed, killed, terminated, leaves), pick(random, kept, kept, kept, wiped, wiped, noRaft, noSnapshot, fullDisk)
	case serversRestart:
		// Which of them leave before the quorum is gone would be a race.
		s.stop, s.disk = pick(random, killed, terminated), pick(random, kept, kept, kept, noSnapshot)
	case secondClient:
		s.clients = 1
		s.namesake = pick(random, emptyHanded, emptyHanded, cloned, firewalled)
	case secondServer:
		s.servers = 3
		s.namesake = pick(random, emptyHanded, firewalled)
	}
	s.leader, s.subject = random.IntN(s.servers), random.IntN(s.servers)
	if s.stop != "" {
		s.moves = s.disk != fullDisk && pick(random, true, true, false)
		s.downFor = pick(random, time.Second, time.Second, 14*time.Second)
	}
}
