package gate

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/consulapi"
	"github.com/consul-init/consul-init/internal/systemd"
)

const (
	// longestElection allows for several split votes at Consul's default raft timing.
	longestElection = 45 * time.Second
	// A new leader first takes up its work, and only then looks at the members.
	leaderSettles = time.Second
)

var errNoLeader = errors.New("there is still none, so the catalog may keep this name under the old ID; `consul-init doctor` will tell")

// AwaitLeader waits out an election. The catalog gives a name to another ID only
// after a leader has seen its holder fail, and a handover is over too soon for
// a leader that comes later. Where the servers cannot be asked, it does not wait.
func AwaitLeader(ctx context.Context, s agent.Start, log hclog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, longestElection)
	defer cancel()
	if !isElecting(ctx, s) {
		return nil
	}
	log.Info("waiting for a leader, which must see the former agent fail before its name can go to a new ID", "limit", longestElection)
	systemd.Waiting("waiting for a leader")
	for sleep(ctx, 200*time.Millisecond) {
		if !isElecting(ctx, s) && ctx.Err() == nil {
			sleep(ctx, leaderSettles)
			return nil
		}
	}
	return errNoLeader
}

// isElecting is true on proof: enough servers run to elect a leader, and they know none but the one that is gone.
func isElecting(ctx context.Context, s agent.Start) bool {
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	q := inquiry{Local: s.Local}
	if !q.MayReadTLSFiles() {
		return false
	}
	gone, _ := s.Handover.Port("port")
	var servers []netip.AddrPort
	for _, server := range s.Peers.Survey.List.V.Servers() {
		if addr, has := server.Port("port"); has && addr != gone {
			servers = append(servers, addr)
		}
	}
	answers := make([]consulapi.ServerStatus, min(len(servers), agent.MostAsked))
	var wg sync.WaitGroup
	led, foundLeader := context.WithCancel(ctx)
	defer foundLeader()
	hasLeader := func(status consulapi.ServerStatus) bool { return status.Leader.IsValid() && status.Leader != gone }
	for i, addr := range sample(servers) {
		wg.Go(func() {
			if answers[i], _ = consulapi.AskServer(led, addr, q.RPCTLS()); hasLeader(answers[i]) {
				foundLeader()
			}
		})
	}
	wg.Wait()
	withState, seats := 0, 0
	for _, status := range answers {
		withState, seats = withState+min(len(status.Peers), 1), max(seats, len(status.Peers))
	}
	return !slices.ContainsFunc(answers, hasLeader) && 2*withState > seats
}
