//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"
)

// drillPlan is a layout, and the ways in which it is broken.
type drillPlan struct {
	name    string
	seed    uint64
	servers int
	client  clientAddr
	// keepsDead turns autopilot's removal of dead servers off.
	secured, otherPorts, keepsDead bool
	faults                         []mishap
}

func (p drillPlan) String() string {
	return fmt.Sprintf("%s (%d servers, -client %s, TLS and ACLs %v, other ports %v, keeps dead servers %v) %q", p.name, p.servers, p.client, p.secured, p.otherPorts, p.keepsDead, p.faults)
}

type clientAddr string

const ownAddress clientAddr = "its own address"

type mishap string

const (
	kill          mishap = "kill"
	leave         mishap = "leave"
	loseDisk      mishap = "lose a disk"
	move          mishap = "move an address"
	restoreDisk   mishap = "restore an old disk"
	partition     mishap = "partition"
	secondCluster mishap = "bootstrap a second cluster"
	// These two are only in the usual drills.
	sharedAddress mishap = "bootstrap a second cluster with a host of the first"
	loseTwoPods   mishap = "replace two servers by empty ones"
)

func usualDrills() []drillPlan {
	return []drillPlan{
		{name: "shared-address", servers: 3, client: "127.0.0.1", keepsDead: true, faults: []mishap{sharedAddress}},
		{name: "own-addresses-recovery", servers: 3, client: ownAddress, faults: []mishap{loseTwoPods}},
		{name: "own-addresses-split", servers: 3, client: ownAddress, faults: []mishap{secondCluster}},
		{name: "secured", servers: 3, client: "0.0.0.0", secured: true, otherPorts: true, faults: []mishap{restoreDisk, kill}},
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func seededDrill(seed uint64) drillPlan {
	random := rand.New(rand.NewPCG(seed, 1))
	p := drillPlan{
		name: fmt.Sprint(seed), seed: seed, servers: oneOf(random, 3, 3, 5), client: oneOf(random, "127.0.0.1", "0.0.0.0", ownAddress),
		secured: oneOf(random, false, false, true), otherPorts: oneOf(random, false, true), keepsDead: oneOf(random, false, false, true),
	}
	// After a second cluster, plain Consul would merge the two at any restart.
	for range oneOf(random, 1, 2, 2, 3, 3) {
		if !slices.Contains(p.faults, secondCluster) {
			p.faults = append(p.faults, oneOf(random, kill, kill, leave, loseDisk, loseDisk, move, restoreDisk, partition, secondCluster))
		}
	}
	return p
}

// present leaves out the hosts that agents have moved away from.
func (d *drill) present() []*patient {
	return slices.DeleteFunc(slices.Clone(d.patients), func(p *patient) bool { return p.successor != nil })
}

// breakIt takes another server for each fault.
func (d *drill) breakIt() {
	victims := d.present()
	d.random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	for _, p := range victims[:len(d.faults)] {
		p.copyDisk()
	}
	time.Sleep(3 * time.Second)
	for i, f := range d.faults {
		d.t.Logf("%s %s: %s", time.Now().Format(time.TimeOnly), victims[i].Name, f)
		d.inflict(f, victims[i], victims[(i+1)%len(victims)])
		// The longer pause lets autopilot act.
		time.Sleep(oneOf(d.random, 0, 2*time.Second, 12*time.Second))
	}
}

func (d *drill) inflict(f mishap, p, other *patient) {
	switch f {
	case kill:
		p.Kill()
	case leave:
		_ = p.try("consul leave") // under ACLs it needs a leader
		p.halt()
	case loseDisk:
		p.Kill()
		must(d.t, os.RemoveAll(p.data))
		if oneOf(d.random, false, true) {
			p = d.relocate(p, false)
		}
		if oneOf(d.random, false, true, true) {
			p.begin()
		}
	case move:
		d.relocate(p, true).begin()
	case restoreDisk:
		p.killAndRestoreDisk()
		p.begin()
	case partition:
		d.partition(p)
	case loseTwoPods:
		p.Kill()
		for _, next := range []*patient{d.relocate(other, false), d.relocate(p, false)} {
			next.begin()
		}
	case secondCluster:
		d.foundAnother(d.admitServers("other", oneOf(d.random, 2, 3)))
	case sharedAddress:
		p.Kill()
		must(d.t, os.RemoveAll(p.data))
		d.partition(p)
		others := []*patient{d.admit("other-0", settings{"server": true, "bootstrap_expect": 3}), d.admit("other-1", settings{"server": true, "bootstrap_expect": 3}), p}
		d.foundAnother(others)
		p.Kill()
		must(d.t, os.RemoveAll(p.data))
		d.mendTheNetwork()
	}
}

// relocate keeps DNS up to date, as a headless Service does.
func (d *drill) relocate(p *patient, withVolume bool) *patient {
	p.successor = p.movedTo(p.Name, withVolume)
	if !withVolume {
		must(d.t, os.RemoveAll(p.data))
	}
	d.list(d.present()...)
	d.aimAt(p.successor)
	return p.successor
}

// foundAnother has DNS list only the new servers until they have a leader.
func (d *drill) foundAnother(servers []*patient) {
	d.found("other", servers)
	d.list(d.present()...)
}
