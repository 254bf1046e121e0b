package handover

import (
	"context"
	"net/netip"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/process"
	rules "github.com/consul-init/consul-init/internal/rules/handover"
)

// actor does what the rule decides, apart from when.
type actor interface {
	look(ctx context.Context, former gossip.Member, leader netip.AddrPort) rules.Listing
	ask(ctx context.Context, former gossip.Member) rules.Poll
	tell(ctx context.Context, former gossip.Member, leader netip.AddrPort) error
}

// result is how a handover ended. It has no outcome if the context ended first.
type result struct {
	outcome rules.Outcome
	former  rules.Former
	// tellErr is why the members did not take the news when they were last told.
	tellErr error
}

// run feeds the rule until it ends. It calls waiting before each look that is part of a wait.
func run(ctx context.Context, state rules.State, a actor, waiting func()) result {
	began := time.Now()
	var event rules.Event
	var r result
	for {
		var decision rules.Decision
		event.At = time.Since(began)
		state, decision = rules.Step(state, event)
		r.former = state.Former(event.At)
		if !process.Sleep(ctx, decision.After) {
			return r
		}

		switch decision.Act {
		case rules.End:
			r.outcome = decision.Outcome
			return r
		case rules.Look:
			if event.Ask != nil && !decision.Leader.IsValid() {
				waiting()
			}
			event = rules.Event{Look: new(a.look(ctx, r.former.Member, decision.Leader))}
		case rules.Ask:
			event = rules.Event{Ask: new(a.ask(ctx, r.former.Member))}
		case rules.Tell:
			r.tellErr = a.tell(ctx, r.former.Member, decision.Leader)
			event = rules.Event{Tell: &rules.Telling{Taken: r.tellErr == nil}}
		}
	}
}
