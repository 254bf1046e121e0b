//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

// scenario is all that a seed decides. Each choice is its own description.
type scenario struct {
	seed             uint64
	servers, clients int
	encrypted        bool
	identity         identity
	entries          entries
	spelling         spelling
	trait            trait
	fault            fault
	faultLasts       time.Duration
	event            event

	// ordered starts each new server only once the one before listens.
	ordered bool
	// falseStart has each new server run alone for a moment beforehand.
	falseStart bool

	// adopting has the cluster run without consul-init until the event.
	adopting bool
	// leader and subject are places among the servers. The first is the seed.
	leader, subject int
	stop            stop
	disk            disk
	moves           bool
	downFor         time.Duration
	namesake        namesake
}

type event string

const (
	formation      event = "the cluster forms"
	newClient      event = "a client is added"
	newServer      event = "a server is added"
	clientRestarts event = "a client restarts"
	serverRestarts event = "a server restarts"
	serversRestart event = "all servers restart"
	secondClient   event = "a second client starts under a live client's name"
	secondServer   event = "a second server starts under a live server's name"
)

type identity string

const (
	defaultIDs    identity = "Consul's default node IDs"
	hostIDs       identity = "node IDs from the host"
	configuredIDs identity = "configured node IDs"
)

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

// trait is how DNS always behaves.
type trait string

const (
	sound        trait = "is sound"
	useVC        trait = "drops UDP, and resolv.conf has use-vc"
	onlyTCP      trait = "drops UDP"
	refusesEDNS  trait = "answers EDNS with FORMERR"
	dropsAAAA    trait = "drops AAAA queries"
	deadFirst    trait = "has a dead first nameserver"
	slow         trait = "takes 3 s to answer"
	withWildcard trait = "has a wildcard in its last search domain"
)

// fault is what DNS does for a while, from the event on.
type fault string

const (
	noFault         fault = ""
	absent          fault = "says NXDOMAIN"
	failing         fault = "says SERVFAIL"
	silent          fault = "is silent"
	onlyAsker       fault = "lists only the asker"
	flapsFromUp     fault = "flaps, beginning with an answer"
	flapsFromDown   fault = "flaps, beginning with NXDOMAIN"
	unconfigured    fault = "is missing from an empty resolv.conf"
	lagging         fault = "gives the addresses from before the event"
	strangerKey     fault = "lists a foreign cluster that has another key"
	strangerDC      fault = "lists a foreign cluster in another datacenter"
	strangerMovesIn fault = "gives dead addresses and then NXDOMAIN, while a foreign cluster without a key starts at one of them"
)

func (f fault) hasStranger() bool { return f == strangerKey || f == strangerDC || f == strangerMovesIn }

type stop string

const (
	killed     stop = "is killed"
	terminated stop = "gets SIGTERM"
	leaves     stop = "leaves on SIGTERM"
)

type disk string

const (
	kept       disk = "its data"
	wiped      disk = "a wiped disk"
	noRaft     disk = "its data but for raft/"
	noSnapshot disk = "its data but for the serf snapshot"
	fullDisk   disk = "a full disk"
)

type namesake string

const (
	emptyHanded namesake = "has an empty disk"
	cloned      namesake = "has a copy of the first one's node-id"
	firewalled  namesake = "cannot reach the first one"
)

func (s scenario) String() string {
	gossip := map[bool]string{true: "a gossip key", false: "no gossip key"}[s.encrypted]
	sentences := []string{fmt.Sprintf("Servers: %d, clients: %d, with %s and %s", s.servers, s.clients, gossip, s.identity)}
	say := func(applies bool, format string, args ...any) {
		if applies {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	say(true, "They join %s", s.entries)
	say(s.entries != literals, "Names are %s", s.spelling)
	say(s.adopting, "So far they have run without consul-init")
	say(true, "Now %s", s.event)
	say(s.ordered, "Each server starts once the one before listens")
	say(s.falseStart, "Each server has run alone before")
	say(s.event == serverRestarts, "It is server %d, the leader is server %d, and the seed is server 0", s.subject, s.leader)
	address := map[bool]string{true: "a new address", false: "its old address"}[s.moves]
	say(s.stop != "", "Each such agent %s, and returns after %v at %s with %s", s.stop, s.downFor, address, s.disk)
	say(s.namesake != "", "The second one %s", s.namesake)
	say(s.trait != sound, "DNS always %s", s.trait)
	say(s.fault != noFault, "For the first %v, DNS %s", s.faultLasts, s.fault)
	return strings.Join(sentences, ". ") + "."
}
