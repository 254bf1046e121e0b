package lint

import (
	"bufio"
	"fmt"
	"io"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// WriteText writes the findings under each workload's name, and a count.
func (r Report) WriteText(to io.Writer) error {
	w := bufio.NewWriter(to)
	counts, subject := map[finding.Status]int{}, ""
	for i, f := range r.Findings {
		if f.Subject != subject && i > 0 {
			fmt.Fprintln(w)
		}
		if f.Subject != subject && f.Subject != "" {
			fmt.Fprintln(w, f.Subject)
		}
		subject = f.Subject
		if counts[f.Status]++; !isWorthReading(f) {
			continue
		}
		if f.Code != "" {
			f.Check += " [" + string(f.Code) + "]"
		}
		finding.WriteText(w, []finding.Finding{f})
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
		return f.Code != "" || f.IsUnchecked()
	}
	return true
}
