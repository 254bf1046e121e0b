package watch

import (
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// faultLog logs each fault once when it comes, and once when it clears.
type faultLog struct {
	log hclog.Logger
	// last are the faults of the last look.
	last map[faultKey]finding.Finding
}

// faultKey tells faults apart. It leaves the message out, which may hold a figure that changes at each look.
type faultKey struct {
	code    finding.Code
	status  finding.Status
	subject string
}

func (l *faultLog) logChanges(findings []finding.Finding) {
	current := map[faultKey]finding.Finding{}
	for _, f := range findings {
		if f.Code == "" { // only faults have a code
			continue
		}
		key := faultKey{code: f.Code, status: f.Status, subject: f.Subject}
		if _, known := l.last[key]; !known {
			l.log.Log(levelOf(f.Status), f.Err().Error(), "code", f.Code)
		}
		current[key] = f
	}

	for key, f := range l.last {
		if _, stays := current[key]; !stays {
			l.log.Info("cleared: "+f.String(), "code", f.Code)
		}
	}
	l.last = current
}

func levelOf(status finding.Status) hclog.Level {
	switch status {
	case finding.StatusWarn:
		return hclog.Warn
	case finding.StatusFail:
		return hclog.Error
	}
	return hclog.NoLevel
}
