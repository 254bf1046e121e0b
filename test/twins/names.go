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
	latecomerStarts = 15 * time.Second
)

// refusingAddr is an address that refuses every connection to Consul's ports.
var refusingAddr = netip.MustParseAddr(rig.DeadNameserver)

// unusedAddr is an address that no host has.
var unusedAddr = netip.MustParseAddr("10.77.0.250")

// joinFlags are the scenario's join entries, for the servers as they are now.
func (w *world) joinFlags() []string {
	var flags []string
	switch w.entries {
	case headless:
		flags = w.retryJoin(serviceName)
	case namePerServer:
		for _, a := range w.serverAgents {
			flags = append(flags, w.retryJoin(a.name+"."+serviceName)...)
		}
	case seedName:
		flags = w.retryJoin("seed")
	case seedAndMissing:
		flags = w.retryJoin("seed", "seed2")
	case liveAndRetired:
		flags = w.retryJoin("retired", serviceName)
	case literals:
		for _, a := range w.serverAgents {
			flags = append(flags, "-retry-join="+a.host.Addr.String())
		}
	case joinFlagAndDead:
		flags = append(flags, "-join="+w.serverAgents[0].host.Addr.String())
		flags = append(flags, w.retryJoin("retired")...)
	}
	return flags
}

// retryJoin returns a flag for each name, in the scenario's spelling.
func (s scenario) retryJoin(names ...string) []string {
	var flags []string
	for _, name := range names {
		switch s.spelling {
		case short:
		case full:
			name += rig.Domain
		case withPort:
			name += ":8301"
		}
		flags = append(flags, "-retry-join="+name)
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
	switch s.dnsMode {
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
	mode  dnsMode
	began time.Time
	// before holds the records as they were until the event.
	before  map[string][]netip.Addr
	foreign netip.Addr

	mu      sync.Mutex
	present map[string][]netip.Addr
	// firstAsked is when each asker's flapping starts, so that no race decides its first answer.
	firstAsked map[netip.Addr]time.Time
}

func (z *zone) publish(servers []*agent) {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.present = records(servers)
}

// flapAnew restarts an asker's flapping, so that the Consul after a prepare gets the same first answer as its twin.
func (z *zone) flapAnew(asker netip.Addr) {
	z.mu.Lock()
	defer z.mu.Unlock()
	delete(z.firstAsked, asker)
}

func (z *zone) answer(q rig.Query) rig.Reply {
	reply := z.lookUp(q)
	switch {
	case z.mode == refusesEDNS && q.EDNS:
		return rig.Reply{Rcode: dns.RcodeFormatError}
	case z.mode == dropsAAAA && q.Type == dns.TypeAAAA:
		return rig.Silent(q)
	case z.mode == slow:
		time.Sleep(3 * time.Second)
	case z.mode == withWildcard && strings.HasSuffix(q.Name, "."+wildcardDomain):
		reply.Addrs = []netip.Addr{refusingAddr}
	}
	return reply
}

// lookUp applies the fault of the present phase.
func (z *zone) lookUp(q rig.Query) rig.Reply {
	current := z.faultAt(time.Since(z.began))
	switch current {
	case failing:
		return rig.Failing(q)
	case silent:
		return rig.Silent(q)
	default:
		return rig.Reply{Addrs: z.addresses(q, current)}
	}
}

// addresses returns none for NXDOMAIN.
func (z *zone) addresses(q rig.Query, current fault) []netip.Addr {
	z.mu.Lock()
	defer z.mu.Unlock()
	addrs := z.present[q.Name]
	if len(addrs) == 0 {
		return nil
	}

	switch current {
	case noFault, unconfigured:
		return addrs
	case onlyAsker:
		if slices.Contains(addrs, q.From) {
			return []netip.Addr{q.From}
		}
	case onlyFirst:
		seed := z.present["seed"+rig.Domain]
		if slices.Contains(addrs, seed[0]) {
			return seed
		}
	case askerAndDead:
		if slices.Contains(addrs, q.From) {
			return []netip.Addr{q.From, refusingAddr, unusedAddr}
		}
		return []netip.Addr{refusingAddr, unusedAddr}
	case flapsFromUp:
		if !z.hasFlipped(q.From) {
			return addrs
		}
	case flapsFromDown:
		if z.hasFlipped(q.From) {
			return addrs
		}
	case lagging:
		return z.before[q.Name]
	case misleads:
		return []netip.Addr{z.foreign}
	}
	return nil
}

// hasFlipped reports whether a flapping name is in the other state than at the asker's first query. It needs z.mu.
func (z *zone) hasFlipped(asker netip.Addr) bool {
	const flapsEvery = 400 * time.Millisecond
	if z.firstAsked[asker].IsZero() {
		z.firstAsked[asker] = time.Now()
	}
	flips := time.Since(z.firstAsked[asker]) / flapsEvery
	return flips%2 == 1
}
