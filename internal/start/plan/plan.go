package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/handover"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/start/followup"
	"github.com/consul-init/consul-init/nodeid"
)

// The kinds of action, as the dry run's JSON shows them.
const (
	kindWriteConfig  = "write-config"
	kindWriteKeyring = "write-keyring"
	kindWriteNodeID  = "write-node-id"
	kindAwaitFailure = "await-failure"
	kindAwaitLeader  = "await-leader"
	kindHandover     = "handover"
	kindFollowUp     = "follow-up"
)

// Action is one step. Kind is stable; Detail is for people.
type Action struct {
	Kind, Detail string
	// do's error is a warning, unless it is an *exit.Error. Only the config can stop a start.
	// It is nil for a step that is only shown, since it is done before the plan or as a part of the next.
	do func(context.Context, *applier) error
	// needs is the kind of action whose failure drops this one.
	needs string
}

// Plan is what to do, in order, and what to run then.
type Plan struct {
	start agent.Start
	// Only a dry run has yet to wait for proof. It plans the rest as if the proof had come.
	proof []Action
	// Files are written under the lock. Others follow them.
	files, others []Action
	Command       []string
}

// Actions returns all steps in order.
func (p Plan) Actions() []Action { return slices.Concat(p.proof, p.files, p.others) }

// For plans the start of an agent.
func For(s agent.Start) Plan {
	return Plan{
		start:   s,
		proof:   proofActions(s),
		files:   fileActions(s),
		others:  slices.Concat(handoverActions(s), followUpActions(s)),
		Command: agentCommand(s),
	}
}

func writesConfig(s agent.Start) bool {
	// The last room in the data directory is Consul's, if the agent can do without the config.
	wouldTakeRoom := s.Disk.V.RoomIsScarce() && s.Out.IsDefault && s.Out.Old == nil
	if wouldTakeRoom && s.Writing.Fallback == agent.WithoutConfig {
		return false
	}
	return s.Writing.Wanted && s.Out.Path != "" && !s.Writing.NotOurs
}

// agentCommand puts our flags ahead of the user's, so that the user's own files win.
func agentCommand(s agent.Start) []string {
	if !writesConfig(s) {
		return s.Command.With()
	}
	var flags []string
	hasSettings := !s.PassThrough || s.OwnKey.Source != ""
	if hasSettings && !s.Out.AlreadyPassed {
		flags = append(flags, "-config-file="+s.Out.Path)
	}
	if s.JoinsFirst != "" {
		flags = append(flags, "-retry-join="+s.JoinsFirst)
	}
	return s.Command.With(flags...)
}

// fileActions puts the node ID first.
// If Consul finds no room for that, it leaves an empty file, on which every later start dies.
func fileActions(s agent.Start) []Action {
	dir := s.Config.DataDir.V
	var actions []Action
	if s.Identity.IsNew() && dir != "" {
		detail := fmt.Sprintf("write the %s ID to %s", s.Identity.Origin, secret.ShowPath(nodeid.Path(dir)))
		actions = append(actions, Action{Kind: kindWriteNodeID, Detail: detail, do: writeID})
	}
	if writesConfig(s) {
		actions = append(actions, Action{Kind: kindWriteConfig, Detail: "write " + secret.ShowPath(s.Out.Path), do: writeConfig})
	}
	if len(s.NewKeyring) > 0 {
		detail := fmt.Sprintf("write %d keys to %s", len(s.NewKeyring), secret.ShowPath(datadir.LANKeyring(dir)))
		actions = append(actions, Action{Kind: kindWriteKeyring, Detail: detail, do: writeKeyrings})
	}
	return actions
}

func proofActions(s agent.Start) []Action {
	if !s.AwaitsProof() {
		return nil
	}
	return []Action{{Kind: kindAwaitFailure, Detail: "wait until the cluster gives " + formerSelf(s) + " up"}}
}

// handoverActions need the node ID on disk, since they were decided for that ID.
func handoverActions(s agent.Start) []Action {
	switch {
	case s.Handover != nil:
		return []Action{
			{Kind: kindAwaitLeader, Detail: "find a leader for the handover"},
			{
				Kind:   kindHandover,
				Detail: "mark " + formerSelf(s) + " as left",
				do:     func(ctx context.Context, a *applier) error { return handover.FreeName(ctx, s, a.log) },
				needs:  kindWriteNodeID,
			},
		}
	case s.Departed != nil:
		return []Action{{
			Kind:   kindAwaitLeader,
			Detail: "find a leader that has seen the former agent leave",
			do:     func(ctx context.Context, a *applier) error { return handover.AwaitLeader(ctx, s, a.log) },
			needs:  kindWriteNodeID,
		}}
	}
	return nil
}

func formerSelf(s agent.Start) string {
	return fmt.Sprintf("the former %s at %v", finding.Printable(s.Handover.Name), s.Handover.Addr)
}

func followUpActions(s agent.Start) []Action {
	if !s.FollowUp {
		return nil
	}
	return []Action{{
		Kind:   kindFollowUp,
		Detail: "leave a process behind that introduces the agent to its peers",
		do:     func(context.Context, *applier) error { return followup.Start(s) },
	}}
}
