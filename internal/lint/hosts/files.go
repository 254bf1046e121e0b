package hosts

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// hostFiles is where a host's files are on this machine. It is a machine.Files for the unit reader.
type hostFiles struct {
	machine.Files
	// root holds the host's /. It is empty if there is no such directory.
	root string
	// dir, if any, holds the host's configDir, wherever root is.
	dir, configDir string
}

// splitAtHostDir cuts a path such as out/web-1/etc/consul.d before one of dirs, such as /etc/.
// root is then where the copy of the host's files is, and inside is the path on the host.
func splitAtHostDir(name string, dirs ...string) (root, inside string, found bool) {
	slashed := "/" + filepath.ToSlash(filepath.Clean(name))
	for _, dir := range dirs {
		i := strings.LastIndex(slashed, dir)
		if i == 0 {
			return ".", slashed, true
		}
		if i > 0 {
			return filepath.Clean(slashed[1:i] + "/"), slashed[i:], true
		}
	}
	return "", "", false
}

// localPath returns where a path of the host is on this machine. A relative path is this machine's already.
func (files hostFiles) localPath(name string) string {
	if rest, inside := strings.CutPrefix(path.Clean(name)+"/", files.configDir+"/"); inside && files.dir != "" {
		return filepath.Join(files.dir, rest)
	}
	if !path.IsAbs(name) {
		return name
	}
	return filepath.Join(files.root, name)
}

func (files hostFiles) ReadDir(name string) ([]fs.DirEntry, error) {
	return files.Files.ReadDir(files.localPath(name))
}
func (files hostFiles) Resolve(name string) (string, error) {
	return files.Files.Resolve(files.localPath(name))
}

// ReadFile reports a file as unknown if it may be on the host, but cannot be read here.
func (files hostFiles) ReadFile(name string, limit int64) ([]byte, error) {
	data, err := files.Files.ReadFile(files.localPath(name), limit)
	mayBeOnHost := errors.Is(err, fs.ErrNotExist) && !files.showsDirOf(name)
	if mayBeOnHost || errors.Is(err, fs.ErrPermission) {
		return nil, &machine.Unknown{Why: "is only on the host"}
	}
	return data, err
}

// showsDirOf reports whether the directory of a host's file is here. Only then is a file
// that is missing here missing on the host too.
func (files hostFiles) showsDirOf(name string) bool {
	if !isDir(filepath.Dir(files.localPath(name))) {
		return false
	}
	isCopy := files.root != string(filepath.Separator)
	return isCopy || !isSystemDir(path.Dir(name))
}

// isSystemDir is true of the directories that every machine has. This machine's say nothing of another host's.
func isSystemDir(dir string) bool {
	return dir == "/etc" || dir == "/etc/default" || dir == "/etc/sysconfig" || dir == "/run"
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// hostDir returns the directory that is named after the host: web-1 for both
// web-1/etc/consul.d and web-1/consul.d.
func (files hostFiles) hostDir() string {
	if files.dir == "" {
		return files.root
	}
	if root, _, found := splitAtHostDir(files.dir, "/etc/"); found {
		return root
	}
	dir := filepath.Clean(files.dir)
	if strings.HasPrefix(filepath.Base(dir), "consul.") {
		return filepath.Dir(dir)
	}
	return dir
}
