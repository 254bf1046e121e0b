//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

// scenario is all that a seed decides. The value of each choice is the text that describes it.
type scenario struct {
	// name is its seed, or what it is known as.
	name             string
	servers, clients int
	encrypted        bool
	// secured means TLS on every port, and ACLs that deny by default.
	secured   bool
	launch    launch
	identity  identity
	entries   entries
	spelling  spelling
	dnsMode   dnsMode
	neighbour neighbour
	// adopting has the cluster run without consul-init until the first step.
	adopting bool
	// watched puts `consul-init watch` beside each agent that has consul-init.
	watched bool
	steps   []step
}

// step is one event, and what goes wrong around it.
type step struct {
	event event
	// phases of DNS follow one another, from the event on.
	phases []phase
	// networkLate is how long the actors are cut off from all else.
	networkLate time.Duration
	// lastStartsAt is when the last actor starts, if not with the others.
	lastStartsAt time.Duration
	// packetLoss is how long the actors lose 30% of the packets that reach them.
	packetLoss time.Duration
	// killedAfter is when each actor's first process is killed, be that consul-init or Consul.
	killedAfter time.Duration
	// promised means that consul-init must end healthy, whatever plain Consul does.
	promised bool

	// ordered starts each new server only once the one before listens.
	ordered bool
	// falseStart has each new server run alone for a moment beforehand.
	falseStart bool

	// leader and subject are indexes among the servers, of which number 0 is the seed.
	// The subject is the server that restarts, or whose name is taken.
	leader, subject int
	stop            stop
	disk            disk
	moves           bool
	downFor         time.Duration
	namesake        namesake

	// comebacks has an entry for each server, in the event disksLost.
	comebacks []comeback
}

// phase is a stretch of time in which DNS has one fault.
type phase struct {
	fault fault
	lasts time.Duration
}

// troubleEnds is when the last thing of the step has happened.
func (s step) troubleEnds() time.Duration {
	var total time.Duration
	for _, phase := range s.phases {
		total += phase.lasts
	}
	for _, c := range s.comebacks {
		total = max(total, c.startsAt)
	}
	return max(total, s.networkLate, s.lastStartsAt, s.packetLoss, s.killedAfter)
}

func (s step) faultAt(elapsed time.Duration) fault {
	for _, phase := range s.phases {
		if elapsed < phase.lasts {
			return phase.fault
		}
		elapsed -= phase.lasts
	}
	return noFault
}

type launch string

const (
	withRun     launch = "run"
	withPrepare launch = "prepare"
)

// neighbour is the kind of foreign cluster that runs in the same network.
type neighbour string

const (
	noNeighbour neighbour = ""
	otherKey    neighbour = "has another key"
	otherDC     neighbour = "is in another datacenter"
	lookalike   neighbour = "has our datacenter's name and our key"
	latecomer   neighbour = "has no key, and starts at an address that DNS gave earlier"
)

type event string

const (
	formation       event = "the cluster forms"
	newClient       event = "a client is added"
	newServer       event = "a server is added"
	clientRestarts  event = "a client restarts"
	serverRestarts  event = "a server restarts"
	serversRestart  event = "all servers restart"
	clientAndLeader event = "a client and the leader restart together"
	secondClient    event = "a second client starts under a live client's name"
	secondServer    event = "a second server starts under a live server's name"
	disksLost       event = "some servers miss a write, all are killed, and disks are lost"
)

type identity string

const (
	defaultIDs    identity = "Consul's default node IDs"
	hostIDs       identity = "node IDs from the host"
	configuredIDs identity = "configured node IDs"
)

// entries is what the agents are told to join.
type entries string

const (
	headless        entries = "one name for all servers"
	namePerServer   entries = "one name for each server"
	seedName        entries = "the name of a seed"
	seedAndMissing  entries = "a seed, and a second seed that does not exist"
	liveAndRetired  entries = "one name for all servers, and a retired name"
	literals        entries = "the servers' addresses"
	joinFlagAndDead entries = "a seed's address with -join, and a retired name"
)

type spelling string

const (
	short    spelling = "short"
	full     spelling = "fully qualified"
	withPort spelling = "short, with a port"
)

// dnsMode is how DNS always behaves.
type dnsMode string

