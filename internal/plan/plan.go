package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/datadir"
	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/internal/finding"
	"github.com/consul-init/consul-init/internal/followup"
	"github.com/consul-init/consul-init/internal/gate"
	"github.com/consul-init/consul-init/internal/safefile"
	"github.com/consul-init/consul-init/nodeid"
)

// Action is one step. Kind is stable; Detail is for people.
type Action struct {
	Kind, Detail string
	// do's error is a warning. Only the config can stop a start.
	do func(context.Context, *applier) error
}

// Plan is what to do, in order, and what to run then.
type Plan struct {
	start agent.Start
	// Files are written under the lock. Others follow them.
	files, others []Action
	Command       []string
}

// Actions returns all steps in order.
func (p Plan) Actions() []Action { return slices.Concat(p.files, p.others) }

// For plans the start of an agent.
func For(s agent.Start) Plan {
	p := Plan{start: s, Command: s.Command.With()}
	dir := s.Config.DataDir.V
	if s.Writing.Wanted && s.Out.Path != "" && !s.Writing.NotOurs {
		p.files = append(p.files, Action{"write-config", "write " + s.Out.Path, writeConfig})
		if !s.Out.AlreadyPassed && !s.PassThrough {
			// First among the files, so that the user's own win.
			p.Command = s.Command.With("-config-file=" + s.Out.Path)
		}
	}
	if len(s.NewKeyring) > 0 {
		p.files = append(p.files, Action{"write-keyring", fmt.Sprintf("write %d keys to %s", len(s.NewKeyring), datadir.LANKeyring(dir)), writeKeyrings})
	}
	if origin := s.Identity.Origin; dir != "" && origin != nodeid.OriginConfig && origin != nodeid.OriginFile && origin != nodeid.OriginConsul {
		p.files = append(p.files, Action{"write-node-id", fmt.Sprintf("write the %s ID to %s", origin, nodeid.Path(dir)), writeID})
	}
	if old := s.Handover; old != nil {
		if old.ID() != s.Identity.ID && s.Peers.Waited < agent.ShortWait {
			p.others = append(p.others, Action{"await-leader", "wait for a leader before the name goes to a new ID",
				func(ctx context.Context, a *applier) error { return gate.AwaitLeader(ctx, s, a.log) }})
		}
		p.others = append(p.others, Action{"handover", fmt.Sprintf("mark the former %s at %v as left", finding.Printable(old.Name), old.Addr), handOver})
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
}

// Apply carries the plan out, and returns the command that starts the agent.
func (p Plan) Apply(ctx context.Context, log hclog.Logger) ([]string, error) {
	s := p.start
	a := &applier{Start: s, log: log, command: p.Command, writer: safefile.For(cmp.Or(s.Config.DataDir.V, filepath.Dir(s.Out.Path)))}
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
		err := action.do(ctx, a)
		if failure, stops := errors.AsType[*exit.Error](err); stops {
			return failure
		}
		if err != nil {
			a.log.Warn("cannot " + action.Detail + ": " + err.Error() + ". The agent starts all the same.")
		}
	}
	return context.Cause(ctx)
}
