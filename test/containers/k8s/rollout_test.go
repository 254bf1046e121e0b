//go:build containers

package k8s_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// roll runs commands that must replace every server's pod, and keep its identity.
func (n namespace) roll(t *testing.T, commands string) outcome {
	t.Helper()
	old := n.servers(t)
	result := n.underWrites(t, func(rig.Cluster) { n.Run(t, commands) })
	for name, p := range n.servers(t) {
		if p.Metadata.UID == old[name].Metadata.UID {
			t.Errorf("%s was not replaced", name)
		}
	}
	expectKeptIDs(t, result.before, result.after)
	return result
}

func rollsSafely(commands string) func(*testing.T, namespace) {
	return func(t *testing.T, n namespace) { expectNoOutage(t, n.roll(t, commands)) }
}

// transferErrors are raft's answers to a write that arrives in the milliseconds in which a leader hands over.
// Consul 1.14 does not retry these, and no setting avoids them.
var transferErrors = []string{"leadership transfer in progress", "leadership lost while committing log", "node is not the leader"}

// expectNoOutage forgives only writes that met a transfer of leadership. A loaded machine stretches
// those moments, so they may add up to a second.
func expectNoOutage(t *testing.T, result outcome) {
	t.Helper()
	failed := result.failed()
	otherCause := func(w write) bool {
		return !slices.ContainsFunc(transferErrors, func(text string) bool { return strings.Contains(w.err.Error(), text) })
	}
	if len(failed) > int(time.Second/writeInterval) || slices.ContainsFunc(failed, otherCause) {
		t.Errorf("%d writes failed", len(failed))
	}
	// Servers that leave too soon after each other fail no write, but one disk then holds the only copy.
	if result.fewestVoters < 2 {
		t.Errorf("raft was down to %d voters", result.fewestVoters)
	}
}
