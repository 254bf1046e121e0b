//go:build containers

package sandbox

import (
	"testing"
	"time"
)

// Eventually repeats a check until it passes, or fails the test with the check's last error.
func Eventually(t *testing.T, limit time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", limit, err)
		}
		time.Sleep(500 * time.Millisecond)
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
