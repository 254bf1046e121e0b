//go:build linux

package main

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

// events take turns as the first step, so that any dozen seeds in a row hold every kind.
var events = []event{
	formation, clientRestarts, serverRestarts, secondClient, formation, serversRestart,
	serverRestarts, newClient, clientAndLeader, formation, newServer, secondServer,
}

var laterEvents = []event{clientRestarts, clientAndLeader, serverRestarts, serverRestarts, serversRestart, serversRestart, newClient, newServer, secondClient, secondServer}

// stream is arbitrary, and fixed so that a seed keeps its meaning.
const stream = 304015

// pick returns one of choices. A choice that is repeated comes more often.
func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// generate gives every seed a new meaning whenever it is changed. A scenario
// that is worth keeping goes into known.go.
func generate(seed uint64) scenario {
	random := rand.New(rand.NewPCG(seed, stream))
	s := scenario{
		name:      strconv.FormatUint(seed, 10),
		servers:   pick(random, 1, 3, 3, 3, 3, 3, 5),
		clients:   pick(random, 0, 1, 1),
		encrypted: pick(random, true, false),
		secured:   pick(random, false, false, false, false, true),
		launch:    pick(random, withRun, withRun, withRun, withPrepare),
		identity:  pick(random, defaultIDs, defaultIDs, defaultIDs, hostIDs, configuredIDs),
		entries:   pick(random, headless, headless, headless, namePerServer, namePerServer, seedName, seedAndMissing, liveAndRetired, literals, joinFlagAndDead),
		spelling:  pick(random, short, full, withPort),
		trait:     pick(random, sound, sound, sound, sound, sound, sound, sound, useVC, onlyTCP, refusesEDNS, dropsAAAA, deadFirst, slow, withWildcard),
		neighbour: pick(random, noNeighbour, noNeighbour, noNeighbour, otherKey, otherDC, lookalike, lookalike, latecomer),
	}
	s.watched = pick(rand.New(rand.NewPCG(seed, stream+1)), true, false)
	if s.trait == onlyTCP || s.trait == refusesEDNS {
		s.spelling = full // Consul cannot resolve any other
	}
	if s.entries == literals {
		s.trait, s.neighbour = sound, noNeighbour
	}
	plot := []event{events[seed%uint64(len(events))]}
	for range pick(random, 0, 0, 1, 1, 2) {
		plot = append(plot, pick(random, laterEvents...))
	}
	if s.neighbour == latecomer {
		s.encrypted, plot = false, plot[:1]
	}
	s.adopting = plot[0] != formation && pick(random, false, false, true)
	for _, e := range plot {
		s.makeRoomFor(e)
	}
	for _, e := range plot {
		next := s.chooseStep(random, e)
		next.spells = s.chooseSpells(random, next)
		s.steps = append(s.steps, next)
		if next.namesake != "" || next.disk == fullDisk {
			break // neither is ever cleared away
		}
	}
	return s
}

func (s *scenario) makeRoomFor(e event) {
	if e == clientRestarts || e == secondClient || e == clientAndLeader {
		s.clients = max(s.clients, 1)
	}
	if e == serverRestarts || e == newServer || e == secondServer || e == clientAndLeader {
		s.servers = max(s.servers, 3)
	}
}

func (s scenario) chooseStep(random *rand.Rand, e event) step {
	next := step{event: e, leader: random.IntN(s.servers), subject: random.IntN(s.servers)}
	switch e {
	case formation:
		next.ordered, next.falseStart = pick(random, false, false, true), pick(random, false, false, false, true)
		next.promised = s.launch == withRun
	case newClient, newServer:
	case clientRestarts:
		next.stop, next.disk = pick(random, killed, killed, leaves), pick(random, kept, kept, wiped, wiped, noSnapshot, fullDisk)
	case serverRestarts:
		next.stop, next.disk = pick(random, killed, killed, terminated, leaves), pick(random, kept, kept, kept, wiped, wiped, noRaft, noSnapshot, fullDisk)
	case clientAndLeader:
		next.stop, next.disk = killed, pick(random, kept, kept, wiped)
	case serversRestart:
		// Which of them leave before the quorum is gone would be a race.
		next.stop, next.disk = pick(random, killed, terminated), pick(random, kept, kept, noSnapshot)
	case secondClient:
		next.namesake = pick(random, emptyHanded, duringOutage, duringOutage, cloned, firewalled)
	case secondServer:
		next.namesake = pick(random, emptyHanded, duringOutage, firewalled)
	}
	if next.disk == fullDisk && len(s.steps) > 0 {
		next.disk = kept // only the first hosts have disks that are small enough
	}
	if next.stop != "" {
		next.moves = next.disk != fullDisk && pick(random, true, true, false)
		next.downFor = pick(random, time.Second, time.Second, longOutage)
	}
	switch random.IntN(8) {
	case 0:
		next.packetLoss = 4 * time.Second
	case 1:
		next.killedAfter = time.Duration(1+random.IntN(300)) * 10 * time.Millisecond
	}
	if s.entries == literals && next.namesake == "" {
		next.networkLate = pick(random, 0, 15*time.Second)
	}
	return next
}

func (s scenario) chooseSpells(random *rand.Rand, next step) []spell {
	lasts := pick(random, 4*time.Second, 12*time.Second, 30*time.Second)
	brief := min(lasts, 12*time.Second)
	faults := []fault{absent, failing, silent, onlyAsker, onlyAsker, onlyFirst, askerAndDead, flapsFromUp, flapsFromDown}
	if next.moves && next.event != clientRestarts {
		faults = append(faults, lagging, lagging)
	}
	choices := [][]spell{
		nil, nil,
		{{pick(random, faults...), lasts}},
		{{pick(random, append(faults, unconfigured)...), lasts}},
		{{pick(random, faults...), brief}, {pick(random, faults...), brief}},
	}
	if s.launch == withRun { // prepare can pass no address on, so there it is chance who looks up in time
		choices = append(choices, []spell{{noFault, pick(random, time.Second, 3*time.Second)}, {pick(random, faults...), lasts}})
	}
	// Consul tries at once, and again after 30 s.
	betweenRetries := []spell{{pick(random, absent, onlyAsker, onlyFirst), 15 * time.Second}, {misleads, brief}}
	switch {
	case s.entries == literals:
		return nil
	case s.neighbour == latecomer:
		return []spell{{misleads, staleFor}, {absent, strangerArrives - staleFor + 5*time.Second}}
	case s.neighbour == noNeighbour, s.neighbour == lookalike && (s.trait != sound || !next.remembersCluster()):
		return pick(random, choices...)
	}
	return pick(random, pick(random, choices...), []spell{{misleads, lasts}}, betweenRetries, betweenRetries)
}

// remembersCluster is false where the actors have nothing by which to tell their cluster from a lookalike.
func (s step) remembersCluster() bool {
	if s.event == clientRestarts || s.event == clientAndLeader {
		return s.disk == kept && s.stop != leaves
	}
	return slices.Contains([]disk{kept, noSnapshot}, s.disk)
}
