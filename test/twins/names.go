//go:build linux

package main

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	serviceName    = "consul-server"
	wildcardDomain = "corp.test"
	// The names stop giving a latecomer's address well
	// before it starts, so that no answer ever leads to it.
	staleFor        = 6 * time.Second
	strangerArrives = 15 * time.Second
)

// nobody is an address that refuses every connection to Consul's ports.
var nobody = netip.MustParseAddr(rig.DeadNameserver)

// nowhere is an address that no host has.
var nowhere = netip.MustParseAddr("10.77.0.250")

// joinFlags are the scenario's join entries, for the servers as they are now.
func (w *world) joinFlags() (flags []string) {
	names := func(names ...string) {
		for _, name := range names {
			flags = append(flags, "-retry-join="+name+map[spelling]string{full: rig.Domain, withPort: ":8301"}[w.spelling])
		}
	}
	switch w.entries {
	case headless:
		names(serviceName)
	case namePerServer:
		for _, a := range w.serverAgents {
			names(a.name + "." + serviceName)
		}
	case seedName:
		names("seed")
	case seedAndMissing:
		names("seed", "seed2")
	case liveAndRetired:
		names("retired", serviceName)
	case literals:
		for _, a := range w.serverAgents {
			flags = append(flags, "-retry-join="+a.host.Addr.String())
		}
	case joinFlagAndDead:
		flags = append(flags, "-join="+w.serverAgents[0].host.Addr.String())
		names("retired")
	}
	return flags
}

// records are the true addresses of servers, of which the first is the seed.
func records(servers []*agent) map[string][]netip.Addr {
	all := map[string][]netip.Addr{}
	for i, a := range servers {
		names := []string{serviceName, a.name + "." + serviceName}
		if i == 0 {
			names = append(names, "seed")
		}
		for _, name := range names {
			all[name+rig.Domain] = append(all[name+rig.Domain], a.host.Addr)
		}
	}
	return all
}

func (s scenario) resolvConf() string {
	text := "nameserver " + rig.Nameserver + "\n" + rig.SearchList
	switch s.trait {
	case useVC:
		return text + "options use-vc\n"
	case deadFirst:
		return "nameserver " + rig.DeadNameserver + "\n" + text
	case withWildcard:
		return strings.Replace(text, "\noptions", " "+wildcardDomain+"\noptions", 1)
	default:
		return text
	}
}

// zone is DNS from the event on.
type zone struct {
	step
	trait trait
	began time.Time
	// before holds the records as they were until the event.
	before   map[string][]netip.Addr
	stranger netip.Addr

	mu      sync.Mutex
	present map[string][]netip.Addr
	// firstAsked starts each asker's flapping, so that its luck is no race.
	firstAsked map[netip.Addr]time.Time
}

func (z *zone) publish(servers []*agent) {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.present = records(servers)
}

// flapAnew gives the Consul that follows a prepare the same luck as its twin, be that good or bad.
func (z *zone) flapAnew(asker netip.Addr) {
	z.mu.Lock()
	defer z.mu.Unlock()
	delete(z.firstAsked, asker)
}

func (z *zone) answer(q rig.Query) rig.Reply {
	reply := z.lookUp(q)
	switch {
	case z.trait == refusesEDNS && q.EDNS:
		return rig.Reply{Rcode: dns.RcodeFormatError}
	case z.trait == dropsAAAA && q.Type == dns.TypeAAAA:
		return rig.Silent(q)
	case z.trait == slow:
		time.Sleep(3 * time.Second)
	case z.trait == withWildcard && strings.HasSuffix(q.Name, "."+wildcardDomain):
		reply.Addrs = []netip.Addr{nobody}
	}
	return reply
}

func (z *zone) lookUp(q rig.Query) rig.Reply {
	const flapsEvery = 400 * time.Millisecond
	z.mu.Lock()
	defer z.mu.Unlock()
	addrs, elapsed := z.present[q.Name], time.Since(z.began)
	only := func(addrs ...netip.Addr) rig.Reply { return rig.Reply{Addrs: addrs} }
	switch f := z.faultAt(elapsed); {
	case f == noFault || f == unconfigured:
		return only(addrs...)
	case f == failing:
		return rig.Failing(q)
	case f == silent:
		return rig.Silent(q)
	case len(addrs) == 0:
	case f == onlyAsker && slices.Contains(addrs, q.From):
		return only(q.From)
	case f == onlyFirst && slices.Contains(addrs, z.present["seed"+rig.Domain][0]):
		return only(z.present["seed"+rig.Domain]...)
	case f == askerAndDead && slices.Contains(addrs, q.From):
		return only(q.From, nobody, nowhere)
	case f == askerAndDead:
		return only(nobody, nowhere)
	case f == flapsFromUp || f == flapsFromDown:
		if z.firstAsked[q.From].IsZero() {
			z.firstAsked[q.From] = time.Now()
		}
		if asAtFirst := time.Since(z.firstAsked[q.From])/flapsEvery%2 == 0; asAtFirst == (f == flapsFromUp) {
			return only(addrs...)
		}
	case f == lagging:
		return only(z.before[q.Name]...)
	case f == misleads:
		return only(z.stranger)
	}
	return only()
}
