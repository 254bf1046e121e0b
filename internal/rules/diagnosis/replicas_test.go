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

// holding gives a server one reading of its KV data, or two that are the same.
// Each number is an entry, and also the index at which it was written.
func holding(readings int, entries ...uint64) func(*ObservedAgent) {
	kv := consulapi.KVPrint{Index: slices.Max(entries), Entries: map[uint64]uint64{}}
	for _, entry := range entries {
		kv.Entries[entry] = entry
	}
	return func(a *ObservedAgent) { a.KV = slices.Repeat([]consulapi.KVPrint{kv}, readings) }
}

func TestReplicas(t *testing.T) {
	agreed := func() *Cluster { return healthy().with(holding(2, 5, 30), 0, 1, 2) }
	five := func() *Cluster { return servers(5).elect(40, 0, 1, 2, 3, 4).with(holding(1, 5, 30), 0, 1, 2, 3, 4) }
	judgeClusters(t, []example{
		{
			name:    "the same",
			cluster: agreed(),
			status:  finding.StatusOK,
		},
		{
			name:    "a log that lags",
			cluster: agreed().with(holding(2, 5), 2).with(func(a *ObservedAgent) { a.Raft.LastIndex = 29 }, 2),
			status:  finding.StatusOK,
		},
		{
			name: "one could not be read",
			cluster: agreed().with(func(a *ObservedAgent) {
				a.KV = nil
				a.KVErr = errors.New("why")
			}, 2),
			status: finding.StatusOK,
			says:   []string{"could not check whether the KV data of s2"},
		},
		{
			name:    "some keys are hidden",
			cluster: agreed().with(func(a *ObservedAgent) { a.KV[0].Partial = true }, 0),
			status:  finding.StatusOK,
			says:    []string{"keys that the token may not read"},
		},
		{
			name:    "a key too many",
			cluster: agreed().with(holding(1, 5, 20, 30), 2),
			status:  finding.StatusFail,
			code:    finding.ReplicasDiffer,
			steps:   "prepare; snapshot s2; snapshot s0; choose",
			says:    []string{"snapshot save -stale", "keeps s0 and s1 (2 keys)", "keeps s2 (3 keys)"},
		},
		{
			name:    "the others are kept",
			cluster: agreed().with(holding(1, 5, 20, 30), 2).keeping("s1"),
			status:  finding.StatusFail,
			code:    finding.ReplicasDiffer,
			steps: "prepare; snapshot s2; snapshot s0; confirm; warning; configure s2; leave s2; empty s2; " +
				"start s2; repeat s2; ask",
		},
		{
			name:    "the one that differs is kept",
			cluster: agreed().with(holding(1, 5, 20, 30), 2).keeping("s2"),
			status:  finding.StatusFail,
			code:    finding.ReplicasDiffer,
			steps:   "prepare; snapshot s2; snapshot s0; warning; restore s2; ask",
		},
		{
			name:    "a key too few",
			cluster: agreed().with(holding(1, 30), 1),
			status:  finding.StatusFail,
			code:    finding.ReplicasDiffer,
			says:    []string{"of s1 (10.0.0.1) differs from that of s0 and s2"},
		},
		{
			name:    "no write has followed",
			cluster: agreed().with(holding(2, 5, 30, 35), 2),
			status:  finding.StatusFail,
			code:    finding.ReplicasDiffer,
			says:    []string{"of s2 (10.0.0.2) differs"},
		},
		{
			name:    "the leader is the one that differs",
			cluster: agreed().with(holding(2, 5, 30, 35), 0).keeping("s1"),
			status:  finding.StatusFail,
			code:    finding.ReplicasDiffer,
			says:    []string{"of s0 (10.0.0.0) differs", "leads to 10.0.0.1:8301"},
		},
		{
			name:    "it would elect itself",
			cluster: agreed().with(holding(1, 30), 1).with(bootstrapOnly, 1).keeping("s0"),
			status:  finding.StatusFail,
			code:    finding.ReplicasDiffer,
			says:    []string{"On s1 (10.0.0.1): remove bootstrap"},
		},
		{
			name:    "two of five",
			cluster: five().with(holding(1, 30), 0, 4),
			status:  finding.StatusFail,
			code:    finding.ReplicasDiffer,
			says:    []string{"s0 (10.0.0.0) and s4 (10.0.0.4) differs"},
		},
		{
			name:    "another fault comes first",
			cluster: five().with(holding(1, 30), 3).with(silent(Stopped), 4),
			status:  finding.StatusWarn,
			code:    finding.ServerNotVoting,
			says:    []string{"2. On s3 (10.0.0.3): save its own data"},
		},
	})
}

func TestNoReplicaIsEmptiedWhileAVoterIsUnread(t *testing.T) {
	c := healthy().with(holding(1, 5, 30), 0).with(holding(1, 30), 1).with(silent(Hangs), 2)
	report := reportOn(t, c)
	if !strings.Contains(report, "snapshot save -stale") || strings.Contains(report, "mv ") {
		t.Error(report)
	}
}

func TestOnlyOurOwnServersAreRead(t *testing.T) {
	c := servers(5).elect(9, 2, 3).elect(40, 0, 1, 4).meet(0, 1, 2)
	got := each(c.ServersToCompare(), func(a *ObservedAgent) string { return a.Name })
	if !slices.Equal(got, []string{"s0", "s1"}) {
		t.Error(got)
	}
	if got := clientOf(healthy()).ServersToCompare(); got != nil {
		t.Errorf("beside a client, %d are read", len(got))
	}
}

// randomHistory returns the states of a store after each of some random writes and deletes.
func randomHistory(random *rand.Rand) []consulapi.KVPrint {
	states := []consulapi.KVPrint{{Index: 1, Entries: map[uint64]uint64{}}}
	entryOfKey := map[uint64]uint64{}
	for index := uint64(2); index < 30; index++ {
		entries := maps.Clone(states[len(states)-1].Entries)
		key := random.Uint64N(5)
		delete(entries, entryOfKey[key])

		isWrite := random.IntN(3) > 0
		if isWrite {
			entryOfKey[key] = 10*(key+1) + random.Uint64N(2) // each key has two possible values
			entries[entryOfKey[key]] = index
		}
		states = append(states, consulapi.KVPrint{Index: index, Entries: entries})
	}
	return states
}

// Each server is read at any two points of one log of writes and deletes.
func TestReadingsOfOneLogNeverDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		states := randomHistory(random)
		c := healthy().with(func(a *ObservedAgent) {
			first := random.IntN(len(states))
			second := first + random.IntN(len(states)-first)
			a.KV = []consulapi.KVPrint{states[first], states[second]}
			a.Raft.LastIndex = a.KV[1].Index
		}, 0, 1, 2)

		differing, _ := newView(*c).compareReplicas()
		if len(differing) > 0 {
			t.Fatalf("%v, %v and %v", c.Agents[0].KV, c.Agents[1].KV, c.Agents[2].KV)
		}
	}
}
