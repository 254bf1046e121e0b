package contact

import (
	"context"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/liveness"
)

// Probe pings target, an entry of list, until the evidence shows whether it runs.
// known is what the caller knows beside that entry.
func Probe(
	ctx context.Context, client gossip.Client, list gossip.List, target gossip.Member, known liveness.Known,
) gossip.Presence {
	if target.State == gossip.Left {
		return gossip.Absent
	}
	ctx, cancel := context.WithTimeout(ctx, liveness.LongestProbe)
	defer cancel()

	known.GivenUp = !target.Running()
	var relays gossip.List
	if known.NeedsRelays() {
		relays = list
	}
	for evidence := range client.Probe(ctx, target, relays) {
		if presence := liveness.Judge(known, evidence); presence != gossip.Unknown {
			return presence
		}
	}
	return gossip.Unknown
}
