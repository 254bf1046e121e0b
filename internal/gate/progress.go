package gate

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/systemd"
)

// progressLog logs each change at the gate, and every few seconds what is missing.
type progressLog struct {
	log  hclog.Logger
	need int

	status   string
	streak   int
	loggedAt time.Time
	summary  atomic.Pointer[string]
}

// newProgress also keeps systemd informed until ctx ends, however long a round takes.
func newProgress(ctx context.Context, log hclog.Logger, need int) *progressLog {
	p := &progressLog{log: log, need: need}
	p.summary.Store(new("waiting for peers"))
	go func() {
		for tell := true; tell; tell = sleep(ctx, time.Second) {
			systemd.Waiting(*p.summary.Load())
		}
	}()
	return p
}

type warningsOnly struct{ hclog.Logger }

func (warningsOnly) Info(string, ...any) {}

func (p *progressLog) observe(round dnswait.Round, streak int) {
	const reminder = 5 * time.Second
	status, lost := round.String(), p.streak
	p.streak = streak
	if status == p.status && (streak > 0) == (lost > 0) && time.Since(p.loggedAt) < reminder {
		return
	}
	p.status, p.loggedAt = status, time.Now()
	p.summary.Store(new(fmt.Sprintf("waiting for peers: %d of %d found (%s)", len(round.Others), p.need, status)))
	facts := []any{"found", len(round.Others), "need", p.need, "status", status}
	switch {
	case streak > 0:
		p.log.Info("peers resolve", append(facts, "streak", streak)...)
	case lost > 0:
		p.log.Info("streak broken", append(facts, "after", lost)...)
	default:
		p.log.Info("peers missing", facts...)
	}
}
