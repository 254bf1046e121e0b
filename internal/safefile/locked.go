package safefile

import (
	"context"
	"path/filepath"
)

// WriteLocked is Write under the Lock of the file's directory.
func (w Writer) WriteLocked(ctx context.Context, path string, data []byte) error {
	if err := w.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	unlock, err := Lock(ctx, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer unlock()
	return w.Write(path, data)
}
