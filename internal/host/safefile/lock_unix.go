//go:build unix

package safefile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Lock excludes other consul-init processes until unlock, exec or death, through
// a file of our own at path. It calls waiting if another holds it, and goes on
// without the lock if ctx ends first, or if the file cannot be made or locked.
func (w Writer) Lock(ctx context.Context, path string, waiting func()) (unlock func()) {
	if err := w.MkdirAll(filepath.Dir(path)); err != nil {
		return func() {}
	}
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return func() {}
	}
	_ = w.setModeAndOwner(f, w.fileMode) // a user who cannot open it goes on without the lock

	announceWait := sync.OnceFunc(waiting)
	for ctx.Err() == nil {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		announceWait()
		time.Sleep(5 * time.Millisecond)
	}
	return func() { f.Close() }
}
