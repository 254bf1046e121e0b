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
	// starts is the order of starts after the fault emptyVoter. newestIsGone destroys the newest logs too.
	starts       []disk
	newestIsGone bool
}

func (p drillPlan) String() string {
	return fmt.Sprintf("%s (%d servers, -client %s, TLS and ACLs %v, other ports %v, keeps dead servers %v) %q %v",
		p.name, p.servers, p.client, p.secured, p.otherPorts, p.keepsDead, p.faults, p.starts)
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
	emptyVoter    drillFault = "miss a write, then lose a disk"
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
		{name: "older-then-empty", servers: 3, client: ownAddress, faults: []drillFault{emptyVoter}, starts: []disk{olderLog, noLog}},
		{name: "empty-then-older", servers: 3, client: ownAddress, faults: []drillFault{emptyVoter}, starts: []disk{noLog, olderLog}},
		{
			name:         "newest-gone",
			servers:      3,
			client:       ownAddress,
			faults:       []drillFault{emptyVoter},
			starts:       []disk{noLog, olderLog},
			newestIsGone: true,
		},
		// In these two, a server that is cut off still reaches the hosts that came later.
		{
			name:       "partly-cut-off-from-a-second-cluster",
			seed:       1798622612,
			servers:    3,
			client:     "0.0.0.0",
			otherPorts: true,
			faults:     []drillFault{kill, partition, secondCluster},
		},
		{
			name:       "partly-cut-off-by-a-move",
			seed:       1798622638,
			servers:    5,
			client:     "127.0.0.1",
			secured:    true,
			otherPorts: true,
			faults:     []drillFault{partition, loseDisk, move},
		},
		{
			name:       "the-last-copy-has-left",
			seed:       1798719471,
			servers:    3,
			client:     "127.0.0.1",
			otherPorts: true,
			faults:     []drillFault{partition, leave, loseDisk},
		},
		// DNS turns to the second cluster while the empty server is held.
		{
			name:       "held-beside-a-second-cluster",
			seed:       1798750668,
			servers:    3,
			client:     "0.0.0.0",
			otherPorts: true,
			keepsDead:  true,
			faults:     []drillFault{partition, loseDisk, secondCluster},
		},
		{
			name:       "a-replacement-has-the-log-and-no-vote",
			seed:       1798751577,
			servers:    3,
			client:     ownAddress,
			otherPorts: true,
			keepsDead:  true,
			faults:     []drillFault{loseDisk, leave, leave},
		},
		// Two of the replacements have the whole log, and no vote yet.
		{
			name:      "recovery-beside-servers-that-await-their-vote",
			seed:      1798719414,
			servers:   5,
			client:    "0.0.0.0",
			keepsDead: true,
			faults:    []drillFault{loseDisk, loseDisk, loseDisk},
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
	if oneOf(random, false, false, false, true) {
		p.faults = []drillFault{emptyVoter}
		p.starts = drawStarts(random)
		p.newestIsGone = oneOf(random, false, false, false, true)
		return p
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
		d.inflict(f, victims[i:])
		// The longer pause lets autopilot act.
		untilNextFault := oneOf(d.random, 0, 2*time.Second, 12*time.Second)
		time.Sleep(untilNextFault)
	}
}

// inflict hits the first of the victims, or as many as the fault needs.
func (d *drill) inflict(f drillFault, victims []*e2e.Pod) {
	p := victims[0]
	switch f {
	case emptyVoter:
		d.loseAVotersDisk(victims)
	case kill:
		p.Kill()
	case leave:
		_ = p.Try("consul leave") // under ACLs it needs a leader
		p.StopIfUp()
	case loseDisk:
		p.Kill()
		d.destroyDisk(p)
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
		d.noteDestroyedWrites()
		p.StartIfDown()
	case partition:
		d.Partition(p)
	case loseTwoPods:
		p.Kill()
		for _, next := range []*e2e.Pod{d.relocate(victims[1], false), d.relocate(p, false)} {
			next.StartIfDown()
		}
	case secondCluster:
		d.foundAnother(d.AddServers("other", oneOf(d.random, 2, 3)))
	case sharedAddress:
		p.Kill()
		d.destroyDisk(p)
		d.Partition(p)
		others := []*e2e.Pod{
			d.AddPod("other-0", e2e.Settings{"server": true, "bootstrap_expect": 3}),
			d.AddPod("other-1", e2e.Settings{"server": true, "bootstrap_expect": 3}),
			p,
		}
		d.foundAnother(others)
		p.Kill()
		d.destroyDisk(p)
		d.EndPartition()
	}
}

func (d *drill) destroyDisk(p *e2e.Pod) {
	e2e.Must(d.T, os.RemoveAll(p.DataDir))
	d.noteDestroyedWrites()
}

// noteDestroyedWrites comes before any further start, since an election could cut a log that has survived.
func (d *drill) noteDestroyedWrites() {
	written := d.written()
	disks := d.everyones("raft")
	d.destroyed = append(d.destroyed, slices.DeleteFunc(written, disks.hold)...)
}

// relocate keeps DNS up to date, as a headless Service does.
func (d *drill) relocate(p *e2e.Pod, withVolume bool) *e2e.Pod {
	p.Successor = p.MovedTo(p.Name, withVolume)
	if !withVolume {
		d.destroyDisk(p)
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
