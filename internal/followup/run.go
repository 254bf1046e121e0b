package followup

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/internal/gate"
	"github.com/consul-init/consul-init/internal/gossip"
	"github.com/consul-init/consul-init/keyring"
)

const (
	lifetime = 15 * time.Minute
	// A peer is not asked again at once. A ClusterIP, which is never a member's
	// own address, would otherwise be new in every round.
	afterSuccess, afterRefusal = 2 * time.Second, 10 * time.Second
	callTime                   = time.Second
	// callsPerRound keeps a name with many dead addresses from stalling the rounds.
	callsPerRound = 8
)

var errAgentGone = errors.New("the agent has exited")

// Run is the follow-up process. It reads its job from input.
func Run(ctx context.Context, input io.Reader, log hclog.Logger) error {
	var j job
	if json.NewDecoder(input).Decode(&j) != nil || j.AgentPID <= 0 {
		return exit.Errorf(exit.Usage, "Use `consul-init run`, which starts it where it is needed.", "the follow-up is not a command of its own")
	}
	if !j.Detached {
		return detach(j)
	}
	f := followUp{job: j, log: log.Named("follow-up"), lookup: gate.NewLookup(j.Nameservers), notBefore: map[netip.AddrPort]time.Time{}}
	f.client = gossip.Client{VerifyIncoming: j.VerifyIncoming, VerifyOutgoing: j.VerifyOutgoing}
	for _, text := range j.Keys {
		key, err := keyring.Parse(text)
		if err != nil {
			return err
		}
		f.client.Keys = append(f.client.Keys, key)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go watch(j.AgentPID, end)
	f.run(ctx)
	return nil
}

func watch(pid int, end context.CancelCauseFunc) {
	if agent, err := os.FindProcess(pid); err == nil {
		for agent.Signal(syscall.Signal(0)) == nil {
			time.Sleep(200 * time.Millisecond)
		}
	}
	end(errAgentGone)
}

type followUp struct {
	job
	client gossip.Client
	lookup dnswait.LookupFunc
	log    hclog.Logger

	// lastRound holds the addresses of the round before. One must stand in two in a row.
	lastRound []netip.AddrPort
	notBefore map[netip.AddrPort]time.Time
}

func (f *followUp) run(ctx context.Context) {
	for end := time.Now().Add(lifetime); time.Now().Before(end); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(gate.ServerPause*3/4 + rand.N(gate.ServerPause/2)):
		}
		ours, err := f.members(ctx)
		if err != nil {
			continue // Consul is still starting
		}
		if len(ours.Servers()) >= f.Servers {
			f.log.Info("the agent knows enough servers", "servers", len(ours.Servers()))
			return
		}
		f.introduce(ctx, ours, f.newPeers(ctx, ours))
	}
	f.log.Warn("giving up: the agent still knows too few servers. Run `consul-init doctor` to see why.", "need", f.Servers)
}

func (f *followUp) members(ctx context.Context) (gossip.List, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return f.client.Members(ctx, f.Self.Reach())
}

func (f *followUp) newPeers(ctx context.Context, ours gossip.List) (peers []netip.AddrPort) {
	others := dnswait.Resolve(ctx, f.lookup, f.Peers, f.Self.IsSelf).Others
	for _, i := range rand.Perm(len(others)) {
		peer := others[i]
		known := slices.ContainsFunc(ours.Members, func(m gossip.Member) bool { return m.Addr == peer && m.Running() })
		if !known && slices.Contains(f.lastRound, peer) && time.Now().After(f.notBefore[peer]) && len(peers) < callsPerRound {
			peers = append(peers, peer)
		}
	}
	f.lastRound = others
	return peers
}

func (f *followUp) introduce(ctx context.Context, ours gossip.List, peers []netip.AddrPort) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	errs := make([]error, len(peers))
	var wg sync.WaitGroup
	for i, peer := range peers {
		wg.Go(func() { errs[i] = f.client.Introduce(ctx, ours, peer) })
	}
	wg.Wait()
	for i, err := range errs {
		switch {
		case err == nil:
			f.log.Info("introduced the agent to a peer", "peer", peers[i])
			f.notBefore[peers[i]] = time.Now().Add(afterSuccess)
		case errors.Is(err, gossip.ErrUnfit):
			f.log.Warn("not introducing the agent to a peer", "peer", peers[i], "error", err)
			f.notBefore[peers[i]] = time.Now().Add(afterRefusal)
		}
	}
}
