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
	gist := func(f finding.Finding) finding.Finding {
		if f.Status != finding.StatusOK {
			f.Subject, f.Source, f.File, f.Line = "", "", "", 0
		}
		return f
	}
	var shown []finding.Finding
	counts, others := map[finding.Status]int{}, map[finding.Finding][]string{}
	for _, f := range r.Findings {
		if counts[f.Status]++; !isWorthReading(f) {
			continue
		}
		if places, seen := others[gist(f)]; seen {
			others[gist(f)] = append(places, strings.TrimSuffix(fmt.Sprintf("%s:%d", f.File, f.Line), ":0"))
		} else {
			others[gist(f)], shown = nil, append(shown, f)
		}
	}
	w, subject := bufio.NewWriter(to), ""
	for i, f := range shown {
		if f.Subject != subject && i > 0 {
			fmt.Fprintln(w)
		}
		if f.Subject != subject && f.Subject != "" {
			fmt.Fprintln(w, f.Subject)
		}
		places := others[gist(f)]
		if subject = f.Subject; f.Code != "" {
			f.Check += " [" + string(f.Code) + "]"
		}
		if finding.WriteText(w, []finding.Finding{f}); len(places) > 0 {
			fmt.Fprintf(w, "     Also at %s.\n", someOf(places))
		}
	}
	fmt.Fprintf(w, "\n%d agent(s): %d failure(s), %d warning(s), %d passed, %d not checked\n",
		r.Agents, counts[finding.StatusFail], counts[finding.StatusWarn], counts[finding.StatusOK], counts[finding.StatusSkip])
	return w.Flush()
}

// isWorthReading leaves out what passed, but for the line that says what the
// agent is, and what no file could ever show, such as free ports.
func isWorthReading(f finding.Finding) bool {
	switch f.Status {
	case finding.StatusOK:
		return f.Check == "config"
	case finding.StatusSkip:
		return f.Code != "" || f.IsUnchecked() || f.Check == checkInput
	}
	return true
}
