package trial

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// secondReadingGap lets a write that is under way arrive.
const secondReadingGap = 500 * time.Millisecond

var errNoServer = errors.New("the agent knows no live server")

// Extent says how much a trial may ask of the servers.
type Extent int

// The extents.
const (
	None Extent = iota
	// Sparingly is for trials that every client makes again and again.
	Sparingly
	// Fully adds a question that counts against the servers' limit on signing certificates.
	Fully
)

// Trial is one use of an agent.
type Trial struct {
	extent Extent
	agent  running.Instance
	// list is the agent's own member list.
	list gossip.List
	// api is nil once it has proved unusable, and apiErr then says why.
	api    *consulapi.Client
	apiErr error
	// userMeansOtherAgent is set if CONSUL_HTTP_ADDR does not lead to this agent. The user's token is then not used.
	userMeansOtherAgent bool
	// server is the agent itself, or for a client any live server. Its Addr is invalid if there is none.
	server consulapi.Server
}

// New sends nothing yet. list is the agent's own member list.
func New(a running.Instance, list gossip.List, extent Extent) *Trial {
	server := consulapi.Server{RPC: a.RPC(), Addr: chooseServer(a, list), Datacenter: a.Config.Datacenter.V}
	return &Trial{extent: extent, agent: a, list: list, server: server}
}

func chooseServer(a running.Instance, list gossip.List) netip.AddrPort {
	if own, isServer := a.Network.Listening("server"); isServer {
		return own
	}
	servers := list.Servers()
	if len(servers) == 0 {
		return netip.AddrPort{}
	}
	addr, _ := servers[rand.N(len(servers))].Port("port")
	return addr
}

// Rest tries all the other outcomes at once. It must follow Read, and asks no server if that has failed.
func (t *Trial) Rest(ctx context.Context, read outcome.Attempt) outcome.Trials {
	found := outcome.Trials{
		Read:               read,
		Failed:             t.list.Failed(),
		Tried:              read.State != outcome.Fails,
		At:                 time.Now(),
		ServersEnforceACLs: t.list.EnforcesACLs(),
	}

	wanServers := sync.OnceValue(func() []gossip.Member { return t.wanServers(ctx) })
	var trying sync.WaitGroup
	trying.Go(func() { found.Certificate = t.certificateInMemory(ctx) })
	if found.Tried {
		trying.Go(func() { found.Registration = t.registration(ctx) })
		trying.Go(func() { found.DNS = t.lookUpServers(ctx) })
		trying.Go(func() { found.Datacenters = t.datacenters(ctx, wanServers) })
		trying.Go(func() { found.Missed = t.missedDatacenters(ctx, wanServers()) })
		trying.Go(func() { found.LacksSigningCA = t.lacksSigningCA(ctx) })
		trying.Go(func() { found.Replication = t.replication(ctx) })
	}
	trying.Wait()
	return found
}

// blameSilence returns the error of ask, or outcome.ErrNoTime if that only began too late to be answered.
func blameSilence(ask func() error) error {
	asked := time.Now()
	err := ask()
	if consulapi.AskedTooLate(asked, err) {
		return outcome.ErrNoTime
	}
	return err
}

// attempt makes a request that has a way to the servers, and sorts its error.
func attempt(ask func() error) outcome.Attempt {
	err := blameSilence(ask)
	switch {
	case err == nil:
		return outcome.Attempt{State: outcome.Works}
	case consulapi.Refused(err), errors.Is(err, outcome.ErrNoTime):
		return outcome.Attempt{State: outcome.NotTried, Err: err}
	}
	return outcome.Attempt{State: outcome.Fails, Err: err}
}

// hasTimeToRepeat waits for the second reading, and reports whether there is time for one.
func hasTimeToRepeat(ctx context.Context) bool {
	select {
	case <-time.After(secondReadingGap):
		return true
	case <-ctx.Done():
		return false
	}
}
