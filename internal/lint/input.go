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
	documents    []yamltree.Node
	units        []string
	findings     []finding.Finding
	excuses      excuses
	seen         map[string]bool
	size, values int
}

func readInput(paths []string, stdin io.Reader) *input {
	in := &input{seen: map[string]bool{}, excuses: excuses{}}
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
		switch name := filepath.Base(path); {
		case err != nil:
			in.unreadable(path, err)
		case entry.IsDir() && path != root && (strings.HasPrefix(name, ".") || name == "node_modules" || strings.HasSuffix(name, ".wants")):
			return fs.SkipDir
		case slices.Contains([]string{".yaml", ".yml", ".json", ".service"}, strings.ToLower(filepath.Ext(name))):
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				in.readFile(path, true)
			}
		}
		return nil
	})
}

// readFile is lenient with a file that was only found in a directory.
func (in *input) readFile(path string, lenient bool) {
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
	at := workload.Place{File: name}
	refuse := func(format string, limit int) {
		in.documents, in.units, in.findings = nil, nil, append(in.findings, at.Mark(yamltree.TooLarge(format, limit)))
	}
	if in.size += len(data); in.size > yamltree.MaxSize {
		refuse("is larger than %d MiB", yamltree.MaxSize>>20)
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
	if in.values += yamltree.CountValues(data); in.values > yamltree.MaxValues {
		refuse("may hold more than %d values", yamltree.MaxValues)
		return
	}
	in.excuses.read(name, data)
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

var (
	startsConsul = regexp.MustCompile(`(?m)^\s*ExecStart\s*=.*consul(?:-init|\S*\.sh)?\s`)
	// UTF-16 is full of zeros, and is left to the parser.
	manifestKey = regexp.MustCompile(`(?m)(?:^\x{feff}?(?:- )?|^\s*["'])(?:kind|services|include|patches\w*)["']?\s*:|[{,]\s*"?(?:kind|services)"?\s*:|^\s+(?:- )?kind:|\x00`)
)

// whyPassedOver is empty for what may be a manifest, however broken.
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

// passOver says nothing of JSON, which is mostly the config that an agent reads.
func (in *input) passOver(name, why string) {
	if !strings.EqualFold(filepath.Ext(name), ".json") {
		in.findings = append(in.findings, workload.Place{File: name}.Mark(finding.Skip("passed over: %s", why)))
	}
}

func (in *input) unreadable(path string, err error) {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	in.findings = append(in.findings, workload.Place{File: secret.ShowPath(path)}.Mark(finding.Fail(finding.InputInvalid,
		"Give a YAML or JSON file, a directory of them, or - for standard input.", "it cannot be read: %v", err)))
}
