//go:build linux

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// go test limits the tests that run at once for each package alone. That would overload the
// machine while all packages run, and leave it idle behind the last. So all share one set of
// slots, each a locked file. Most tests wait rather than compute, so a core has several.
var slots = flag.Int("slots", 4*runtime.NumCPU(), "how many end-to-end tests run at once, over all packages")

// takeSlots waits for count slots, and holds them until the test ends.
func takeSlots(t *testing.T, count int) {
	t.Helper()
	cache, err := os.UserCacheDir()
	Must(t, err)
	dir := filepath.Join(cache, "consul-init-e2e")
	Must(t, os.MkdirAll(dir, 0o755))

	// Only the head of the queue takes slots, so that a test that needs them all gets its turn.
	queue, err := lock(filepath.Join(dir, "queue"), syscall.LOCK_EX)
	Must(t, err)
	defer queue.Close()
	for range count {
		slot, err := waitForSlot(dir)
		Must(t, err)
		t.Cleanup(func() { slot.Close() })
	}

	started := time.Now()
	t.Cleanup(func() { t.Logf("ran for %.1f s, not counting the wait for a slot", time.Since(started).Seconds()) })
}

func waitForSlot(dir string) (*os.File, error) {
	for {
		for i := range *slots {
			slot, err := lock(filepath.Join(dir, fmt.Sprint("slot-", i)), syscall.LOCK_EX|syscall.LOCK_NB)
			if !errors.Is(err, syscall.EWOULDBLOCK) {
				return slot, err
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// lock returns a file that stays locked until it is closed.
func lock(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o644)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
