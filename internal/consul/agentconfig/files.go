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

const pastLimitFix = "Make the config smaller, or pass --skip config to start with what could be read."

// fileFinder lists the files that Consul will read, in its order.
type fileFinder struct {
	from   machine.Files
	config *Config
	// format overrides every file's extension.
	format string
	files  []configFile
}

type configFile struct {
	path, format string
	// flag is -config-file or -config-dir, whichever led to the file.
	flag string
}

// add lists the files that one -config-file or -config-dir flag names.
func (f *fileFinder) add(flag Flag) {
	path := flag.Value
	source := "-" + flag.Name
	info, err := f.from.Stat(path)
	switch {
	case machine.AsUnknown(err) != nil && f.knowsSomeFilesIn(path):
		f.addDir(path, source)
	case machine.HasPlaceholder(path), f.isStream(path):
		f.leaveUnread(path, source)
	case err != nil:
		f.unreadable(path, err, source)
	case info.IsDir():
		f.addDir(path, source)
	case f.formatOf(path) == "":
		f.config.Ignored = append(f.config.Ignored, Value[string]{V: path, Source: source})
	default:
		f.files = append(f.files, configFile{path: path, format: f.formatOf(path), flag: source})
	}
}

// knowsSomeFilesIn can be true of a directory that is unknown as a whole.
func (f *fileFinder) knowsSomeFilesIn(dir string) bool {
	entries, _ := f.from.ReadDir(dir)
	return len(entries) > 0
}

// isStream is true for a pipe or an inherited descriptor. Reading one would use up what Consul is meant to read.
func (f *fileFinder) isStream(path string) bool {
	info, err := f.from.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	return info.Mode()&fs.ModeNamedPipe != 0 || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/")
}

func (f *fileFinder) leaveUnread(path, source string) {
	f.config.Unread = append(f.config.Unread, Value[string]{V: path, Source: source})
}

func (f *fileFinder) addDir(dir, source string) {
	f.config.ConfigDirs = append(f.config.ConfigDirs, dir)
	entries, err := f.from.ReadDir(dir)
	if err != nil {
		f.unreadable(dir, err, source)
	}

	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		target, isDir, err := f.followSymlink(path, entry)
		if err != nil {
			f.problem(path+" is a symlink that leads nowhere", "Remove it, or restore its target.", source)
			continue
		}
		// In a directory, Consul takes the format from where a symlink leads.
		format := f.formatOf(target)
		if !isDir && format != "" {
			f.files = append(f.files, configFile{path: path, format: format, flag: source})
		}
	}
}

// followSymlink returns what a directory entry leads to. That is path itself, unless the entry is a symlink.
func (f *fileFinder) followSymlink(path string, entry fs.DirEntry) (target string, isDir bool, err error) {
	if entry.Type()&fs.ModeSymlink == 0 {
		return path, entry.IsDir(), nil
	}
	target, err = f.from.Resolve(path)
	if err != nil {
		return "", false, err
	}
	info, err := f.from.Stat(target)
	if err != nil {
		return "", false, err
	}
	return target, info.IsDir(), nil
}

// formatOf returns "json" or "hcl", or nothing for a file that Consul skips.
func (f *fileFinder) formatOf(path string) string {
	if f.format != "" {
		return f.format
	}
	switch filepath.Ext(path) {
	case ".json":
		return "json"
	case ".hcl":
		return "hcl"
	}
	return ""
}

// read yields one file at a time, so that only one is in memory.
func (f *fileFinder) read(yield func(document) bool) {
	if problem, exceeded := f.exceededLimit(); exceeded {
		f.config.FileProblems = append(f.config.FileProblems, problem)
		return
	}

	for _, file := range f.files {
		data, err := f.from.ReadFile(file.path, maxFileSize)
		if err != nil {
			f.unreadable(file.path, err, file.flag)
			continue
		}
		if !yield(document{source: file.path, format: file.format, data: data}) {
			return
		}
	}
}

// exceededLimit returns the problem if the files are too many, or too large together.
func (f *fileFinder) exceededLimit() (Problem, bool) {
	if len(f.files) > maxFiles {
		cause := fmt.Sprintf("%d config files are more than the limit of %d", len(f.files), maxFiles)
		return Problem{Cause: cause, Fix: pastLimitFix, Source: f.files[maxFiles].flag}, true
	}

	var total int64
	for _, file := range f.files {
		// A file that is too large by itself is never read, and gets a problem of its own.
		if info, err := f.from.Stat(file.path); err == nil && info.Size() <= maxFileSize {
			total += info.Size()
		}
		if total > maxTotalSize {
			cause := "the config files together are larger than the limit of " + safefile.Size(maxTotalSize)
			return Problem{Cause: cause, Fix: pastLimitFix, Source: file.flag}, true
		}
	}
	return Problem{}, false
}

// unreadable records why path could not be read: as a problem, or as a file that is left for Consul.
func (f *fileFinder) unreadable(path string, err error, source string) {
	switch {
	case machine.AsUnknown(err) != nil, errors.Is(err, safefile.ErrNotRegular) && f.isStream(path):
		f.leaveUnread(path, source)
	case secret.ShowPath(path) != path && !machine.Exists(f.from, path):
		// The value may be a secret, so it is not quoted.
		f.problem("the value is not the name of a file", "Give a path. The settings themselves go in a file, or after -hcl.", source)
	case errors.Is(err, fs.ErrNotExist):
		f.problem(fmt.Sprintf("%q does not exist", path), "Create or mount it, or drop the flag.", source)
	case errors.Is(err, safefile.ErrTooLarge):
		f.problem(err.Error(), pastLimitFix, source)
	case errors.Is(err, safefile.ErrNotRegular):
		f.problem(err.Error(), "Write the config to a regular file.", source)
	default:
		f.problem(err.Error(), "Let the agent's user read it.", source)
	}
}

func (f *fileFinder) problem(cause, fix, source string) {
	f.config.FileProblems = append(f.config.FileProblems, Problem{Cause: cause, Fix: fix, Source: source})
}
