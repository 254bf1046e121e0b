//go:build containers

package k8s_test

import (
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/writer"
	"github.com/consul-init/consul-init/test/rig"
)

// outcome is what the writer saw during one event in the cluster's life.
type outcome struct {
	before, after rig.Cluster
	writes        writer.Writes
	// fewestVoters is the size of raft's smallest configuration, whether or not those servers ran.
	fewestVoters int
}

// underWrites runs event on a healthy cluster, and times it until the cluster is healthy again.
// Every server must then hold every write that was acknowledged.
func (n namespace) underWrites(t *testing.T, event func(before rig.Cluster)) outcome {
	t.Helper()
	before := n.awaitHealth(t)
	w := writer.Start(t, n.clientService(t))
	fewestVoters := n.watchVoters(t)
	start := time.Now()
	event(before)
	after := n.awaitHealth(t)
	took := time.Since(start)

	result := outcome{before: before, after: after, writes: w.Stop(), fewestVoters: fewestVoters()}
	t.Logf("%.0f s, at least %d voters, %v", took.Seconds(), result.fewestVoters, result.writes)
	for server := range n.servers(t) {
		w.ExpectHeldBy(t, server, n.agent(server))
	}
	return result
}
