// Package watch stays beside an agent. It tells when its cluster goes wrong, and
// joins it to that cluster again if it is stranded. It never acts on raft, and restarts nothing.
package watch

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/cluster/rejoin"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// Options are the flags of watch.
type Options struct {
	Command, Peers []string
	Interval       time.Duration
	Listen         string
	Rejoin         bool
}

type watcher struct {
	Options
	log hclog.Logger

	// logged are the faults of the last look, by what they are about.
	logged map[[3]string]finding.Finding
	// lonelyLooks counts the looks in a row at which the agent lacked servers.
	lonelyLooks int
	memory      memory
	rejoins     int
	metrics     atomic.Pointer[[]byte]
}

// Run returns when ctx ends, or at once for a fault in opts.
func Run(ctx context.Context, opts Options, log hclog.Logger) error {
	if _, err := observe.Find(opts.Command, opts.Peers); isUsage(err) {
		return err
	}
	w := &watcher{Options: opts, log: log}
	w.metrics.Store(new([]byte))
	if opts.Listen != "" {
		server, err := w.serve()
		if err != nil {
			return err
		}
		defer server.Close()
	}
	log.Info("watching", "interval", opts.Interval, "rejoin", opts.Rejoin)
	for {
		report := w.look(ctx)
		if ctx.Err() != nil {
			return nil
		}
		w.logChanges(report.Findings)
		w.metrics.Store(new(Metrics(report, &w.rejoins)))
		if !process.Sleep(ctx, opts.Interval*9/10+rand.N(opts.Interval/5+1)) {
			return nil
		}
	}
}

func isUsage(err error) bool {
	failure, is := errors.AsType[*exit.Error](err)
	return is && failure.Code == exit.Usage
}

// look reads the settings anew each time, since the agent may have restarted or changed its key.
func (w *watcher) look(ctx context.Context) diagnosis.Report {
	w.log.Debug("looking")
	local, err := observe.Find(w.Command, w.Peers)
	if err != nil {
		return agentDown(err)
	}
	asking, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if list, err := local.Gossip().Members(asking, local.Network.Reach()); err != nil {
		w.lonelyLooks = 0
	} else if complete := w.tend(ctx, local, list); complete && !local.Config.Server.V {
		return diagnosis.Diagnose(observe.LocalOnly(local), finding.Standard{})
	}
	cluster, err := observe.Beside(ctx, local)
	if err != nil {
		return agentDown(err)
	}
	return diagnosis.Diagnose(cluster, finding.Standard{})
}

// tend rejoins an agent that has lacked servers for two looks. It reports whether it knows all that they expect.
func (w *watcher) tend(ctx context.Context, local running.Instance, list gossip.List) (complete bool) {
	live, expected := list.Servers(), 1
	for _, server := range live {
		expected = max(expected, server.Expect())
	}
	joiner := contact.NewJoiner(local.Local, local.Gossip())
	joiner.DataDir, joiner.RPC, joiner.API, joiner.Servers = local.Path(local.Config.DataDir.V), local.RPC(), local.Endpoint(local.Path), 1
	if local.Config.Server.V {
		raft, _ := local.Raft()
		joiner.Servers = max(expected, len(raft))
	}
	if !w.Rejoin {
		return len(live) >= expected
	}
	if err := w.memory.update(joiner.DataDir, samecluster.Listed(list).Known); err != nil {
		w.log.Warn("cannot keep the servers' IDs on disk, so a restart of watch forgets them. Run it as the agent's user, with the data directory writable.", "error", err)
	}
	if w.lonelyLooks++; len(live) >= joiner.Servers {
		w.lonelyLooks = 0
	} else if w.lonelyLooks >= 2 {
		w.rejoin(ctx, joiner)
	}
	return len(live) >= expected
}

// rejoin takes no client for blank: serf redials lost members for 72 hours, so it would bridge two clusters.
func (w *watcher) rejoin(ctx context.Context, joiner contact.Joiner) {
	log := w.log
	if w.lonelyLooks > 2 { // it has said why it cannot
		log = hclog.NewNullLogger()
	}
	loop := rejoin.New(joiner, log)
	loop.Remembered, loop.NeverBlank = w.memory.Servers, true
	if loop.Look(ctx); loop.Joins > 0 && w.lonelyLooks > 2 {
		w.log.Info("joined the agent to a peer")
	}
	w.rejoins += loop.Joins
}

func agentDown(err error) diagnosis.Report {
	f := finding.Fail(finding.AgentDown, "", "%v", err)
	if failure, is := errors.AsType[*exit.Error](err); is {
		f.Message, f.Hint = failure.Cause, failure.Fix
	}
	return diagnosis.Report{Report: finding.NewReport(finding.Of("agent", f), finding.Standard{}), At: time.Now()}
}

// logChanges goes by codes and subjects, since a message may hold a figure that changes at each look.
func (w *watcher) logChanges(findings []finding.Finding) {
	now := map[[3]string]finding.Finding{}
	for _, f := range findings {
		key := [3]string{string(f.Code), string(f.Status), f.Subject}
		if f.Code == "" {
			continue
		}
		if _, known := w.logged[key]; !known {
			w.log.Log(map[finding.Status]hclog.Level{finding.StatusWarn: hclog.Warn, finding.StatusFail: hclog.Error}[f.Status], f.Err().Error(), "code", f.Code)
		}
		now[key] = f
	}
	for key, f := range w.logged {
		if _, stays := now[key]; !stays {
			w.log.Info("cleared: "+f.String(), "code", f.Code)
		}
	}
	w.logged = now
}
