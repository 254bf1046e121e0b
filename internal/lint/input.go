package lint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// stdinName stands for standard input in findings.
const stdinName = "stdin"

// input is the documents of all files, and what kept any from being read.
type input struct {
	documents []yamltree.Node
	findings  []finding.Finding
	seen      map[string]bool
	size      int
}

func readInput(paths []string, stdin io.Reader) *input {
	in := &input{seen: map[string]bool{}}
	for _, path := range paths {
		if path == "-" {
			in.read(stdinName, stdin)
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			in.readDir(path)
		} else {
			in.readFile(path)
		}
	}
	return in
}

func (in *input) readDir(root string) {
	// The separator makes the walk follow a root that is a symlink.
	root += string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
			in.unreadable(path, err)
		case entry.IsDir() && path != root && (strings.HasPrefix(name, ".") || name == "node_modules"):
			return fs.SkipDir
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				in.readFile(path)
			}
		}
		return nil
	})
}

func (in *input) readFile(path string) {
	if path = filepath.Clean(path); in.seen[path] {
		return
	}
	in.seen[path] = true
	file, err := os.Open(path)
	if err != nil {
		in.unreadable(path, err)
		return
	}
	defer file.Close()
	in.read(path, file)
}

func (in *input) read(name string, r io.Reader) {
	if in.size > yamltree.MaxSize {
		return
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(yamltree.MaxSize-in.size+1)))
	if err != nil {
		in.unreadable(name, err)
		return
	}
	if in.size += len(data); in.size > yamltree.MaxSize {
		in.documents, in.findings = nil, append(in.findings, workload.Place{File: name}.Mark(yamltree.TooLarge()))
		return
	}
	documents, fault := yamltree.Parse(name, data)
	if in.documents = append(in.documents, documents...); fault != nil {
		in.findings = append(in.findings, fault.Finding)
	}
}

func (in *input) unreadable(path string, err error) {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	in.findings = append(in.findings, workload.Place{File: secret.ShowPath(path)}.Mark(finding.Fail(finding.InputInvalid,
		"Give a YAML or JSON file, a directory of them, or - for standard input.", "it cannot be read: %v", err)))
}
