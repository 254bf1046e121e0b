package agentconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Limits on config files. A ConfigMap holds at most 1 MiB.
const (
	maxFileSize  = 8 << 20
	maxTotalSize = 64 << 20
	maxFiles     = 10000
)

const pastLimit = "Make the config smaller, or pass --skip config to start with what could be read."

// fileFinder lists the files that Consul will read, in its order.
type fileFinder struct {
	from   machine.Files
	config *Config
	// format overrides every file's extension.
	format string
	files  []configFile
}

type configFile struct {
	path, format, flag string
}

func (f *fileFinder) add(flag Flag) {
	source := "-" + flag.Name
	info, err := f.from.Stat(flag.Value)
	switch {
	case machine.AsUnknown(err) != nil && f.addKnownPart(flag.Value, source):
	case machine.HasPlaceholder(flag.Value), f.isStream(flag.Value):
		f.leaveUnread(flag.Value, source)
	case err != nil:
		f.unreadable(flag.Value, err, source)
	case info.IsDir():
		f.addDir(flag.Value, source)
	case !f.addFile(flag.Value, flag.Value, source):
		f.config.Ignored = append(f.config.Ignored, Value[string]{V: flag.Value, Source: source})
	}
}

// isStream is true where our reading would use up what Consul is meant to read.
func (f *fileFinder) isStream(path string) bool {
	info, err := f.from.Stat(path)
	return err == nil && !info.IsDir() && (info.Mode()&fs.ModeNamedPipe != 0 || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/"))
}

func (f *fileFinder) leaveUnread(path, source string) {
	f.config.Unread = append(f.config.Unread, Value[string]{V: path, Source: source})
}

// addKnownPart adds a directory of which only some files are known.
func (f *fileFinder) addKnownPart(dir, source string) bool {
	entries, _ := f.from.ReadDir(dir)
	if len(entries) > 0 {
		f.addDir(dir, source)
	}
	return len(entries) > 0
}

func (f *fileFinder) addDir(dir, source string) {
	f.config.ConfigDirs = append(f.config.ConfigDirs, dir)
	entries, err := f.from.ReadDir(dir)
	if err != nil {
		f.unreadable(dir, err, source)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		target, isDir := path, entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			var info fs.FileInfo
			if target, err = f.from.Resolve(path); err == nil {
				info, err = f.from.Stat(target)
			}
			if err != nil {
				f.problem(path+" is a symlink that leads nowhere", "Remove it, or restore its target.", source)
				continue
			}
			isDir = info.IsDir()
		}
		if !isDir {
			f.addFile(path, target, source)
		}
	}
}

// addFile takes the format from target: in a directory, Consul goes by where a
// symlink leads. It returns false for a file that Consul skips.
func (f *fileFinder) addFile(path, target, source string) bool {
	format := f.format
	if extension := filepath.Ext(target); format == "" && (extension == ".json" || extension == ".hcl") {
		format = strings.TrimPrefix(extension, ".")
	}
	if format != "" {
		f.files = append(f.files, configFile{path, format, source})
	}
	return format != ""
}

// read yields one file at a time, so that only one is in memory.
func (f *fileFinder) read(yield func(document) bool) {
	if len(f.files) > maxFiles {
		f.problem(fmt.Sprintf("%d config files are more than the limit of %d", len(f.files), maxFiles), pastLimit, f.files[maxFiles].flag)
		return
	}
	var total int64
	for _, file := range f.files {
		if info, err := f.from.Stat(file.path); err == nil && info.Size() <= maxFileSize {
			total += info.Size()
		}
		if total > maxTotalSize {
			f.problem("the config files together are larger than the limit of "+safefile.Size(maxTotalSize), pastLimit, file.flag)
			return
		}
	}
	for _, file := range f.files {
		data, err := f.from.ReadFile(file.path, maxFileSize)
		if err != nil {
			f.unreadable(file.path, err, file.flag)
		} else if !yield(document{source: file.path, format: file.format, data: data}) {
			return
		}
	}
}

func (f *fileFinder) unreadable(path string, err error, source string) {
	switch {
	case machine.AsUnknown(err) != nil, errors.Is(err, safefile.ErrNotRegular) && f.isStream(path):
		f.leaveUnread(path, source)
	case secret.ShowPath(path) != path && !machine.Exists(f.from, path):
		f.problem("the value is not the name of a file", "Give a path. The settings themselves go in a file, or after -hcl.", source)
	case errors.Is(err, fs.ErrNotExist):
		f.problem(fmt.Sprintf("%q does not exist", path), "Create or mount it, or drop the flag.", source)
	case errors.Is(err, safefile.ErrTooLarge):
		f.problem(err.Error(), pastLimit, source)
	case errors.Is(err, safefile.ErrNotRegular):
		f.problem(err.Error(), "Write the config to a regular file.", source)
	default:
		f.problem(err.Error(), "Let the agent's user read it.", source)
	}
}

func (f *fileFinder) problem(cause, fix, source string) {
	f.config.FileProblems = append(f.config.FileProblems, Problem{cause, fix, source})
}
