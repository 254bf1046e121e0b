package handover

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	rules "github.com/consul-init/consul-init/internal/rules/handover"
)

// FreeNameOfRunning is the handover for a server that has started without one. ours is its
// own member list, and theirs that of a member which still has former in its place.
func FreeNameOfRunning(
	ctx context.Context, j contact.Joiner, ours, theirs gossip.List, former gossip.Member, log hclog.Logger,
) error {
	began := time.Now()
	p := &pool{
		subject:    rules.Subject{Addr: j.Self.Member(), Server: true, ACLs: j.ACLs, Runs: true},
		datacenter: ours.Datacenter(),
		lan:        j.Gossip(),
		rpc:        j.RPC,
		list:       theirs,
		ownList:    ours,
	}
	r := run(ctx, rules.Begin(rules.Name, p.subject, rules.Former{Member: former}), p, func() {})
	if err := cmp.Or(context.Cause(ctx), r.err()); err != nil {
		return err
	}
	logHandover(log, former, began)
	return nil
}