const (
	sound        dnsMode = "is sound"
	useVC        dnsMode = "drops UDP, and resolv.conf has use-vc"
	onlyTCP      dnsMode = "drops UDP"
	refusesEDNS  dnsMode = "answers EDNS with FORMERR"
	dropsAAAA    dnsMode = "drops AAAA queries"
	deadFirst    dnsMode = "has a dead first nameserver"
	slow         dnsMode = "takes 3 s to answer"
	withWildcard dnsMode = "has a wildcard in its last search domain"
)

// fault is what DNS does for a while, from the event on.
type fault string

const (
	noFault       fault = "is right"
	absent        fault = "says NXDOMAIN"
	failing       fault = "says SERVFAIL"
	silent        fault = "is silent"
	onlyAsker     fault = "lists only the asker"
	onlyFirst     fault = "lists only the first server"
	askerAndDead  fault = "lists the asker and two dead addresses"
	flapsFromUp   fault = "flaps, beginning with an answer"
	flapsFromDown fault = "flaps, beginning with NXDOMAIN"
	unconfigured  fault = "is missing from an empty resolv.conf"
	lagging       fault = "gives the addresses from before the event"
	misleads      fault = "lists the foreign cluster's address"
)

type stop string

const (
	killed     stop = "is killed"
	terminated stop = "gets SIGTERM"
	leaves     stop = "leaves on SIGINT"
)

// disk is what a restarted agent comes back with.
type disk string

const (
	kept       disk = "its data"
	wiped      disk = "a wiped disk"
	noRaft     disk = "its data but for raft/"
	noSnapshot disk = "its data but for the serf snapshot"
	fullDisk   disk = "a full disk"
)

// namesake describes a second agent that starts under a live member's name.
type namesake string

const (
	emptyDisk    namesake = "has an empty disk"
	cloned       namesake = "has a copy of the first one's node-id"
	duringOutage namesake = "starts while the first one is paused and cut off for 2.5 s"
	firewalled   namesake = "cannot reach the first one"
)

// sentences collects a description.
type sentences []string

func (s *sentences) add(format string, args ...any) {
	*s = append(*s, fmt.Sprintf(format, args...)+".")
}

func (s *sentences) addIf(applies bool, format string, args ...any) {
	if applies {
		s.add(format, args...)
	}
}

func (s scenario) String() string {
	gossip := "no gossip key"
	if s.encrypted {
		gossip = "a gossip key"
	}
	var p sentences
	p.add("Servers: %d, clients: %d, with %s, %s and `%s`", s.servers, s.clients, gossip, s.identity, s.launch)
	p.addIf(s.secured, "They use TLS and ACLs")
	p.add("They join %s", s.entries)
	p.addIf(s.entries != literals, "Names are %s", s.spelling)
	p.addIf(s.dnsMode != sound, "DNS always %s", s.dnsMode)
	p.addIf(s.neighbour != noNeighbour, "A foreign cluster %s", s.neighbour)
	p.addIf(s.adopting, "So far they have run without consul-init")
	p.addIf(s.watched, "Each agent has a watch")
	for i, step := range s.steps {
		p.add("Step %d: %s", i+1, step.event)
		step.describe(&p)
	}
	return strings.Join(p, " ")
}

func (s step) describe(p *sentences) {
	p.addIf(s.ordered, "Each server starts once the one before listens")
	p.addIf(s.falseStart, "Each server has run alone before")
	p.addIf(s.event == serverRestarts,
		"It is server %d, the leader is server %d, and the seed is server 0", s.subject, s.leader)
	p.addIf(s.stop != "", "Each such agent %s, and returns after %v at %s with %s",
		s.stop, s.downFor, addressAfter(s.moves), s.disk)
	for i, c := range s.comebacks {
		p.add("Server %d returns after %v at %s with %s", i, c.startsAt, addressAfter(c.moves), c.log)
	}
	p.addIf(s.lastStartsAt > 0, "The last one starts %v later", s.lastStartsAt)
	p.addIf(s.namesake != "", "The second one %s", s.namesake)
	p.addIf(s.networkLate > 0, "The network comes up %v late", s.networkLate)
	p.addIf(s.packetLoss > 0, "For %v, 30%% of the packets are lost", s.packetLoss)
	p.addIf(s.killedAfter > 0, "Each start is killed once, after %v", s.killedAfter)
	for _, phase := range s.phases {
		p.add("For %v, DNS %s", phase.lasts, phase.fault)
	}
}

func addressAfter(moves bool) string {
	if moves {
		return "a new address"
	}
	return "its old address"
}
