//go:build containers

package k8s_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	// healLimit allows for a loaded machine.
	healLimit = 4 * time.Minute
	// pollPause leaves the CPU to the cluster.
	pollPause = 500 * time.Millisecond
)

func (n namespace) agent(podName string) rig.API {
	return rig.NewAPI("localhost", n.relayTo("pods", podName))
}

// awaitHealth waits until all pods are ready, the rig calls their agents healthy, and raft lists no other server.
func (n namespace) awaitHealth(t *testing.T) rig.Cluster {
	t.Helper()
	var cluster rig.Cluster
	err := rig.Poll(healLimit, pollPause, func() error {
		agents, err := n.readyAgents()
		if err != nil {
			return err
		}
		cluster, err = rig.Survey(agents...)
		if err != nil {
			return err
		}
		if len(cluster.Leftovers) > 0 {
			return fmt.Errorf("raft still lists %v", cluster.Leftovers)
		}
		return cluster.AllVote()
	})
	if err != nil {
		t.Fatalf("not healthy after %s: %v", healLimit, err)
	}
	return cluster
}

// readyAgents fails unless every agent's pod is there and ready. The clients come last.
func (n namespace) readyAgents() ([]rig.API, error) {
	pods, err := n.pods()
	if err != nil {
		return nil, err
	}
	var servers, clients []rig.API
	for _, p := range pods {
		switch {
		case !p.isAgent():
		case !p.isReady():
			return nil, fmt.Errorf("%s is not ready", p.Metadata.Name)
		case p.isServer():
			servers = append(servers, n.agent(p.Metadata.Name))
		default:
			clients = append(clients, n.agent(p.Metadata.Name))
		}
	}
	if len(servers) < 3 || len(clients) == 0 {
		return nil, fmt.Errorf("%d servers and %d clients have a pod", len(servers), len(clients))
	}
	return append(servers, clients...), nil
}

// expectKeptIDs requires a new ID of a client that has moved, since its data directory went with its pod.
// All others must have their old ID.
func expectKeptIDs(t *testing.T, before, after rig.Cluster) {
	t.Helper()
	isRight := func(was, is rig.Member) bool {
		isClient := was.RaftAddr == ""
		if isClient && was.Addr != is.Addr {
			return was.ID != is.ID
		}
		return was.ID == is.ID
	}
	if !maps.EqualFunc(before.Members, after.Members, isRight) {
		t.Errorf("the members changed from %v to %v", before.Members, after.Members)
	}
}

// watchVoters polls raft until the function that it returns is called, which gives the fewest voters that it saw.
func (n namespace) watchVoters(t *testing.T) func() int {
	operator := rig.NewAPI("localhost", n.clientService(t)).Operator()
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan int, 1)
	go func() {
		fewest := 0
		for ; ctx.Err() == nil; time.Sleep(pollPause) {
			raft, err := operator.RaftGetConfiguration(nil)
			if err != nil {
				continue
			}
			voters := len(slices.DeleteFunc(raft.Servers, func(s *api.RaftServer) bool { return !s.Voter }))
			if fewest == 0 || voters < fewest {
				fewest = voters
			}
		}
		result <- fewest
	}()
	return func() int {
		stop()
		return <-result
	}
}
