package agentconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/consul-init/consul-init/internal/safefile"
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
	info, err := os.Stat(flag.Value)
	switch {
	case err != nil:
		f.unreadable(flag.Value, err, source)
	case info.IsDir():
		f.addDir(flag.Value, source)
	case info.Mode()&fs.ModeNamedPipe != 0:
		// Consul opens it before it looks at the extension, and would block.
		f.unreadable(flag.Value, fmt.Errorf("%s %w", flag.Value, safefile.ErrNotRegular), source)
	case !f.addFile(flag.Value, flag.Value, source):
		f.config.Ignored = append(f.config.Ignored, Value[string]{flag.Value, source})
	}
}

func (f *fileFinder) addDir(dir, source string) {
	f.config.ConfigDirs = append(f.config.ConfigDirs, dir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		f.unreadable(dir, err, source)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		target, isDir := path, entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 {
			var info fs.FileInfo
			if target, err = filepath.EvalSymlinks(path); err == nil {
				info, err = os.Stat(target)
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
		if info, err := os.Stat(file.path); err == nil && info.Size() <= maxFileSize {
			total += info.Size()
		}
		if total > maxTotalSize {
			f.problem("the config files together are larger than the limit of "+safefile.Size(maxTotalSize), pastLimit, file.flag)
			return
		}
	}
	for _, file := range f.files {
		data, err := safefile.Read(file.path, maxFileSize)
		if err != nil {
			f.unreadable(file.path, err, file.flag)
		} else if !yield(document{source: file.path, format: file.format, data: data}) {
			return
		}
	}
}

func (f *fileFinder) unreadable(path string, err error, source string) {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.problem(fmt.Sprintf("%q does not exist", ShowPath(path)), "Create or mount it, or drop the flag.", source)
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
