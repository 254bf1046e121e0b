package observe

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const (
	// kvTime is for one round of readings of the KV store, and for the wait before a second round.
	kvTime = 3 * time.Second
	// kvGap lets a write that is under way reach every server.
	kvGap = 500 * time.Millisecond
)

// readKVCopies reads each server's own copy of the KV store. That is done only beside a
// server, so the data goes nowhere that raft does not send it.
func readKVCopies(ctx context.Context, a running.Instance, c *diagnosis.Cluster) {
	servers := c.ServersToCompare()
	if len(servers) < 2 {
		return
	}
	token, err := operatorsToken(a, c)
	if err != nil {
		servers[0].KVErr = err
		return
	}
	readKVOfAll(ctx, a.RPC(), token, servers)
	if !c.KVDiffers() {
		return
	}

	// While a snapshot is restored, some servers have its data and some have not yet.
	// So a difference counts only if it is still there once the logs have caught up.
	for _, server := range servers {
		server.KV = nil
	}
	if caughtUp := awaitCaughtUp(ctx, a.RPC(), servers); len(caughtUp) > 0 {
		readKVOfAll(ctx, a.RPC(), token, caughtUp)
	}
}

// awaitCaughtUp returns the servers whose logs reach the point at which the longest is now. The others get a KVErr.
func awaitCaughtUp(ctx context.Context, rpc consulapi.RPC, servers []*diagnosis.ObservedAgent) []*diagnosis.ObservedAgent {
	ctx, cancel := context.WithTimeout(ctx, kvTime)
	defer cancel()

	// A leader takes the snapshot's data a moment before its log shows that.
	time.Sleep(kvGap)
	reached := lastIndexes(ctx, rpc, servers)
	goal := slices.Max(reached)
	for slices.Min(reached) < goal && process.Sleep(ctx, kvGap) {
		for i, index := range lastIndexes(ctx, rpc, servers) {
			reached[i] = max(reached[i], index)
		}
	}

	var caughtUp []*diagnosis.ObservedAgent
	for i, server := range servers {
		if reached[i] > 0 && reached[i] >= goal {
			caughtUp = append(caughtUp, server)
		} else {
			server.KVErr = errors.New("its log has yet to catch up, as while a snapshot is restored")
		}
	}
	return caughtUp
}

// lastIndexes has 0 for a server that does not answer.
func lastIndexes(ctx context.Context, rpc consulapi.RPC, servers []*diagnosis.ObservedAgent) []uint64 {
	indexes := make([]uint64, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() {
			if status, err := rpc.Status(ctx, server.RaftAddr); err == nil {
				indexes[i] = status.LastIndex
			}
		})
	}
	asking.Wait()
	return indexes
}

// readKVOfAll reads each server once, or twice while writes go on.
func readKVOfAll(ctx context.Context, rpc consulapi.RPC, token secret.Text, servers []*diagnosis.ObservedAgent) {
	ctx, cancel := context.WithTimeout(ctx, kvTime)
	defer cancel()

	// One server goes first, so that a store that is too large costs the others nothing.
	readKVOfEach(ctx, rpc, token, servers[:1])
	if servers[0].KVErr != nil {
		return
	}
	readKVOfEach(ctx, rpc, token, servers[1:])

	answered := slices.DeleteFunc(slices.Clone(servers), func(server *diagnosis.ObservedAgent) bool { return server.KVErr != nil })
	differs := func(server *diagnosis.ObservedAgent) bool { return server.KV[0].Index != answered[0].KV[0].Index }
	if slices.ContainsFunc(answered, differs) {
		time.Sleep(kvGap)
		readKVOfEach(ctx, rpc, token, answered)
	}
}

// readKVOfEach adds a reading to each server, or the reason why there is none.
func readKVOfEach(ctx context.Context, rpc consulapi.RPC, token secret.Text, servers []*diagnosis.ObservedAgent) {
	var reading sync.WaitGroup
	for _, server := range servers {
		reading.Go(func() {
			kv, err := rpc.PrintKV(ctx, server.RaftAddr, server.Datacenter, token)
			server.KVErr = err
			if err == nil {
				server.KV = append(server.KV, kv)
			}
		})
	}
	reading.Wait()
}

// operatorsToken returns the user's token, but only if the API for which it was set would itself pass it to these servers.
func operatorsToken(a running.Instance, c *diagnosis.Cluster) (secret.Text, error) {
	if !a.Config.ACLsEnabled() {
		return secret.Text{}, nil
	}

	api, err := a.API()
	switch {
	case err != nil:
		return secret.Text{}, err
	case !api.SendsToken():
		return secret.Text{}, errors.New(api.TokenAdvice("key:read"))
	case c.Local.Leader != c.Agents[0].Raft.Leader:
		return secret.Text{}, errors.New("the API that the token is for does not name this agent's leader")
	case contact.ExposesToken(a.Local, a.RPC()):
		return secret.Text{}, errors.New("the agent may use TLS, so the token is not sent in plain text")
	}
	return api.Token(), nil
}
