package machine

import (
	"io"
	"io/fs"
	"net/netip"
)

// Machine is a host, as far as it is known.
type Machine struct {
	// Files holds what the agent is given: config, keys and certificates.
	Files Files
	// Disk holds what the agent writes: its data directory.
	Disk     Disk
	Network  Network
	Hostname func() (string, error)
	// LookupEnv reads the agent's environment.
	LookupEnv func(name string) (value string, set bool)
	TempDir   string
	// UID is the user that the agent runs as, or -1.
	UID int
}

// Files reads a file system. Symlinks are followed.
type Files interface {
	Stat(path string) (fs.FileInfo, error)
	// ReadFile returns a regular file of at most limit bytes.
	ReadFile(path string, limit int64) ([]byte, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	// Resolve returns the path that a symlink leads to.
	Resolve(path string) (string, error)
	// Same reports whether two paths, which need not exist, name one file.
	Same(a, b string) bool
}

// Disk is Files, and what only a real disk can tell of its use.
type Disk interface {
	Files
	// Writable returns why the agent could not write to path, without writing.
	Writable(path string) error
	// OpenForWriting reports whether some process is known to be writing to path.
	OpenForWriting(path string) bool
	// Open is for a file that is too large to read whole.
	Open(path string) (File, error)
	// Room is the space of the file system at path. It is zero if that is not known.
	Room(path string) Room
	// Locked reports whether a process holds the lock that a database takes on its file.
	Locked(path string) bool
}

// Room is a file system's space, in bytes. Free is what the owner of the directory may use.
type Room struct{ Free, Total uint64 }

// File is an open regular file.
type File interface {
	io.ReaderAt
	io.Closer
}

// Network is a host's interfaces and ports.
type Network interface {
	Interfaces() (Interfaces, error)
	// ExpandTemplate evaluates a go-sockaddr template.
	ExpandTemplate(template string) (string, error)
	// TryListen returns why the agent could not listen on addr.
	TryListen(addr netip.AddrPort, alsoUDP bool) error
}

// Exists reports whether Consul would find something at path.
func Exists(files Files, path string) bool {
	_, err := files.Stat(path)
	return err == nil
}

// Offline returns m as seen from elsewhere: only the files that the agent is
// given are known.
func (m Machine) Offline(source string) Machine {
	unknown := &Unknown{Why: "was not looked at", Source: source}
	return MadeUp(m.Files, nil, unknown)
}

// MadeUp returns a Machine of which only files and environment are known.
func MadeUp(files Files, env map[string]string, unknown *Unknown) Machine {
	return Machine{
		Files:    files,
		Disk:     unknown,
		Network:  unknown,
		UID:      -1,
		TempDir:  "/tmp",
		Hostname: func() (string, error) { return "", unknown },
		LookupEnv: func(name string) (string, bool) {
			value, set := env[name]
			return value, set
		},
	}
}
