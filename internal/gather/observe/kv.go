package observe

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const (
	// kvTime is for all readings of the KV store together.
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
	ctx, cancel := context.WithTimeout(ctx, kvTime)
	defer cancel()

	// One server goes first, so that a store that is too large costs the others nothing.
	readKVOfEach(ctx, a.RPC(), token, servers[:1])
	if servers[0].KVErr != nil {
		return
	}
	readKVOfEach(ctx, a.RPC(), token, servers[1:])

	answered := slices.DeleteFunc(servers, func(server *diagnosis.ObservedAgent) bool { return server.KVErr != nil })
	differs := func(server *diagnosis.ObservedAgent) bool { return server.KV[0].Index != answered[0].KV[0].Index }
	if slices.ContainsFunc(answered, differs) {
		time.Sleep(kvGap)
		readKVOfEach(ctx, a.RPC(), token, answered)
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
	case err != nil || !api.SendsToken():
		return secret.Text{}, errors.New("set CONSUL_HTTP_TOKEN to one with key:read")
	case c.Local.Leader != c.Agents[0].Raft.Leader:
		return secret.Text{}, errors.New("the API that the token is for does not name this agent's leader")
	case exposesToken(a.Local, a.RPC()):
		return secret.Text{}, errors.New("the agent may use TLS, so the token is not sent in plain text")
	}
	return api.Token(), nil
}
