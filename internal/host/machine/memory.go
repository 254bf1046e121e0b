package machine

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"strings"
	"testing/fstest"

	"github.com/consul-init/consul-init/internal/host/safefile"
)

// Memory is a made-up Disk. Its zero value is empty, and relative paths start at its root.
type Memory struct {
	files   fstest.MapFS
	unknown map[string]*Unknown
}

// mapKey returns a path as fstest.MapFS names it: clean, with no leading slash, and "." for the root.
func mapKey(name string) string {
	key := strings.TrimPrefix(path.Clean("/"+name), "/")
	if key == "" {
		return "."
	}
	return key
}

func (m *Memory) put(name string, file *fstest.MapFile) *Memory {
	if m.files == nil {
		m.files = fstest.MapFS{}
	}
	m.files[mapKey(name)] = file
	return m
}

// Add adds a file, and its directories.
func (m *Memory) Add(name, content string) *Memory {
	return m.put(name, &fstest.MapFile{Data: []byte(content), Mode: 0o644})
}

// AddDir adds a directory.
func (m *Memory) AddDir(name string) *Memory {
	return m.put(name, &fstest.MapFile{Mode: fs.ModeDir | 0o755})
}

// AddUnknown marks a file or a whole directory as unknown. What is added below
// it is still known, and the innermost mark or AddDir wins.
func (m *Memory) AddUnknown(name string, why *Unknown) *Memory {
	if m.unknown == nil {
		m.unknown = map[string]*Unknown{}
	}
	m.unknown[mapKey(name)] = why
	return m
}

// unknownAt returns why name is unknown, or nil. It walks up to the first path that was marked or added.
func (m *Memory) unknownAt(name string) error {
	for name = mapKey(name); ; name = path.Dir(name) {
		if why := m.unknown[name]; why != nil {
			return why
		}
		if m.files[name] != nil || name == "." {
			return nil
		}
	}
}

// Stat implements Files.
func (m *Memory) Stat(name string) (fs.FileInfo, error) {
	if err := m.unknownAt(name); err != nil {
		return nil, err
	}
	return m.files.Stat(mapKey(name))
}

// ReadFile implements Files.
func (m *Memory) ReadFile(name string, limit int64) ([]byte, error) {
	info, err := m.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory", name)
	case info.Size() > limit:
		return nil, safefile.TooLarge(name, limit)
	}
	return m.files.ReadFile(mapKey(name))
}

// ReadDir implements Files. With the entries that it knows, it returns the
// reason if there may be others.
func (m *Memory) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := m.files.ReadDir(mapKey(name))
	for marked, why := range m.unknown {
		if marked != "." && path.Dir(marked) == mapKey(name) {
			err = why
		}
	}
	if unknown := m.unknownAt(name); unknown != nil {
		err = unknown
	}
	return entries, err
}

// Resolve implements Files. Memory has no symlinks.
func (m *Memory) Resolve(name string) (string, error) { return name, nil }

// Same implements Files.
func (m *Memory) Same(a, b string) bool { return a != "" && b != "" && mapKey(a) == mapKey(b) }

// Writable implements Disk.
func (m *Memory) Writable(name string) error { return m.unknownAt(name) }

// OpenForWriting implements Disk.
func (m *Memory) OpenForWriting(string) bool { return false }

// Open implements Disk.
func (m *Memory) Open(name string) (File, error) {
	data, err := m.ReadFile(name, math.MaxInt64)
	return memoryFile{bytes.NewReader(data)}, err
}

type memoryFile struct{ io.ReaderAt }

func (memoryFile) Close() error { return nil }

// Locked implements Disk.
func (m *Memory) Locked(string) bool { return false }

// Room implements Disk.
func (m *Memory) Room(string) Room { return Room{} }
