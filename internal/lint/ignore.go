package lint

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const ignoreMark = "consul-init:ignore"

var ignoreComment = regexp.MustCompile(`(?i)(?:^|\s)#\s*` + ignoreMark + `\s+([\w-]+(?:\s*,\s*[\w-]+)*)`)

// ignoreScope holds the codes and checks that a comment names. It covers a line, and the lines that are nested in that one.
type ignoreScope struct {
	names map[string]bool
	depth int
	outer *ignoreScope
}

// ignoreComments holds, for each file that was looked at, the innermost scope of each line.
type ignoreComments map[string][]*ignoreScope

// read finds the comments of a file. One covers the line that it is on, or else the next that is no comment.
func (all ignoreComments) read(file string, data []byte) {
	all[file] = nil
	if !bytes.Contains(bytes.ToLower(data), []byte(ignoreMark)) {
		return
	}

	content := strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(data))
	var innermost *ignoreScope
	pending := map[string]bool{}
	for line := range strings.Lines(content) {
		if found := ignoreComment.FindStringSubmatch(line); found != nil {
			for name := range strings.SplitSeq(found[1], ",") {
				pending[strings.ToLower(strings.TrimSpace(name))] = true
			}
		}
		if text := strings.TrimSpace(line); text != "" && text[0] != '#' {
			depth := nestingDepth(line)
			for innermost != nil && innermost.depth >= depth {
				innermost = innermost.outer
			}
			if len(pending) > 0 {
				innermost = &ignoreScope{names: pending, depth: depth, outer: innermost}
				pending = map[string]bool{}
			}
		}
		all[file] = append(all[file], innermost)
	}
}

// nestingDepth is greater for a line that is nested in another. A list may stand at the
// indentation of its key and still belongs to it, so an item counts as half a column deeper.
func nestingDepth(line string) int {
	depth := 2 * (len(line) - len(strings.TrimLeft(line, " \t")))
	if text := strings.TrimSpace(line); text == "-" || strings.HasPrefix(text, "- ") {
		depth++
	}
	return depth
}

// cover reports whether a comment names a finding at its line. It reads a file that it has not seen, such as a mounted one.
func (all ignoreComments) cover(f finding.Finding) bool {
	if f.Line <= 0 {
		return false
	}
	if _, seen := all[f.File]; !seen {
		data, _ := safefile.Read(f.File, 1<<20) // a file that cannot be read has no comments
		all.read(f.File, data)
	}
	lines := all[f.File]
	if f.Line > len(lines) {
		return false
	}

	for scope := lines[f.Line-1]; scope != nil; scope = scope.outer {
		if slices.ContainsFunc(skipNames(f), func(name string) bool { return scope.names[name] }) {
			return true
		}
	}
	return false
}

// skipNames returns the names by which a finding can be skipped. What passes has none.
func skipNames(f finding.Finding) []string {
	switch {
	case f.IsUnchecked():
		return []string{f.Check, string(finding.NotChecked)}
	case f.Code != "" && f.Status != finding.StatusSkip:
		return []string{f.Check, string(f.Code)}
	}
	return nil
}

func isNamed(f finding.Finding, names []string) bool {
	return slices.ContainsFunc(skipNames(f), func(name string) bool {
		return slices.ContainsFunc(names, func(given string) bool { return strings.EqualFold(given, name) })
	})
}

func skipped(f finding.Finding) finding.Finding {
	f.Status = finding.StatusSkip
	f.Unexamined = false
	f.Message = "skipped: " + f.Message
	f.Hint = ""
	return f
}

// skipAnnotated skips the findings that the annotation of their workload names.
func skipAnnotated(findings []finding.Finding, workloads []*workload.Workload) {
	bySubject := map[string][]*workload.Workload{}
	for _, w := range workloads {
		bySubject[w.Subject] = append(bySubject[w.Subject], w)
	}
	for i, f := range findings {
		meant := workloadsOf(f, bySubject[f.Subject])
		lacksIt := func(w *workload.Workload) bool { return !isNamed(f, w.Ignored) }
		if len(meant) > 0 && !slices.ContainsFunc(meant, lacksIt) {
			findings[i] = skipped(f)
		}
	}
}

// workloadsOf narrows down the workloads of one name, of which a tree may hold one for each environment.
// A finding in a file with none of them, such as a ConfigMap's, may be about any.
func workloadsOf(f finding.Finding, namesakes []*workload.Workload) []*workload.Workload {
	inItsFile := slices.DeleteFunc(slices.Clone(namesakes), func(w *workload.Workload) bool { return w.At.File != f.File })
	if len(inItsFile) > 0 {
		return inItsFile
	}
	return namesakes
}

func validateSkip(skip []string) error {
	names := slices.Concat(checks.Names(), []string{checkInput, checkContainer, checkRollout})
	for _, name := range skip {
		if !slices.Contains(names, name) && !finding.Code(name).Known() {
			return exit.Errorf(exit.Usage, "Give a finding's code, or one of "+strings.Join(names, ", ")+".",
				"--skip names no check and no code: %q", secret.Show(name))
		}
	}
	return nil
}

// isIgnored reports whether --skip or a comment in the input names a finding.
func (in *input) isIgnored(f finding.Finding, skip []string) bool {
	return isNamed(f, skip) || in.ignores.cover(f)
}
