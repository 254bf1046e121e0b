//go:build linux

package doctor

import (
	"math/rand/v2"
	"slices"

	"github.com/consul-init/consul-init/test/e2e"
)

// disk is what a server has after the fault emptyVoter.
type disk string

const (
	olderLog  disk = "older"
	noLog     disk = "empty"
	newestLog disk = "newest"
)

// drawStarts returns one of the six orders. The last to start may be left to the operator.
func drawStarts(random *rand.Rand) []disk {
	starts := []disk{olderLog, noLog, newestLog}
	random.Shuffle(len(starts), func(i, j int) { starts[i], starts[j] = starts[j], starts[i] })
	return starts[:oneOf(random, 2, 3)]
}

// loseAVotersDisk has a minority miss a write. Then the others are killed, and one of them loses its disk.
// The older logs and the empty server are a quorum, which can elect a log without that write.
func (d *drill) loseAVotersDisk(servers []*e2e.Pod) {
	minority := len(servers) / 2
	holders := map[disk][]*e2e.Pod{
		olderLog:  servers[:minority],
		noLog:     {servers[minority]},
		newestLog: servers[minority+1:],
	}

	for _, p := range holders[olderLog] {
		p.Kill()
	}
	d.UntilSlowly("a write is acknowledged", func() error { return d.put(holders[newestLog][0].AdminAPI(), "drill/missed") })
	for _, p := range servers[minority:] {
		p.Kill()
	}
	d.destroyDisk(holders[noLog][0])
	if d.newestIsGone {
		for _, p := range holders[newestLog] {
			d.destroyDisk(p)
		}
	}

	for _, next := range d.starts {
		d.T.Logf("starting the %s", next)
		for _, p := range holders[next] {
			p.StartIfDown()
		}
	}
}

// mustKeepAllInTheCluster is false where the rule for empty disks makes no promise, so that a write
// may end up in a backup alone: a restored disk looks like any other, and of two clusters one is dropped.
func (p drillPlan) mustKeepAllInTheCluster() bool {
	return !slices.ContainsFunc(p.faults, func(f drillFault) bool {
		return f == restoreDisk || f == secondCluster || f == sharedAddress
	})
}
