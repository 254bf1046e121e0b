package lint

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const ignoreMark = "consul-init:ignore"

var ignoreComment = regexp.MustCompile(`(?i)(?:^|\s)#\s*` + ignoreMark + `\s+([\w-]+(?:\s*,\s*[\w-]+)*)`)

// excuse is what a comment names, for a line and the lines that are nested in it.
type excuse struct {
	names  map[string]bool
	indent int
	outer  *excuse
}

// excuses has, for each file that was looked at, the innermost excuse of each line.
type excuses map[string][]*excuse

func (all excuses) read(file string, data []byte) {
	if all[file] = nil; !bytes.Contains(bytes.ToLower(data), []byte(ignoreMark)) {
		return
	}
	var open *excuse
	var pending map[string]bool
	for line := range strings.Lines(strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(data))) {
		if found := ignoreComment.FindStringSubmatch(line); found != nil {
			if pending == nil {
				pending = map[string]bool{}
			}
			for name := range strings.SplitSeq(found[1], ",") {
				pending[strings.ToLower(strings.TrimSpace(name))] = true
			}
		}
		if text := strings.TrimSpace(line); text != "" && text[0] != '#' {
			// A list may stand at the indentation of its key, and still belongs to it.
			indent := 2 * (len(line) - len(strings.TrimLeft(line, " \t")))
			if text == "-" || strings.HasPrefix(text, "- ") {
				indent++
			}
			for open != nil && open.indent >= indent {
				open = open.outer
			}
			if pending != nil {
				open, pending = &excuse{pending, indent, open}, nil
			}
		}
		all[file] = append(all[file], open)
	}
}

func (all excuses) cover(f finding.Finding) bool {
	if _, done := all[f.File]; !done && f.Line > 0 {
		data, _ := safefile.Read(f.File, 1<<20) // what cannot be read excuses nothing
		all.read(f.File, data)
	}
	if lines := all[f.File]; f.Line > 0 && f.Line <= len(lines) {
		for e := lines[f.Line-1]; e != nil; e = e.outer {
			if slices.ContainsFunc(namesOf(f), func(name string) bool { return e.names[name] }) {
				return true
			}
		}
	}
	return false
}

// namesOf returns the names by which a finding can be skipped. What passes has none.
func namesOf(f finding.Finding) []string {
	switch {
	case f.IsUnchecked():
		return []string{f.Check, string(finding.NotChecked)}
	case f.Code != "" && f.Status != finding.StatusSkip:
		return []string{f.Check, string(f.Code)}
	}
	return nil
}

func isNamed(f finding.Finding, names []string) bool {
	return slices.ContainsFunc(namesOf(f), func(name string) bool {
		return slices.ContainsFunc(names, func(given string) bool { return strings.EqualFold(given, name) })
	})
}

func skipped(f finding.Finding) finding.Finding {
	f.Status, f.Message, f.Hint = finding.StatusSkip, "skipped: "+f.Message, ""
	return f
}
