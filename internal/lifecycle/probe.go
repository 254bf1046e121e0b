package lifecycle

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/exit"
)

// Probe is one readiness check.
type Probe struct {
	Timeout, Grace time.Duration
	// StateFile's modification time is when a leader was last seen. So the grace
	// is judged by time, however many calls there are.
	StateFile string
}

// Probe returns nil if the agent knows a leader, or knew one less than Grace ago.
func (a *Agent) Probe(ctx context.Context, p Probe, log hclog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	if p.StateFile == "" {
		sum := sha256.Sum256([]byte(a.address))
		p.StateFile = filepath.Join(os.TempDir(), fmt.Sprintf("consul-init-probe-%d-%x", os.Getuid(), sum[:4]))
	}
	_, why := a.leader(ctx)
	switch {
	case why == nil && p.Grace > 0:
		if err := touch(p.StateFile); err != nil {
			log.Warn("--grace has no effect: " + err.Error() + ". Give --state-file a writable path.")
		}
	case why == nil:
	case p.seenWithinGrace():
		log.Warn("ready within the grace period, although " + why.Cause)
	default:
		why.Code = exit.NotReady
		return why
	}
	return nil
}

func (p Probe) seenWithinGrace() bool {
	info, err := os.Stat(p.StateFile)
	if err != nil {
		return false
	}
	// A time in the future, after the clock was set back, forgives nothing.
	age := time.Since(info.ModTime())
	return age >= 0 && age < p.Grace
}

// touch never writes to a file that exists, which in a shared /tmp may be anyone's.
func touch(path string) error {
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		f.Close()
	} else if !os.IsExist(err) {
		return err
	}
	return os.Chtimes(path, time.Now(), time.Now())
}
