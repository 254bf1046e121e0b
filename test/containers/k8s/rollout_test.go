//go:build containers

package k8s_test

import (
	"testing"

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

func expectNoOutage(t *testing.T, result outcome) {
	t.Helper()
	result.writes.ExpectNoOutage(t)
	expectTwoVoters(t, result)
}

func expectTwoVoters(t *testing.T, result outcome) {
	t.Helper()
	// Servers that leave too soon after each other fail no write, but one disk then holds the only copy.
	if result.fewestVoters < 2 {
		t.Errorf("raft was down to %d voters", result.fewestVoters)
	}
}
