package observe

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/gather/trial"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// Beside asks the local agent, all that its join entries give, and every server
// that any of those knows. Its error means that the local agent gave no member list.
func Beside(ctx context.Context, a running.Instance) (diagnosis.Cluster, error) {
	return BesideTrying(ctx, a, trial.None)
}

// BesideTrying is Beside, and tries the agent's outcomes within the same time.
func BesideTrying(ctx context.Context, a running.Instance, extent trial.Extent) (diagnosis.Cluster, error) {
	a = completeSettings(ctx, a)
	if err := checkReadable(a); err != nil {
		return diagnosis.Cluster{}, err
	}

	// A program may take longer than the whole look.
	printed := runPrograms(ctx, a.Local)

	o, cancel := newObserver(ctx, viewpoint{Local: a.Local, stage: diagnosis.Running, ownAddr: a.Network.LocalAddr()}, a.RPC())
	defer cancel()
	c := diagnosis.Cluster{Stage: diagnosis.Running, Now: time.Now(), Local: hostOf(a)}
	if extent != trial.None {
		c.Trials = new(outcome.Trials)
		o.withOwnList = func(list gossip.List) {
			t := trial.New(a, list, extent)
			*c.Trials = t.Rest(o.ctx, t.Read(o.ctx))
		}
	}

	o.askGossip(o.ownAddr) // first, since only so many addresses are asked
	names, wrongPorts := o.askJoinEntries(printed)
	o.askWAN(&c.WAN)
	readRaftConfig(a, &c)
	api := o.askAPI(a, &c)
	o.work.Wait()

	c.JoinEntries = names
	if ctx.Err() != nil {
		return c, context.Cause(ctx)
	}
	own := o.gossipAnswers[o.ownAddr]
	member, err := localMember(a, own, api.servesHTTP)
	if err != nil {
		return c, err
	}
	own.self = member

	local := o.assemble(member, own)
	if own.waiting != nil {
		local = *own.waiting
		local.Member = member
	}
	local.Settings = &a.Local
	local.WrongPorts = slices.Concat(wrongPorts...)
	local.ReadErr = cmp.Or(local.ReadErr, api.readErr)

	c.Agents = append([]diagnosis.ObservedAgent{local}, o.otherAgents()...)
	c.Unasked = o.countUnasked()
	c.UnreachableClients = o.unreachableClients()
	c.RaftConfig, c.RaftConfigProblem = c.CurrentRaftConfig()
	return c, nil
}

// localMember returns the local agent's own entry, or why there is none.
func localMember(a running.Instance, own *gossipAnswer, servesHTTP bool) (diagnosis.Member, error) {
	switch {
	case own.reach == diagnosis.Answers && own.self.Addr.IsValid():
		return own.self, nil
	case own.waiting != nil:
		member := own.waiting.Member
		member.Name = a.Config.NodeName.V
		member.Addr = a.Network.Member()
		return member, nil
	case len(a.Config.FileProblems) > 0: // the address, the name or the key may be in that file
		return diagnosis.Member{}, unreadableSettings(a)
	case own.reach == diagnosis.Stopped && servesHTTP: // Consul stops gossiping when it loses its name
		member := diagnosis.Configured(a.Local).Member
		member.ID = a.ID()
		member.Server = false
		return member, nil
	}
	return diagnosis.Member{}, explainNoList(a.Local, own.reach)
}

func explainNoList(l agent.Local, reach diagnosis.Reach) error {
	const runBeside = "Run doctor beside the agent, with its own command line after -- or with none."
	addr := l.Network.LocalAddr()
	switch reach {
	case diagnosis.OtherKey:
		return exit.Errorf(exit.Unavailable,
			"Its key has changed since it started, or doctor cannot read it. Run doctor as the agent's user.",
			"the agent at %v does not take the gossip key of its own settings", addr)
	case diagnosis.Hangs:
		return exit.Errorf(exit.Unavailable,
			"It is stalled or still starting: read its log, or run doctor beside another agent.",
			"the agent at %v takes connections, and gives no answer in time", addr)
	case diagnosis.Answers:
		return exit.Errorf(exit.Unavailable, runBeside, "the agent at %v is not called %q", addr, l.Config.NodeName.V)
	}
	return exit.Errorf(exit.Unavailable,
		"If it has stopped, `consul-init check -- consul agent ARGS` may say why. "+runBeside,
		"no agent answers at %v", addr)
}
