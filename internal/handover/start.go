package handover

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/rules/agent"
	rules "github.com/consul-init/consul-init/internal/rules/handover"
)

// AwaitProof watches a silent namesake until the cluster gives it up, or it answers. It
// returns the start with the decisions that follow from that, of which the node ID is one.
func AwaitProof(ctx context.Context, s agent.Start, log hclog.Logger) agent.Start {
	if !s.AwaitsProof() {
		return s
	}
	former := rules.Former{Member: *s.Handover}
	waiting := announcer(log, "the agent of this name is silent, but may be alive; waiting for the cluster to give it up",
		rules.LongestSilence)
	p := poolOf(s, former.Member)
	r := run(ctx, rules.Begin(rules.Proof, p.subject, former), p, waiting)

	namesake := &agent.ProbedMember{Member: r.former.Member, SettledLeader: r.former.SettledLeader}
	log = log.With("name", former.Name, "address", former.Addr)
	switch r.outcome {
	case rules.Reached:
		namesake.Presence = gossip.Absent
	case rules.Alive:
		namesake.Presence = gossip.Present
		log.Warn("the name is taken: its holder is alive, and is left alone. Give one of them another -node.")
	case rules.Needed:
		log.Info("the agent of this name is silent, but no leader can be elected without this server, so it starts at once")
	case rules.Unproved:
		log.Warn("the cluster still takes the agent of this name for alive, so that entry is left alone")
	}
	if _, listed := p.list.Named(former.Name); !listed {
		namesake = nil
	}
	return s.WithNamesake(p.list, namesake)
}

// AwaitLeader waits for a leader that has seen the former agent leave. Only a leader takes its ID out of the catalog.
func AwaitLeader(ctx context.Context, s agent.Start, log hclog.Logger) error {
	return runProved(ctx, rules.Leader, s, log)
}

// FreeName waits for a leader, and marks the former agent as left.
func FreeName(ctx context.Context, s agent.Start, log hclog.Logger) error {
	began := time.Now()
	if err := runProved(ctx, rules.Name, s, log); err != nil {
		return err
	}
	logHandover(log, *s.Handover, began)
	return nil
}

// runProved is for a namesake that is known to be gone.
func runProved(ctx context.Context, goal rules.Goal, s agent.Start, log hclog.Logger) error {
	namesake := s.Peers.Survey.Namesake
	former := rules.Former{Member: namesake.Member, Proved: true, SettledLeader: namesake.SettledLeader}
	waiting := announcer(log, "waiting for a leader, which must see the former agent fail", rules.LongestElection)
	p := poolOf(s, former.Member)
	r := run(ctx, rules.Begin(goal, p.subject, former), p, waiting)
	return cmp.Or(context.Cause(ctx), r.err())
}

func poolOf(s agent.Start, former gossip.Member) *pool {
	lan := contact.SettledGossip(s)
	return &pool{
		subject:    rules.SubjectOf(s, former.ID()),
		datacenter: s.Config.Datacenter.V,
		isVacant:   s.IsVacant(former.Addr),
		lan:        lan,
		wan:        contact.OnWAN(s.Local, lan),
		rpc:        contact.RPC(s.Local),
		list:       s.Peers.Survey.List.V,
	}
}

// announcer returns a function that logs a wait once, and keeps systemd from ending it.
func announcer(log hclog.Logger, message string, limit time.Duration) func() {
	logOnce := sync.OnceFunc(func() { log.Info(message, "limit", limit) })
	return func() {
		logOnce()
		systemd.Waiting(message)
	}
}

func logHandover(log hclog.Logger, former gossip.Member, began time.Time) {
	log.Info("handover: the former agent of this name is gone, and is now marked as left",
		"name", former.Name, "address", former.Addr, "took", time.Since(began).Round(time.Millisecond))
}

// ErrAlive means that the name belongs to another agent, which runs.
var ErrAlive = errors.New("the agent of this name has shown that it is alive")

func (r result) err() error {
	switch r.outcome {
	case rules.Reached:
		return nil
	case rules.Alive:
		return ErrAlive
	case rules.MayHoldLocks:
		return errors.New("no leader can be elected without this server, " +
			"whose former self may hold locks that a handover would keep held")
	case rules.NoLeader:
		return errors.New("no leader is confirmed, and `consul-init doctor` tells why")
	case rules.NotTaken:
		return cmp.Or(r.tellErr, errors.New("no leader has lasted long enough to see it"))
	}
	return errors.New("nothing proves that the agent of this name is gone")
}
