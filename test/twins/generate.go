//go:build linux

package main

import (
	"math/rand/v2"
	"strconv"
	"time"
)

// events take turns as the first step, so that each kind comes about as often in any run.
var events = []event{
	formation, clientRestarts, serverRestarts, secondClient, formation, serversRestart,
	serverRestarts, newClient, clientAndLeader, formation, newServer, secondServer,
}

var laterEvents = []event{
	clientRestarts, clientAndLeader, serverRestarts, serverRestarts, serversRestart,
	serversRestart, newClient, newServer, secondClient, secondServer,
}

// stream is arbitrary, and fixed so that a seed keeps its meaning.
const stream = 304015

// disksLostStream gives one seed in six to the event disksLost, and leaves the draws of the others alone.
const disksLostStream = stream + 3

// pick returns one of choices. A choice that is repeated comes more often.
func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// generate makes the scenario of a seed. Any change to the number or the order of the random
// draws gives every seed a new meaning, so a scenario that is worth keeping goes into known.go.
func generate(seed uint64) scenario {
	if random := rand.New(rand.NewPCG(seed, disksLostStream)); random.IntN(6) == 0 {
		s := generateDisksLost(random)
		s.name = strconv.FormatUint(seed, 10)
		return s
	}

	random := rand.New(rand.NewPCG(seed, stream))
	s := chooseCluster(random)
	s.name = strconv.FormatUint(seed, 10)
	// A stream of its own leaves the other draws as they are.
	s.watched = pick(rand.New(rand.NewPCG(seed, stream+1)), true, false)

	chosen := []event{events[seed%uint64(len(events))]}
	for range pick(random, 0, 0, 1, 1, 2) {
		chosen = append(chosen, pick(random, laterEvents...))
	}
	if s.neighbour == latecomer {
		chosen = chosen[:1]
	}
	if chosen[0] != formation {
		s.adopting = pick(random, false, false, true)
	}

	for _, e := range chosen {
		s.makeRoomFor(e)
	}
	for _, e := range chosen {
		next := s.chooseStep(random, e)
		next.phases = s.choosePhases(random, next)
		s.steps = append(s.steps, next)
		if next.namesake != "" || next.disk == fullDisk {
			break // neither is ever cleared away, so no step can follow
		}
	}
	return s
}

// chooseCluster draws the settings that hold for all steps.
func chooseCluster(random *rand.Rand) scenario {
	s := scenario{
		servers:   pick(random, 1, 3, 3, 3, 3, 3, 5),
		clients:   pick(random, 0, 1, 1),
		encrypted: pick(random, true, false),
		secured:   pick(random, false, false, false, false, true),
		launch:    pick(random, withRun, withRun, withRun, withPrepare),
		identity:  pick(random, defaultIDs, defaultIDs, defaultIDs, hostIDs, configuredIDs),
		entries: pick(random, headless, headless, headless, namePerServer, namePerServer,
			seedName, seedAndMissing, liveAndRetired, literals, joinFlagAndDead),
		spelling: pick(random, short, full, withPort),
		dnsMode: pick(random, sound, sound, sound, sound, sound, sound, sound,
			useVC, onlyTCP, refusesEDNS, dropsAAAA, deadFirst, slow, withWildcard),
		neighbour: pick(random, noNeighbour, noNeighbour, noNeighbour, otherKey, otherDC, lookalike, lookalike, latecomer),
	}
	if s.dnsMode == onlyTCP || s.dnsMode == refusesEDNS {
		s.spelling = full // Consul cannot resolve any other
	}
	if s.entries == literals {
		s.dnsMode = sound
		s.neighbour = noNeighbour
	}
	if s.neighbour == latecomer {
		s.encrypted = false
	}
	return s
}

// makeRoomFor gives the cluster the agents that e needs.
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
		next.ordered = pick(random, false, false, true)
		next.falseStart = pick(random, false, false, false, true)
		next.promised = s.launch == withRun
	case newClient, newServer:
	case clientRestarts:
		next.stop = pick(random, killed, killed, leaves)
		next.disk = pick(random, kept, kept, wiped, wiped, noSnapshot, fullDisk)
	case serverRestarts:
		next.stop = pick(random, killed, killed, terminated, leaves)
		next.disk = pick(random, kept, kept, kept, wiped, wiped, noRaft, noSnapshot, fullDisk)
	case clientAndLeader:
		next.stop = killed
		next.disk = pick(random, kept, kept, wiped)
	case serversRestart:
		// None leaves: which of them could do so before the quorum is gone would be a race.
		next.stop = pick(random, killed, terminated)
		next.disk = pick(random, kept, kept, noSnapshot)
	case secondClient:
		next.namesake = pick(random, emptyDisk, duringOutage, duringOutage, cloned, firewalled)
	case secondServer:
		next.namesake = pick(random, emptyDisk, duringOutage, firewalled)
	}
	if next.disk == fullDisk && len(s.steps) > 0 {
		next.disk = kept // only the first hosts have disks that are small enough
	}
	if next.stop != "" {
		if next.disk != fullDisk {
			next.moves = pick(random, true, true, false)
		}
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

// choosePhases draws what DNS does during next.
func (s scenario) choosePhases(random *rand.Rand, next step) []phase {
	lasts := pick(random, 4*time.Second, 12*time.Second, 30*time.Second)
	brief := min(lasts, 12*time.Second)
	faults := []fault{absent, failing, silent, onlyAsker, onlyAsker, onlyFirst, askerAndDead, flapsFromUp, flapsFromDown}
	if next.moves && next.event != clientRestarts {
		faults = append(faults, lagging, lagging)
	}
	choices := [][]phase{
		nil,
		nil,
		{{fault: pick(random, faults...), lasts: lasts}},
		{{fault: pick(random, append(faults, unconfigured)...), lasts: lasts}},
		{{fault: pick(random, faults...), lasts: brief}, {fault: pick(random, faults...), lasts: brief}},
	}
	// prepare cannot hand addresses to Consul, so with it a race would decide who looks up before the fault.
	if s.launch == withRun {
		choices = append(choices, []phase{
			{fault: noFault, lasts: pick(random, time.Second, 3*time.Second)},
			{fault: pick(random, faults...), lasts: lasts},
		})
	}
	// Consul tries to join at once, and again after 30 s. Here DNS misleads between the two.
	betweenRetries := []phase{
		{fault: pick(random, absent, onlyAsker, onlyFirst), lasts: 15 * time.Second},
		{fault: misleads, lasts: brief},
	}

	switch {
	case s.entries == literals:
		return nil
	case s.neighbour == latecomer:
		return []phase{
			{fault: misleads, lasts: staleFor},
			{fault: absent, lasts: latecomerStarts - staleFor + 5*time.Second},
		}
	case !s.mayMislead(next):
		return pick(random, choices...)
	}
	fromTheStart := []phase{{fault: misleads, lasts: lasts}}
	return pick(random, pick(random, choices...), fromTheStart, betweenRetries, betweenRetries)
}

// mayMislead reports whether DNS may list the foreign cluster during next.
func (s scenario) mayMislead(next step) bool {
	switch s.neighbour {
	case noNeighbour:
		return false
	case lookalike:
		return s.dnsMode == sound && next.remembersCluster()
	default:
		return true
	}
}

// remembersCluster is false where the actors have nothing by which to tell their cluster from a lookalike.
func (s step) remembersCluster() bool {
	if s.event == clientRestarts || s.event == clientAndLeader {
		return s.disk == kept && s.stop != leaves
	}
	return s.disk == kept || s.disk == noSnapshot
}
