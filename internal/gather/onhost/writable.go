package onhost

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/nodeid"
)

// firstBlocked returns the first thing in the data directory that Consul needs in order to start, and cannot use.
func firstBlocked(disk machine.Disk, c *agentconfig.Config) *agent.Blocked {
	for _, path := range pathsWrittenAtStart(disk, c) {
		if blocked := blockedAt(disk, path); blocked != nil {
			return blocked
		}
	}
	for _, dir := range datadir.Definitions(c.DataDir.V) {
		if blocked := unreadableIn(disk, dir); blocked != nil {
			return blocked
		}
	}
	return nil
}

func pathsWrittenAtStart(disk machine.Disk, c *agentconfig.Config) []string {
	dir := c.DataDir.V
	paths := []string{datadir.SerfSnapshot(dir)}
	if c.Server.V {
		paths = append(paths, raftlog.DB(dir), raftlog.SnapshotDir(dir))
		if c.SerfWANPort.V > 0 {
			paths = append(paths, datadir.WANSnapshot(dir))
		}
		if wal := filepath.Dir(raftlog.WALMeta(dir)); machine.Exists(disk, wal) {
			paths = append(paths, wal, raftlog.WALMeta(dir))
		}
	}
	if c.NodeID.V == "" && !machine.Exists(disk, nodeid.Path(dir)) {
		paths = append(paths, dir)
	}
	return paths
}

// unreadableIn tries only the first files of dir, since its files mostly have one owner.
func unreadableIn(disk machine.Disk, dir string) *agent.Blocked {
	const mostTried = 20
	closed := func(path string, err error) *agent.Blocked {
		if !errors.Is(err, fs.ErrPermission) {
			return nil
		}
		info, _ := disk.Stat(path)
		return &agent.Blocked{Path: path, Info: info, Err: err}
	}
	entries, err := disk.ReadDir(dir)
	if len(entries) == 0 {
		return closed(dir, err)
	}
	for _, entry := range entries[:min(len(entries), mostTried)] {
		path := filepath.Join(dir, entry.Name())
		_, err := disk.ReadFile(path, maxSmallFile)
		if blocked := closed(path, err); blocked != nil {
			return blocked
		}
	}
	return nil
}

// blockedAt returns what is in the way of writing path: itself, or a parent
// that is read-only, closed to us, or no directory.
func blockedAt(disk machine.Disk, path string) *agent.Blocked {
	// Go up to the nearest thing that exists. Of the reasons met on the way, only "does not exist" is harmless.
	var cause error
	info, err := disk.Stat(path)
	for err != nil {
		if filepath.Dir(path) == path {
			return &agent.Blocked{Path: path, Info: info, Err: cmp.Or(cause, err)}
		}
		if !errors.Is(err, fs.ErrNotExist) {
			cause = err
		}
		path = filepath.Dir(path)
		info, err = disk.Stat(path)
	}
	if cause == nil {
		cause = disk.Writable(path)
	}
	if cause == nil {
		return nil
	}
	return &agent.Blocked{Path: path, Info: info, Err: cause}
}

// findUnwritable returns the log file, PID file and sockets that Consul could not create.
func findUnwritable(disk machine.Disk, c *agentconfig.Config) []agent.UnwritableFile {
	var files []agent.UnwritableFile
	try := func(key string, path agentconfig.Value[string]) {
		if path.V == "" || path.Unknown {
			return
		}
		blocked := blockedAt(disk, path.V)
		// Consul makes no directory but its data directory.
		dir := filepath.Dir(path.V)
		_, err := disk.Stat(dir)
		if errors.Is(err, fs.ErrNotExist) && !isOrHolds(disk, dir, c.DataDir.V) {
			blocked = &agent.Blocked{Path: dir, Err: fs.ErrNotExist}
		}
		if blocked != nil && machine.AsUnknown(blocked.Err) == nil {
			files = append(files, agent.UnwritableFile{Key: key, Source: path.Source, Blocked: *blocked})
		}
	}
	try("log_file", c.LogFile)
	try("pid_file", c.PIDFile)
	for _, service := range []agentconfig.Service{c.HTTP, c.HTTPS, c.GRPC} {
		for _, socket := range service.Sockets() {
			// Consul replaces an old socket, so what counts is whether it can make a new file there.
			try("a Unix socket", agentconfig.Value[string]{
				V:       socket + ".new",
				Source:  service.Address.Source,
				Unknown: service.Address.Unknown,
			})
		}
	}
	return files
}

// isOrHolds reports whether dir is dataDir or one of its parents.
func isOrHolds(disk machine.Disk, dir, dataDir string) bool {
	for !disk.Same(dir, dataDir) {
		parent := filepath.Dir(dataDir)
		if parent == dataDir {
			return false
		}
		dataDir = parent
	}
	return true
}

// bareError drops the path from an error, for a message that names the file itself.
func bareError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
