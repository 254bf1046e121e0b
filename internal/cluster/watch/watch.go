package watch

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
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
	log      hclog.Logger
	faults   faultLog
	rejoiner rejoiner
	earlier  earlierLooks
	// metrics are those of the last look. The HTTP server reads them meanwhile.
	metrics atomic.Pointer[[]byte]
}

func newWatcher(opts Options, log hclog.Logger) *watcher {
	w := &watcher{
		Options:  opts,
		log:      log,
		faults:   faultLog{log: log},
		rejoiner: rejoiner{log: log, join: joinOwnCluster},
	}
	w.metrics.Store(new([]byte))
	return w
}

// Run returns when ctx ends, or at once for a fault in opts.
func Run(ctx context.Context, opts Options, log hclog.Logger) error {
	// Any other error may pass, since the agent may have yet to start.
	if _, err := observe.Find(opts.Command, opts.Peers); isUsage(err) {
		return err
	}

	w := newWatcher(opts, log)
	if opts.Listen != "" {
		listener, err := listen(opts.Listen)
		if err != nil {
			return err
		}
		server := w.serveMetrics(listener)
		defer server.Close()
	}

	log.Info("watching", "interval", opts.Interval, "rejoin", opts.Rejoin)
	w.repeat(ctx, w.look)
	return nil
}

func isUsage(err error) bool {
	failure, ok := errors.AsType[*exit.Error](err)
	return ok && failure.Code == exit.Usage
}

// repeat looks, publishes the report and pauses, until ctx ends.
func (w *watcher) repeat(ctx context.Context, look func(context.Context) diagnosis.Report) {
	for {
		report := look(ctx)
		if ctx.Err() != nil {
			return // a look that was cut short reports faults that are not there
		}
		w.faults.logChanges(report.Findings)
		w.metrics.Store(new(Metrics(report, &w.rejoiner.joins)))
		// Go would keep what a look has used, and this process sits beside every agent.
		debug.FreeOSMemory()

		if !process.Sleep(ctx, withJitter(w.Interval)) {
			return
		}
	}
}

// withJitter varies interval by a tenth either way, so that watchers which start together do not ask together.
func withJitter(interval time.Duration) time.Duration {
	return interval*9/10 + rand.N(interval/5+1)
}
