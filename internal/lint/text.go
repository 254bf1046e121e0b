package lint

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// WriteText writes the findings under each workload's name, and a count.
// What is found in several places is written once, with the others below it.
func (r Report) WriteText(to io.Writer) error {
	w := bufio.NewWriter(to)
	subject := ""
	for i, entry := range textEntries(r.Findings) {
		f := entry.first
		if f.Subject != subject {
			if i > 0 {
				fmt.Fprintln(w)
			}
			if f.Subject != "" {
				fmt.Fprintln(w, f.Subject)
			}
			subject = f.Subject
		}
		if f.Code != "" {
			f.Check += " [" + string(f.Code) + "]"
		}
		finding.WriteText(w, []finding.Finding{f})
		if len(entry.alsoAt) > 0 {
			fmt.Fprintf(w, "     Also at %s.\n", shortList(entry.alsoAt))
		}
	}

	counts := map[finding.Status]int{}
	for _, f := range r.Findings {
		counts[f.Status]++
	}
	fmt.Fprintf(w, "\n%d agent(s): %d failure(s), %d warning(s), %d passed, %d not checked\n", r.Agents,
		counts[finding.StatusFail], counts[finding.StatusWarn], counts[finding.StatusOK], counts[finding.StatusSkip])
	return w.Flush()
}

// textEntry is a finding, and the other places at which the same was found.
type textEntry struct {
	first  finding.Finding
	alsoAt []string
}

// textEntries returns the findings that are worth reading, each once.
func textEntries(findings []finding.Finding) []*textEntry {
	var entries []*textEntry
	seen := map[finding.Finding]*textEntry{}
	for _, f := range findings {
		if !isWorthReading(f) {
			continue
		}
		// What passed says what one agent is, so it is not merged with that of another.
		key := f
		if f.Status != finding.StatusOK {
			key = withoutOrigin(f)
		}
		if entry := seen[key]; entry != nil {
			entry.alsoAt = append(entry.alsoAt, strings.TrimSuffix(fmt.Sprintf("%s:%d", f.File, f.Line), ":0"))
			continue
		}
		seen[key] = &textEntry{first: f}
		entries = append(entries, seen[key])
	}
	return entries
}

func withoutOrigin(f finding.Finding) finding.Finding {
	f.Subject = ""
	f.Source = ""
	f.File = ""
	f.Line = 0
	return f
}

// isWorthReading is false of what passed, except the line that says what the agent is.
// It is also false of a check that no file could ever answer, such as that for free ports.
func isWorthReading(f finding.Finding) bool {
	switch f.Status {
	case finding.StatusOK:
		return f.Check == "config"
	case finding.StatusSkip:
		return f.Code != "" || f.IsUnchecked() || f.Check == checkInput
	}
	return true
}
