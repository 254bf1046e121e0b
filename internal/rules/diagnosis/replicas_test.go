package diagnosis

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// holding gives a server one reading, or two that are the same. Each entry was written at the index that it stands for.
func holding(readings int, entries ...uint64) func(*ObservedAgent) {
	kv := consulapi.KVPrint{Index: slices.Max(entries), Entries: map[uint64]uint64{}}
	for _, entry := range entries {
		kv.Entries[entry] = entry
	}
	return func(a *ObservedAgent) { a.KV = slices.Repeat([]consulapi.KVPrint{kv}, readings) }
}

func TestReplicas(t *testing.T) {
	const ok, warn, fail = finding.StatusOK, finding.StatusWarn, finding.StatusFail
	agreed := func() *Cluster { return healthy().with(holding(2, 5, 30), 0, 1, 2) }
	five := func() *Cluster { return servers(5).elect(40, 0, 1, 2, 3, 4).with(holding(1, 5, 30), 0, 1, 2, 3, 4) }
	judgeClusters(t, []example{
		{"the same", agreed(), ok, "", nil},
		{"a log that lags", agreed().with(holding(2, 5), 2).with(func(a *ObservedAgent) { a.Raft.LastIndex = 29 }, 2), ok, "", nil},
		{"one could not be read", agreed().with(func(a *ObservedAgent) { a.KV, a.NoKV = nil, errors.New("why") }, 2), ok, "", []string{"could not check whether the KV data of s2"}},
		{"some keys are hidden", agreed().with(func(a *ObservedAgent) { a.KV[0].Partial = true }, 0), ok, "", []string{"keys that the token may not read"}},
		{"a key too many", agreed().with(holding(1, 5, 20, 30), 2), fail, finding.ReplicasDiffer,
			[]string{"1. On s2 (10.0.0.2): save its own data", "snapshot save -stale", "3. DATA CAN BE LOST", "4. On s2 (10.0.0.2): set the raft data aside", "5. On s2 (10.0.0.2): make the agent leave"}},
		{"a key too few", agreed().with(holding(1, 30), 1), fail, finding.ReplicasDiffer, []string{"of s1 (10.0.0.1) differs from that of s0 and s2"}},
		{"no write has followed", agreed().with(holding(2, 5, 30, 35), 2), fail, finding.ReplicasDiffer, []string{"of s2 (10.0.0.2) differs"}},
		{"the leader is the odd one", agreed().with(holding(2, 5, 30, 35), 0), fail, finding.ReplicasDiffer, []string{"of s0 (10.0.0.0) differs", "leads to 10.0.0.1:8301"}},
		{"it would elect itself", agreed().with(holding(1, 30), 1).with(func(a *ObservedAgent) { a.Bootstrap, a.Expect = true, 0 }, 1), fail, finding.ReplicasDiffer, []string{"On s1 (10.0.0.1): remove bootstrap"}},
		{"two of five", five().with(holding(1, 30), 0, 4), fail, finding.ReplicasDiffer, []string{"s0 (10.0.0.0) and s4 (10.0.0.4) differs"}},
		{"another fault comes first", five().with(holding(1, 30), 3).with(silent(Stopped), 4), warn, finding.ServerNotVoting, []string{"1. On s3 (10.0.0.3): save its own data"}},
	})
}

func TestNoReplicaIsEmptiedWhileAVoterIsUnread(t *testing.T) {
	c := healthy().with(holding(1, 5, 30), 0).with(holding(1, 30), 1).with(silent(Hangs), 2)
	if report := text(t, Diagnose(*c, lenient), false); !strings.Contains(report, "snapshot save -stale") || strings.Contains(report, "mv ") {
		t.Error(report)
	}
}

func TestOnlyOurOwnServersAreRead(t *testing.T) {
	c := servers(5).elect(9, 2, 3).elect(40, 0, 1, 4).meet(0, 1, 2)
	if got := each(c.Replicas(), func(a *ObservedAgent) string { return a.Name }); !slices.Equal(got, []string{"s0", "s1"}) {
		t.Error(got)
	}
	if got := clientOf(healthy()).Replicas(); got != nil {
		t.Errorf("beside a client, %d are read", len(got))
	}
}

// TestReadingsOfOneLogNeverDiffer server is read at any two points of one log of writes and deletes.
func TestReadingsOfOneLogNeverDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		states, values := []consulapi.KVPrint{{Index: 1, Entries: map[uint64]uint64{}}}, map[uint64]uint64{}
		for index := uint64(2); index < 30; index++ {
			entries, key := maps.Clone(states[len(states)-1].Entries), random.Uint64N(5)
			if delete(entries, values[key]); random.IntN(3) > 0 {
				values[key] = 10*(key+1) + random.Uint64N(2)
				entries[values[key]] = index
			}
			states = append(states, consulapi.KVPrint{Index: index, Entries: entries})
		}
		c := healthy().with(func(a *ObservedAgent) {
			first := random.IntN(len(states))
			a.KV = []consulapi.KVPrint{states[first], states[first+random.IntN(len(states)-first)]}
			a.Raft.LastIndex = a.KV[1].Index
		}, 0, 1, 2)
		if differing, _ := newView(*c).compareReplicas(); len(differing) > 0 {
			t.Fatalf("%v, %v and %v", c.Agents[0].KV, c.Agents[1].KV, c.Agents[2].KV)
		}
	}
}
