package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ErrNotRegular is the error for a FIFO, socket or device, whose read could
// block for ever or use up what Consul was meant to read.
var ErrNotRegular = errors.New("is a pipe, socket or device, not a regular file")

// ErrTooLarge is the error for a file past the caller's limit.
var ErrTooLarge = errors.New("is larger than the limit")

// Read returns a regular file of at most limit bytes. Its errors name the path.
func Read(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	switch {
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory", path)
	case isNullDevice(info):
		return nil, nil
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s %w", path, ErrNotRegular)
	case info.Size() > limit:
		return nil, TooLarge(path, limit)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// Files in /proc report no size, and any file can grow.
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return nil, TooLarge(path, limit)
	}
	return data, err
}

// TooLarge returns ErrTooLarge for one file.
func TooLarge(path string, limit int64) error {
	return fmt.Errorf("%s %w of %s", path, ErrTooLarge, Size(limit))
}

// Size formats a limit.
func Size(n int64) string {
	if n >= 1<<20 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d KiB", n>>10)
}

func isNullDevice(info fs.FileInfo) bool {
	if info.Mode()&fs.ModeCharDevice == 0 {
		return false
	}
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(info, null)
}
