package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/start/followup"
	"github.com/consul-init/consul-init/nodeid"
)

// Action is one step. Kind is stable; Detail is for people.
type Action struct {
	Kind, Detail string
	// do's error is a warning. Only the config can stop a start.
	do func(context.Context, *applier) error
}

// needs has, for a kind of step, the kinds whose failure stops it.
var needs = map[string][]string{
	"await-leader": {"write-node-id"},
	"handover":     {"write-node-id", "await-leader"},
}

// Plan is what to do, in order, and what to run then.
type Plan struct {
	start agent.Start
	// The proof comes first, and the rest is planned anew after it.
	proof []Action
	// Files are written under the lock. Others follow them.
	files, others []Action
	Command       []string
}

// Actions returns all steps in order.
func (p Plan) Actions() []Action { return slices.Concat(p.proof, p.files, p.others) }

// For plans the start of an agent.
func For(s agent.Start) Plan {
	p := Plan{start: s, Command: s.Command.With()}
	dir := s.Config.DataDir.V
	if s.Writing.Wanted && s.Out.Path != "" && !s.Writing.NotOurs {
		p.files = append(p.files, Action{"write-config", "write " + secret.ShowPath(s.Out.Path), writeConfig})
		var flags []string
		if !s.Out.AlreadyPassed && (!s.PassThrough || s.OwnKey.Source != "") {
			// First among the files, so that the user's own win.
			flags = append(flags, "-config-file="+s.Out.Path)
		}
		if s.JoinsFirst != "" {
			flags = append(flags, "-retry-join="+s.JoinsFirst)
		}
		p.Command = s.Command.With(flags...)
	}
	if len(s.NewKeyring) > 0 {
		p.files = append(p.files, Action{"write-keyring", fmt.Sprintf("write %d keys to %s", len(s.NewKeyring), secret.ShowPath(datadir.LANKeyring(dir))), writeKeyrings})
	}
	if origin := s.Identity.Origin; dir != "" && origin != nodeid.OriginConfig && origin != nodeid.OriginFile && origin != nodeid.OriginConsul {
		p.files = append(p.files, Action{"write-node-id", fmt.Sprintf("write the %s ID to %s", origin, secret.ShowPath(nodeid.Path(dir))), writeID})
	}
	if old := s.Handover; old != nil {
		former := fmt.Sprintf("the former %s at %v", finding.Printable(old.Name), old.Addr)
		if s.InTheWay().Presence == gossip.Silent {
			p.proof = []Action{{Kind: "await-failure", Detail: "wait until the cluster gives " + former + " up"}}
		}
		p.others = append(p.others, Action{"await-leader", "find a leader for the handover", awaitLeader}, Action{"handover", "mark " + former + " as left", handOver})
	}
	if s.Departed != nil {
		p.others = append(p.others, Action{"await-leader", "find a leader that has seen the former agent leave", awaitLeader})
	}
	if s.FollowUp {
		p.others = append(p.others, Action{"follow-up", "leave a process behind that introduces the agent to its peers",
			func(context.Context, *applier) error { return followup.Start(s) }})
	}
	return p
}

// applier is the state of one Apply.
type applier struct {
	agent.Start
	log     hclog.Logger
	writer  safefile.Writer
	command []string
	failed  []string

	// The handover's: the newest member list, the leader that is to see it, and when waiting for one ends.
	list     gossip.List
	leader   *gossip.Member
	deadline time.Time
}

// Apply carries the plan out, and returns the command that starts the agent.
func (p Plan) Apply(ctx context.Context, log hclog.Logger) ([]string, error) {
	s := p.start
	a := &applier{Start: s, log: log, command: p.Command, writer: safefile.For(cmp.Or(s.Config.DataDir.V, filepath.Dir(s.Out.Path)))}
	if old := cmp.Or(s.Handover, s.Departed); old != nil {
		a.Handover, a.list = new(*old), s.Peers.Survey.List.V
	}
	if len(p.proof) > 0 {
		return For(a.awaitFailure(ctx)).Apply(ctx, log)
	}
	if !s.Request.StartsLater {
		a.writer = a.writer.ForSameUser()
	}
	if err := a.writeFiles(ctx, p.files); err != nil {
		return nil, err
	}
	if err := a.perform(ctx, p.others); err != nil {
		return nil, err
	}
	return a.command, nil
}

func (a *applier) perform(ctx context.Context, actions []Action) error {
	for _, action := range actions {
		if ctx.Err() != nil {
			break
		}
		if slices.ContainsFunc(needs[action.Kind], func(kind string) bool { return slices.Contains(a.failed, kind) }) {
			continue
		}
		err := action.do(ctx, a)
		if failure, stops := errors.AsType[*exit.Error](err); stops {
			return failure
		}
		if err != nil && ctx.Err() == nil {
			a.failed = append(a.failed, action.Kind)
			a.log.Warn("cannot " + action.Detail + ": " + err.Error() + ". The agent starts all the same.")
		}
	}
	return context.Cause(ctx)
}
