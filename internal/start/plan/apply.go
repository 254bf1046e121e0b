package plan

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// applier is the state of one Apply.
type applier struct {
	agent.Start
	log     hclog.Logger
	writer  safefile.Writer
	command []string
	// failed are the kinds of action that have failed.
	failed []string
}

// Apply carries the plan out, and returns the command that starts the agent.
// A wait for proof comes before the plan, so there must be none left in it.
func (p Plan) Apply(ctx context.Context, log hclog.Logger) ([]string, error) {
	s := p.start
	// New files get the owner of this directory.
	owned := cmp.Or(s.Config.DataDir.V, filepath.Dir(s.Out.Path))
	a := &applier{Start: s, log: log, command: p.Command, writer: safefile.For(owned)}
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
		if action.do == nil || slices.Contains(a.failed, action.needs) {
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
