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

// readReplicas reads each server's own copy of the KV store. That is done only beside a
// server, so the data goes nowhere that raft does not send it.
func readReplicas(ctx context.Context, a running.Instance, c *diagnosis.Cluster) {
	const patience, apart = 3 * time.Second, 500 * time.Millisecond
	replicas := c.Replicas()
	if len(replicas) < 2 {
		return
	}
	token, err := operatorsToken(a, c)
	if err != nil {
		replicas[0].NoKV = err
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	read := func(servers []*diagnosis.ObservedAgent) {
		var reading sync.WaitGroup
		for _, server := range servers {
			reading.Go(func() {
				var kv consulapi.KVPrint
				if kv, server.NoKV = a.RPC().PrintKV(ctx, server.RaftAddr, server.Datacenter, token); server.NoKV == nil {
					server.KV = append(server.KV, kv)
				}
			})
		}
		reading.Wait()
	}
	// A store that is too large costs the others nothing.
	if read(replicas[:1]); replicas[0].NoKV != nil {
		return
	}
	read(replicas[1:])
	replicas = slices.DeleteFunc(replicas, func(server *diagnosis.ObservedAgent) bool { return server.NoKV != nil })
	if slices.ContainsFunc(replicas, func(server *diagnosis.ObservedAgent) bool { return server.KV[0].Index != replicas[0].KV[0].Index }) {
		time.Sleep(apart)
		read(replicas)
	}
}

// operatorsToken returns it only if the API for which it was set would itself pass it to these servers.
func operatorsToken(a running.Instance, c *diagnosis.Cluster) (none secret.Text, _ error) {
	if !a.Config.ACLsEnabled() {
		return none, nil
	}
	switch api, err := a.API(); {
	case err != nil || !api.SendsToken():
		return none, errors.New("set CONSUL_HTTP_TOKEN to one with key:read")
	case c.Local.Leader != c.Agents[0].Raft.Leader:
		return none, errors.New("the API that the token is for does not name this agent's leader")
	case exposesToken(a.Local, a.RPC()):
		return none, errors.New("the agent may use TLS, so the token is not sent in plain text")
	default:
		return api.Token(), nil
	}
}
