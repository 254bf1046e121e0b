package safefile

import (
	"io/fs"
	"os"
	"path/filepath"
)

// groupWrite is the mode bit that lets a file's group write to it.
const groupWrite fs.FileMode = 0o020

// Writer writes files that the owner of one directory can read, and others cannot.
type Writer struct {
	// uid and gid are -1 where they stay as the system sets them.
	uid, gid          int
	fileMode, dirMode fs.FileMode
	ownerIsOptional   bool
}

// For returns the Writer for files that belong with dir, which need not exist.
// Root hands files to dir's owner, or to its group if root owns it, as on an
// fsGroup volume. Other users never chown.
func For(dir string) Writer {
	w := Writer{uid: -1, gid: -1, fileMode: 0o600, dirMode: 0o700}
	if os.Geteuid() != 0 {
		return w
	}
	_, info, err := NearestExisting(dir)
	if err != nil {
		return w
	}
	w.uid, w.gid = Owner(info)
	if w.uid == 0 {
		w.fileMode = 0o640
		w.dirMode = 0o750 | (info.Mode() & groupWrite)
	}
	return w
}

// ForSameUser is for files that the writing user reads next. Then a chown that
// fails, as it does for root without capabilities, does no harm.
func (w Writer) ForSameUser() Writer {
	w.ownerIsOptional = true
	return w
}

// ForUpdates is for files that the agent rewrites in place. Where it reads them
// as a member of the group, it must be able to write as one too.
func (w Writer) ForUpdates() Writer {
	w.fileMode |= w.dirMode & groupWrite
	return w
}

// Public returns a Writer for files that hold no secret.
func Public(mode fs.FileMode) Writer {
	return Writer{uid: -1, gid: -1, fileMode: mode, dirMode: 0o755}
}

// NearestExisting returns path, or the closest of its parents that exists.
func NearestExisting(path string) (string, fs.FileInfo, error) {
	for {
		info, err := os.Stat(path)
		if !os.IsNotExist(err) || filepath.Dir(path) == path {
			return path, info, err
		}
		path = filepath.Dir(path)
	}
}

// OwnDir is consul-init's own directory inside a data directory.
const OwnDir = "consul-init"
