package safefile

import (
	"context"
	"errors"
	"io/fs"
)

var errWindows = errors.New("consul-init does not write files on Windows")

// Owner returns -1 twice: Windows has no numeric owners.
func Owner(fs.FileInfo) (uid, gid int) { return -1, -1 }

// Write fails: Windows has neither the atomic rename nor the file modes.
func (Writer) Write(string, []byte) error { return errWindows }

// MkdirAll fails, as Write does.
func (Writer) MkdirAll(string) error { return errWindows }

// RemoveTemps has nothing to remove, since Write leaves nothing.
func RemoveTemps(_, _ string) {}

// Lock has nothing to guard, since Write fails.
func (Writer) Lock(context.Context, string, func()) (unlock func()) { return func() {} }
