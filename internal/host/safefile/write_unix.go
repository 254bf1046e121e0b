//go:build unix

package safefile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

// Owner returns the user and group that own a file, or -1 twice.
func Owner(info fs.FileInfo) (uid, gid int) {
	if stat, known := info.Sys().(*syscall.Stat_t); known {
		return int(stat.Uid), int(stat.Gid)
	}
	return -1, -1
}

// Write replaces path atomically and durably, creating its directory. Hold
// Lock wherever two processes may write: Write removes earlier temp files.
func (w Writer) Write(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := w.MkdirAll(dir); err != nil {
		return err
	}
	RemoveTemps(dir, filepath.Base(path))
	// An unchanged file needs no space, so a restart survives a full disk.
	if w.alreadyHolds(path, data) {
		return nil
	}

	temp, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer temp.Cleanup() //nolint:errcheck // the next Write removes what is left
	if _, err := temp.Write(data); err != nil {
		return err
	}
	if err := w.setModeAndOwner(temp.File, w.fileMode); err != nil {
		return err
	}
	if err := temp.CloseAtomicallyReplace(); err != nil {
		return err
	}
	syncDir(dir)
	return nil
}

// MkdirAll creates dir and its parents for the Writer's owner.
func (w Writer) MkdirAll(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !w.isHalfMade(dir, info) {
		return nil
	}
	if os.IsNotExist(err) {
		err = w.mkdirWithParents(dir)
	}
	if err != nil && !os.IsExist(err) { // another process may have made it meanwhile
		return err
	}

	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return w.setModeAndOwner(f, w.dirMode)
}

func (w Writer) mkdirWithParents(dir string) error {
	if err := w.MkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	return os.Mkdir(dir, 0o700)
}

// isHalfMade recognises OwnDir as root leaves it when it is killed between mkdir and setting the mode and owner.
func (w Writer) isHalfMade(dir string, info fs.FileInfo) bool {
	uid, _ := Owner(info)
	return filepath.Base(dir) == OwnDir && w.uid >= 0 && uid == 0 && info.Mode().Perm() == 0o700
}

func (w Writer) setModeAndOwner(f *os.File, mode fs.FileMode) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// Some network file systems fix modes at mount time and refuse a chmod. Consul
	// runs there all the same.
	_ = f.Chmod(mode | info.Mode()&fs.ModeSetgid)
	if w.hasRightOwner(info) {
		return nil
	}
	if err := f.Chown(w.uid, w.gid); err != nil && !w.ownerIsOptional {
		return err
	}
	return nil
}

// hasRightOwner reports whether the file needs no chown.
func (w Writer) hasRightOwner(info fs.FileInfo) bool {
	if w.uid < 0 {
		return true
	}
	uid, gid := Owner(info)
	return uid == w.uid && gid == w.gid
}

// alreadyHolds reports whether path is what Write would make it: in content, mode and owner.
func (w Writer) alreadyHolds(path string, data []byte) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode() != w.fileMode || !w.hasRightOwner(info) || info.Size() != int64(len(data)) {
		return false
	}
	held, err := Read(path, info.Size())
	return err == nil && bytes.Equal(held, data)
}

// RemoveTemps removes what killed writers left of the files in dir whose names
// start with prefix. renameio calls them a dot, the name and a random number.
func RemoveTemps(dir, prefix string) {
	const fewestDigits = 10
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		trailingDigits := len(name) - len(strings.TrimRight(name, "0123456789"))
		if strings.HasPrefix(name, "."+prefix) && trailingDigits >= fewestDigits {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
}

// syncDir is best effort: some file systems cannot sync a directory.
func syncDir(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		f.Close()
	}
}
