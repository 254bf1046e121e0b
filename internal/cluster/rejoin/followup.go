package rejoin

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// FollowUp looks until the agent has its servers, with ever longer pauses.
func FollowUp(ctx context.Context, j agent.Joiner, log hclog.Logger) {
	const (
		lifetime                 = 15 * time.Minute
		firstPause, longestPause = 200 * time.Millisecond, 5 * time.Second
		// An address that the gate met may pass to another agent.
		metFor = 30 * time.Second
	)
	f := New(j, log)
	for started, pause := time.Now(), firstPause; time.Since(started) < lifetime; pause = min(pause*3/2, longestPause) {
		if !process.Sleep(ctx, pause*3/4+rand.N(pause/2)) {
			return
		}
		if time.Since(started) > metFor {
			f.Met = nil
		}
		if f.Look(ctx) {
			return
		}
	}
	f.log.Warn("giving up: the agent still knows too few servers. Run `consul-init doctor` to see why.", "need", f.Servers)
}
