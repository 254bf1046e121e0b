package lifecycle

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const askDoctorForFix = "Run `consul-init doctor` beside the agent for the fix."

// findCause names a fault of the cluster that may be what a wait is held up by, or returns "" if it cannot tell.
func findCause(ctx context.Context) string {
	local, err := observe.Find(nil, nil)
	if err != nil {
		return ""
	}
	cluster, err := observe.Beside(ctx, local)
	if err != nil {
		return ""
	}

	for _, f := range diagnosis.Judge(cluster) {
		isSymptom := f.Code == finding.NoLeader || f.Code == finding.NoFaultTolerance
		if f.Status == finding.StatusFail && !isSymptom {
			return f.Message
		}
	}
	return ""
}

// causeWatch looks in the background for the cause of a wait, and logs each new cause.
type causeWatch struct {
	stop  context.CancelFunc
	cause atomic.Pointer[string]
}

func watchCauses(ctx context.Context, find func(context.Context) string, log hclog.Logger) *causeWatch {
	ctx, cancel := context.WithCancel(ctx)
	w := &causeWatch{stop: cancel}
	w.cause.Store(new(string))
	go w.run(ctx, find, log)
	return w
}

// last returns the cause that the last look found, or "".
func (w *causeWatch) last() string { return *w.cause.Load() }

func (w *causeWatch) run(ctx context.Context, find func(context.Context) string, log hclog.Logger) {
	// An election needs no explaining, so the first look comes after one could have ended.
	// A look asks every server, so the pauses grow long.
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(3*time.Second),
		backoff.WithMultiplier(2),
		backoff.WithMaxInterval(time.Minute),
		backoff.WithMaxElapsedTime(0),
	)
	for process.Sleep(ctx, pauses.NextBackOff()) {
		cause := find(ctx)
		if ctx.Err() != nil {
			return
		}
		previous := *w.cause.Swap(&cause)
		if cause != "" && cause != previous {
			log.Warn("the cluster has a fault: " + cause + ". " + askDoctorForFix)
		}
	}
}
