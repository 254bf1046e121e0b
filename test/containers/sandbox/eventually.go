//go:build containers

package sandbox

import (
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// Eventually repeats a check until it passes, or fails the test with the check's last error.
func Eventually(t *testing.T, limit time.Duration, check func() error) {
	t.Helper()
	if err := rig.Poll(limit, 500*time.Millisecond, check); err != nil {
		t.Fatalf("after %s: %v", limit, err)
	}
}

// Await repeats a script until it succeeds.
func (s Shell) Await(t *testing.T, limit time.Duration, script string) {
	t.Helper()
	Eventually(t, limit, func() error {
		_, err := s.Try(script)
		return err
	})
}
