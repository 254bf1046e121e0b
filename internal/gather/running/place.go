package running

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// place is where an agent's paths start. Its zero value is this process's own.
type place struct {
	// dir is the working directory, as the agent sees it.
	dir string
	// root leads to its files, if it is in another container.
	root string
}

// place finds where the process's paths start. What this user may not see of it stays empty.
func (p Process) place() place {
	var at place
	at.dir, _ = os.Readlink(p.path("cwd"))

	ourMounts, _ := os.Readlink("/proc/self/ns/mnt")
	theirMounts, err := os.Readlink(p.path("ns/mnt"))
	if err == nil && theirMounts != ourMounts {
		at.root = p.path("root")
	}
	return at
}

// Absolute returns a path of the agent's settings as a shell beside it needs it.
func (at place) Absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	dir := at.dir
	if dir == "" {
		dir, _ = os.Getwd()
	}
	return filepath.Join(dir, path)
}

// Path returns a path of the agent's settings as this process needs it.
func (at place) Path(path string) string {
	if path == "" {
		return ""
	}
	return at.root + at.Absolute(path)
}

// placedDisk takes paths as the agent's settings give them, and reads the files that the agent would.
type placedDisk struct {
	machine.Disk
	at place
}

func (d placedDisk) Stat(path string) (fs.FileInfo, error) { return d.Disk.Stat(d.at.Path(path)) }
func (d placedDisk) Same(a, b string) bool                 { return d.Disk.Same(d.at.Path(a), d.at.Path(b)) }
func (d placedDisk) Room(path string) machine.Room         { return d.Disk.Room(d.at.Path(path)) }

func (d placedDisk) Resolve(path string) (string, error) {
	if d.at.root != "" {
		// /proc/PID/root is a link to "/". Resolving it would lead to this container's files, and not the agent's.
		return path, nil
	}
	return d.Disk.Resolve(d.at.Path(path))
}

func (d placedDisk) ReadDir(path string) ([]fs.DirEntry, error) {
	return d.Disk.ReadDir(d.at.Path(path))
}

func (d placedDisk) ReadFile(path string, limit int64) ([]byte, error) {
	return d.Disk.ReadFile(d.at.Path(path), limit)
}
