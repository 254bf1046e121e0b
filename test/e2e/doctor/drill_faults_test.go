//go:build linux

package doctor

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/consul-init/consul-init/test/e2e"
)

// drillPlan is a layout, and the ways in which it is broken.
type drillPlan struct {
	name    string
	seed    uint64
	servers int
	client  clientAddr
	// keepsDead turns autopilot's removal of dead servers off.
	secured, otherPorts, keepsDead bool
	faults                         []drillFault
}

func (p drillPlan) String() string {
	return fmt.Sprintf("%s (%d servers, -client %s, TLS and ACLs %v, other ports %v, keeps dead servers %v) %q",
		p.name, p.servers, p.client, p.secured, p.otherPorts, p.keepsDead, p.faults)
}

type clientAddr string

const ownAddress clientAddr = "its own address"

type drillFault string

const (
	kill          drillFault = "kill"
	leave         drillFault = "leave"
	loseDisk      drillFault = "lose a disk"
	move          drillFault = "move an address"
	restoreDisk   drillFault = "restore an old disk"
	partition     drillFault = "partition"
	secondCluster drillFault = "bootstrap a second cluster"
	// These two are only in the usual drills.
	sharedAddress drillFault = "bootstrap a second cluster with a host of the first"
	loseTwoPods   drillFault = "replace two servers by empty ones"
)

func usualDrills() []drillPlan {
	return []drillPlan{
		{name: "shared-address", servers: 3, client: "127.0.0.1", keepsDead: true, faults: []drillFault{sharedAddress}},
		{name: "own-addresses-recovery", servers: 3, client: ownAddress, faults: []drillFault{loseTwoPods}},
		{name: "own-addresses-split", servers: 3, client: ownAddress, faults: []drillFault{secondCluster}},
		{
			name:       "secured",
			servers:    3,
			client:     "0.0.0.0",
			secured:    true,
			otherPorts: true,
			faults:     []drillFault{restoreDisk, kill},
		},
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func seededDrill(seed uint64) drillPlan {
	random := rand.New(rand.NewPCG(seed, 1))
	p := drillPlan{
		name:       fmt.Sprint(seed),
		seed:       seed,
		servers:    oneOf(random, 3, 3, 5),
		client:     oneOf(random, "127.0.0.1", "0.0.0.0", ownAddress),
		secured:    oneOf(random, false, false, true),
		otherPorts: oneOf(random, false, true),
		keepsDead:  oneOf(random, false, false, true),
	}
	// After a second cluster, plain Consul would merge the two at any restart.
	for range oneOf(random, 1, 2, 2, 3, 3) {
		if !slices.Contains(p.faults, secondCluster) {
			p.faults = append(p.faults,
				oneOf(random, kill, kill, leave, loseDisk, loseDisk, move, restoreDisk, partition, secondCluster))
		}
	}
	return p
}

// present leaves out the hosts that agents have moved away from.
func (d *drill) present() []*e2e.Pod {
	return slices.DeleteFunc(slices.Clone(d.Pods), func(p *e2e.Pod) bool { return p.Successor != nil })
}

// breakIt takes another server for each fault.
func (d *drill) breakIt() {
	victims := d.present()
	d.random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	for _, p := range victims[:len(d.faults)] {
		p.CopyDisk()
	}
	// The traffic goes on meanwhile, so the copies lack its latest writes.
	const copiesAgeBy = 3 * time.Second
	time.Sleep(copiesAgeBy)

	for i, f := range d.faults {
		d.T.Logf("%s %s: %s", time.Now().Format(time.TimeOnly), victims[i].Name, f)
		d.inflict(f, victims[i], victims[(i+1)%len(victims)])
		// The longer pause lets autopilot act.
		untilNextFault := oneOf(d.random, 0, 2*time.Second, 12*time.Second)
		time.Sleep(untilNextFault)
	}
}

func (d *drill) inflict(f drillFault, p, other *e2e.Pod) {
	switch f {
	case kill:
		p.Kill()
	case leave:
		_ = p.Try("consul leave") // under ACLs it needs a leader
		p.StopIfUp()
	case loseDisk:
		p.Kill()
		e2e.Must(d.T, os.RemoveAll(p.DataDir))
		if oneOf(d.random, false, true) {
			p = d.relocate(p, false)
		}
		if oneOf(d.random, false, true, true) {
			p.StartIfDown()
		}
	case move:
		d.relocate(p, true).StartIfDown()
	case restoreDisk:
		p.KillAndRestoreDisk()
		p.StartIfDown()
	case partition:
		d.Partition(p)
	case loseTwoPods:
		p.Kill()
		for _, next := range []*e2e.Pod{d.relocate(other, false), d.relocate(p, false)} {
			next.StartIfDown()
		}
	case secondCluster:
		d.foundAnother(d.AddServers("other", oneOf(d.random, 2, 3)))
	case sharedAddress:
		p.Kill()
		e2e.Must(d.T, os.RemoveAll(p.DataDir))
		d.Partition(p)
		others := []*e2e.Pod{
			d.AddPod("other-0", e2e.Settings{"server": true, "bootstrap_expect": 3}),
			d.AddPod("other-1", e2e.Settings{"server": true, "bootstrap_expect": 3}),
			p,
		}
		d.foundAnother(others)
		p.Kill()
		e2e.Must(d.T, os.RemoveAll(p.DataDir))
		d.EndPartition()
	}
}

// relocate keeps DNS up to date, as a headless Service does.
func (d *drill) relocate(p *e2e.Pod, withVolume bool) *e2e.Pod {
	p.Successor = p.MovedTo(p.Name, withVolume)
	if !withVolume {
		e2e.Must(d.T, os.RemoveAll(p.DataDir))
	}
	d.PublishPods(d.present()...)
	d.aimAt(p.Successor)
	return p.Successor
}

// foundAnother has DNS list only the new servers until they have a leader.
func (d *drill) foundAnother(servers []*e2e.Pod) {
	d.found("other", servers)
	d.PublishPods(d.present()...)
}
