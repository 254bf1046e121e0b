//go:build linux

package main

import (
	"flag"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["chaos"] = chaos }

// chaos forms clusters under faults of DNS and of identity.
func chaos(tools rig.Tools, args []string) error {
	c := contest{
		tools:     tools,
		title:     "Seconds to one healthy cluster",
		scenarios: faults(),
		timeout:   90 * time.Second,
		parallel:  28,
	}
	flags := flag.NewFlagSet("chaos", flag.ExitOnError)
	c.addFlags(flags)
	ourFlags := flags.String("flags", "", "flags for consul-init, to try other settings")
	_ = flags.Parse(args) // it exits on an error
	if err := need("wait4x", "getent"); err != nil {
		return err
	}
	c.contenders = []contender{
		plainConsul(),
		quickRetry(),
		behindScript("shell loop", shellLoop),
		behindScript("wait4x", wait4xThenExec),
		consulInit(tools, strings.Fields(*ourFlags)),
	}
	return c.run()
}

func faults() []scenario {
	return []scenario{
		{name: "healthy", play: func(t *trial, servers []*rig.Host) error { return t.form(servers) }, harmless: true},
		{name: "late DNS", play: lateDNS},
		{name: "one answer, then flapping", play: flapping},
		{name: "only self listed", play: onlySelf, breaksPlain: true},
		{name: "only self listed for 40 s", play: onlySelfForLong, breaksPlain: true},
		{name: "cached NXDOMAIN", play: cachedNXDomain},
		{name: "first nameserver dead", play: deadNameserver},
		{name: "shared boot_id", play: sharedBootID, breaksPlain: true},
		{name: "client killed and wiped", play: wipedClient, breaksPlain: true},
		{name: "servers on new addresses", play: newAddresses},
	}
}

func lateDNS(t *trial, servers []*rig.Host) error {
	t.serveUntil(t.between(5*time.Second, 10*time.Second), listing(nil), listing(servers))
	return t.form(servers)
}

// flapping answers each host's first lookup, and then fails and answers by turns.
func flapping(t *trial, servers []*rig.Host) error {
	const length = 25 * time.Second
	// oneLookup is how long the queries of one lookup may be apart.
	const oneLookup = 20 * time.Millisecond
	// flips has the times at which DNS comes up and goes down, by turns.
	var flips []time.Duration
	for at := time.Duration(0); at < length; {
		up := at + t.between(500*time.Millisecond, 3*time.Second)
		at = up + t.between(200*time.Millisecond, 1500*time.Millisecond)
		flips = append(flips, up, at)
	}

	start := time.Now()
	healthy := listing(servers)
	var mu sync.Mutex
	firstAsked := map[netip.Addr]time.Time{}
	t.serveUntil(length, func(q rig.Query) rig.Reply {
		mu.Lock()
		defer mu.Unlock()
		if firstAsked[q.From].IsZero() {
			firstAsked[q.From] = time.Now()
		}
		flipsSoFar, _ := slices.BinarySearch(flips, time.Since(start))
		isUp := flipsSoFar%2 == 1
		isFirstLookup := time.Since(firstAsked[q.From]) < oneLookup
		if isUp || isFirstLookup {
			return healthy(q)
		}
		return rig.Failing(q)
	}, healthy)
	return t.form(servers)
}

func onlySelf(t *trial, servers []*rig.Host) error {
	t.serveUntil(t.between(10*time.Second, 15*time.Second), rig.OnlySelf(serviceName), listing(servers))
	return t.form(servers)
}

// onlySelfForLong outlasts the gate's patience, so every server starts alone.
func onlySelfForLong(t *trial, servers []*rig.Host) error {
	t.serveUntil(40*time.Second, rig.OnlySelf(serviceName), listing(servers))
	return t.form(servers)
}

// cachedNXDomain has the records appear after 2 s. A miss before that is held for 30 s.
func cachedNXDomain(t *trial, servers []*rig.Host) error {
	published := time.Now().Add(2 * time.Second)
	healthy := listing(servers)
	var mu sync.Mutex
	var heldUntil time.Time
	t.DNS.Serve(func(q rig.Query) rig.Reply {
		mu.Lock()
		defer mu.Unlock()
		if q.Name == serviceName && heldUntil.IsZero() && time.Now().Before(published) {
			heldUntil = time.Now().Add(30 * time.Second)
		}
		if time.Now().Before(heldUntil) {
			return rig.Reply{}
		}
		return healthy(q)
	})
	return t.form(servers)
}

func deadNameserver(t *trial, servers []*rig.Host) error {
	const resolvConf = "nameserver " + rig.DeadNameserver + "\nnameserver " + rig.Nameserver + "\n" + rig.SearchList
	for _, h := range servers {
		if err := h.SetResolvConf(resolvConf); err != nil {
			return err
		}
	}
	return t.form(servers)
}

func sharedBootID(t *trial, servers []*rig.Host) error {
	return t.form(servers, "-disable-host-node-id=false")
}

func wipedClient(t *trial, servers []*rig.Host) error {
	client, err := t.addClient(servers)
	if err != nil {
		return err
	}
	t.running[client].Kill()
	if err := os.RemoveAll(dataDir(client)); err != nil {
		return err
	}
	return t.join(servers, client)
}

// newAddresses kills all servers and moves their disks. DNS lags behind.
func newAddresses(t *trial, old []*rig.Host) error {
	moved, err := addServers(t.Net)
	if err != nil {
		return err
	}
	if err := t.form(old); err != nil {
		return err
	}
	for _, h := range old {
		t.running[h].Kill()
	}
	for i, h := range old {
		if err := os.Rename(dataDir(h), dataDir(moved[i])); err != nil {
			return err
		}
	}
	t.serveUntil(t.between(2*time.Second, 5*time.Second), listing(old), listing(moved))
	return t.form(moved)
}
