package lint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/compose"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// stdinName stands for standard input in findings.
const stdinName = "stdin"

// input is the documents of all files, and what kept any from being read.
type input struct {
	documents []yamltree.Node
	// units are the paths of systemd units.
	units    []string
	findings []finding.Finding
	ignores  ignoreComments
	// seen holds the paths that were read, so that none is read twice.
	seen map[string]bool
	// size and values count toward the limits on all files together.
	size, values int
}

func readInput(paths []string, stdin io.Reader) *input {
	in := &input{seen: map[string]bool{}, ignores: ignoreComments{}}
	for _, path := range paths {
		if path == "-" {
			in.read(stdinName, stdin, false)
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			in.readDir(path)
		} else {
			in.readFile(path, false)
		}
	}
	return in
}

func (in *input) readDir(root string) {
	// The separator makes the walk follow a root that is a symlink.
	root += string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Base(path)
		switch {
		case err != nil:
			in.unreadable(path, err)
		case entry.IsDir() && path != root && isSkippedDir(name):
			return fs.SkipDir
		case slices.Contains(inputExtensions, strings.ToLower(filepath.Ext(name))):
			// Reading a pipe or a device could block. What cannot be looked at is opened, so that the error is reported.
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				in.readFile(path, true)
			}
		}
		return nil
	})
}

// inputExtensions are those of the files that are read in a directory.
var inputExtensions = []string{".yaml", ".yml", ".json", ".service"}

// isSkippedDir is true of hidden directories, of dependencies, and of systemd's links to units.
func isSkippedDir(name string) bool {
	return strings.HasPrefix(name, ".") || name == "node_modules" || strings.HasSuffix(name, ".wants")
}

// readFile reads a file once. lenient is for one that the user did not name, but that
// was found in a directory: such a file is passed over if it is not for lint.
func (in *input) readFile(path string, lenient bool) {
	path = filepath.Clean(path)
	if in.seen[path] {
		return
	}
	in.seen[path] = true

	file, err := os.Open(path)
	if err != nil {
		in.unreadable(path, err)
		return
	}
	defer file.Close()
	in.read(path, file, lenient)
}

func (in *input) read(name string, r io.Reader, lenient bool) {
	if in.size > yamltree.MaxSize || in.values > yamltree.MaxValues {
		return
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(yamltree.MaxSize-in.size+1)))
	if err != nil {
		in.unreadable(name, err)
		return
	}
	in.size += len(data)
	if in.size > yamltree.MaxSize {
		in.refuse(name, yamltree.TooLarge("is larger than %d MiB", yamltree.MaxSize>>20))
		return
	}

	if strings.EqualFold(filepath.Ext(name), ".service") {
		if !lenient || startsConsul.Match(data) {
			in.units = append(in.units, name)
		}
		return
	}
	if lenient {
		if why := whyPassedOver(name, data); why != "" {
			in.passOver(name, why)
			return
		}
	}
	in.parse(name, data, lenient)
}

// parse adds the documents of a YAML or JSON file.
func (in *input) parse(name string, data []byte, lenient bool) {
	in.values += yamltree.CountValues(data)
	if in.values > yamltree.MaxValues {
		in.refuse(name, yamltree.TooLarge("may hold more than %d values", yamltree.MaxValues))
		return
	}

	in.ignores.read(name, data)
	documents, fault := yamltree.Parse(name, data)
	switch {
	case fault != nil:
		in.findings = append(in.findings, fault.Finding)
	case lenient && slices.ContainsFunc(documents, compose.IsOverlay):
		in.passOver(name, "it works only on top of another Compose file, so pipe in the output of docker compose config")
	default:
		in.documents = append(in.documents, documents...)
	}
}

// refuse drops all that was read, because part of the input would be judged wrongly without the rest.
func (in *input) refuse(name string, why finding.Finding) {
	in.documents = nil
	in.units = nil
	in.findings = append(in.findings, workload.Place{File: name}.Mark(why))
}

var startsConsul = regexp.MustCompile(`(?m)^\s*ExecStart\s*=.*consul(?:-init|\S*\.sh)?\s`)

// manifestKey matches a sign that a file is a manifest or a Compose file, even if it cannot be parsed.
var manifestKey = regexp.MustCompile(`(?m)` +
	// A key at the top level, or a quoted one that starts a line.
	`(?:^\x{feff}?(?:- )?|^\s*["'])(?:kind|services|include|patches\w*)["']?\s*:` +
	// A key in JSON, or in YAML's flow style.
	`|[{,]\s*"?(?:kind|services)"?\s*:` +
	// An indented object, as in a list.
	`|^\s+(?:- )?kind:` +
	// UTF-16 is full of zeros, and is left to the parser.
	`|\x00`)

// whyPassedOver says why a file in a directory is not read. It is empty for what may be a manifest, however broken.
func whyPassedOver(name string, data []byte) string {
	for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) != "templates" {
			continue
		}
		if _, err := os.Stat(filepath.Join(dir, "..", "Chart.yaml")); err == nil {
			return "it is a chart's template, so pipe in the output of helm template"
		}
	}
	if !compose.HasName(name) && !manifestKey.Match(data) {
		return "it is no manifest and no Compose file"
	}
	return ""
}

// passOver notes a file that is not read. It says nothing of JSON, which is mostly the config that an agent reads.
func (in *input) passOver(name, why string) {
	if !strings.EqualFold(filepath.Ext(name), ".json") {
		in.findings = append(in.findings, workload.Place{File: name}.Mark(finding.Skip("passed over: %s", why)))
	}
}

func (in *input) unreadable(path string, err error) {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	f := finding.Fail(finding.InputInvalid, "Give a YAML or JSON file, a directory of them, or - for standard input.",
		"it cannot be read: %v", err)
	in.findings = append(in.findings, workload.Place{File: secret.ShowPath(path)}.Mark(f))
}
