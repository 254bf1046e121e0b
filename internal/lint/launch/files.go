package launch

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/official"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/lint/workload"
)

// maxHostFile limits what is read through a bind mount.
const maxHostFile = 1 << 20

// Files is a container's file system, and a machine.Files. What is behind a
// bind mount is read only when it is asked for.
type Files struct {
	memory machine.Memory
	// dir is the working directory.
	dir    string
	mounts map[string]workload.Mount
	// texts holds the files whose content is known, with their places in the input.
	texts map[string]workload.Text
	// writable holds the known paths that a program in the container could change.
	writable map[string]bool
	// loaded holds the paths that need not be read through a bind mount again.
	loaded map[string]bool
}

func newFiles(c *workload.Container, kind image) *Files {
	f := &Files{
		dir:      cmp.Or(c.WorkingDir, "/"),
		mounts:   map[string]workload.Mount{},
		texts:    map[string]workload.Text{},
		writable: map[string]bool{},
		loaded:   map[string]bool{},
	}
	for _, mount := range c.Mounts {
		mount.Path = f.abs(mount.Path)
		f.mounts[mount.Path] = mount
	}

	f.markUnknown("/", "may be in the image")
	if kind == stockImage {
		if c.MakesVolumes {
			f.addDataVolume()
		}
		for _, dir := range []string{"/consul", official.DefaultConfigDir, official.DefaultDataDir} {
			f.addImageDir(dir)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.mounts)) {
		if parent := path.Dir(name); kind == stockImage && strings.Contains(parent, "consul") {
			f.addImageDir(parent)
		}
		f.mount(f.mounts[name])
	}
	return f
}

// addDataVolume adds the VOLUME that the stock image declares for its data directory.
// It hides that part of a volume which is mounted further up.
func (f *Files) addDataVolume() {
	outer, found := f.MountOf(official.DefaultDataDir)
	if !found || outer.Path == official.DefaultDataDir || outer.Storage == "" {
		return
	}
	f.mounts[official.DefaultDataDir] = workload.Mount{
		Path:      official.DefaultDataDir,
		At:        outer.At,
		Ephemeral: "an anonymous volume that the image declares",
	}
}

// addImageDir adds a directory that is empty in the image, unless a mount covers it.
func (f *Files) addImageDir(dir string) {
	if _, mounted := f.MountOf(dir); !mounted {
		f.memory.AddDir(dir)
		f.writable[dir] = true
	}
}

func (f *Files) mount(m workload.Mount) {
	_, isFile := m.Files["."]
	switch {
	case m.Host != "":
		f.load(m.Path)
	case m.Unknown != "":
		f.markUnknown(m.Path, m.Unknown)
	case !isFile:
		f.memory.AddDir(m.Path)
	}
	if !m.ReadOnly && m.Unknown == "" {
		f.writable[m.Path] = true
	}
	for name, text := range m.Files {
		name = path.Join(m.Path, name)
		if inner, _ := f.MountOf(name); inner.Path == m.Path {
			f.put(name, text)
		}
	}
}

func (f *Files) abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join("/", f.dir, name)
}

// MountOf returns the innermost mount that holds name.
func (f *Files) MountOf(name string) (workload.Mount, bool) {
	for name = f.abs(name); ; name = path.Dir(name) {
		if mount, found := f.mounts[name]; found || name == "/" {
			return mount, found
		}
	}
}

// Text returns a file whose content is known.
func (f *Files) Text(name string) (workload.Text, bool) {
	f.load(name)
	text, known := f.texts[f.abs(name)]
	return text, known
}

func (f *Files) put(name string, text workload.Text) {
	name = f.abs(name)
	f.loaded[name] = true
	if text.StartsUnknown() {
		f.markUnknown(name, "is not in the input")
		return
	}
	f.texts[name] = text
	f.memory.Add(name, text.Value)
}

// write is put for a file that the container itself makes.
func (f *Files) write(name string, text workload.Text) {
	f.put(name, text)
	f.writable[f.abs(name)] = true
}

// mkdir makes a directory, unless it is somewhere unknown and so may exist already.
func (f *Files) mkdir(name string) {
	if _, err := f.Stat(name); errors.Is(err, fs.ErrNotExist) {
		f.memory.AddDir(f.abs(name))
		f.writable[f.abs(name)] = true
	}
}

// markUnknown makes a path, and all under it, unknown.
func (f *Files) markUnknown(name, why string) {
	name = f.abs(name)
	delete(f.texts, name)
	f.loaded[name] = true
	f.memory.AddUnknown(name, &machine.Unknown{Why: why})
}

// markWritableUnknown makes all that can be written unknown, after a program whose effect is not known.
func (f *Files) markWritableUnknown() {
	for name := range f.writable {
		f.markUnknown(name, changedByScript)
	}
	clear(f.writable)
}

const changedByScript = "may be changed by the container's script"

// hostPath returns where name is on this machine, if a bind mount leads there.
func (f *Files) hostPath(name string) (string, workload.Mount) {
	mount, _ := f.MountOf(name)
	if mount.Host == "" {
		return "", mount
	}
	return filepath.Join(mount.Host, filepath.FromSlash(strings.TrimPrefix(f.abs(name), mount.Path))), mount
}

// load reads a path through its bind mount, if it has one and has not been read.
func (f *Files) load(name string) {
	name = f.abs(name)
	host, mount := f.hostPath(name)
	if host == "" || f.loaded[name] {
		return
	}
	f.loaded[name] = true

	if info, err := os.Stat(host); err == nil && info.IsDir() {
		f.memory.AddDir(name)
		return
	}
	data, err := safefile.Read(host, maxHostFile)
	if err != nil {
		// It is unknown and not missing, since keys and certificates are seldom checked in beside the Compose file.
		f.markUnknown(name, "cannot be read in "+mount.Host)
		return
	}
	f.put(name, workload.Text{Value: string(data), At: workload.Place{File: host, Line: 1}, Verbatim: true})
	if !mount.ReadOnly && name != mount.Path {
		f.writable[name] = true
	}
}

// Stat implements machine.Files.
func (f *Files) Stat(name string) (fs.FileInfo, error) {
	f.load(name)
	info, err := f.memory.Stat(f.abs(name))
	if mount, _ := f.MountOf(name); mount.Helper != "" && errors.Is(err, fs.ErrNotExist) {
		return nil, &machine.Unknown{Why: "may be written by another container"}
	}
	return info, err
}

// ReadFile implements machine.Files.
func (f *Files) ReadFile(name string, limit int64) ([]byte, error) {
	if _, err := f.Stat(name); err != nil {
		return nil, err
	}
	return f.memory.ReadFile(f.abs(name), limit)
}

// ReadDir implements machine.Files.
func (f *Files) ReadDir(name string) ([]fs.DirEntry, error) {
	f.load(name)
	if host, _ := f.hostPath(name); host != "" {
		entries, _ := os.ReadDir(host)
		for _, entry := range entries {
			if ext := path.Ext(entry.Name()); ext == ".json" || ext == ".hcl" {
				f.load(path.Join(name, entry.Name()))
			}
		}
	}
	return f.memory.ReadDir(f.abs(name))
}

// Resolve implements machine.Files.
func (f *Files) Resolve(name string) (string, error) { return name, nil }

// Same implements machine.Files.
func (f *Files) Same(a, b string) bool { return a != "" && b != "" && f.abs(a) == f.abs(b) }
