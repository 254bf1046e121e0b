package bootstrap

import (
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
)

// progressLog logs each change at the gate, and every few seconds what is missing.
type progressLog struct {
	log  hclog.Logger
	need int

	status   string
	streak   int
	loggedAt time.Time
}

func (p *progressLog) observe(round dnswait.Round, streak int) {
	const reminder = 5 * time.Second
	status, lost := round.String(), p.streak
	p.streak = streak
	if status == p.status && (streak > 0) == (lost > 0) && time.Since(p.loggedAt) < reminder {
		return
	}
	p.status, p.loggedAt = status, time.Now()
	log := p.log.With("found", len(round.Others), "need", p.need, "status", status)
	switch {
	case streak > 0:
		log.Info("peers resolve", "streak", streak)
	case lost > 0:
		log.Info("streak broken", "after", lost)
	default:
		log.Info("peers missing")
	}
}
