package diagnosis

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// WriteText writes the servers, the findings and the fix.
func (r Report) WriteText(w io.Writer, colour bool) error {
	var out strings.Builder
	paint := func(code, text string) string {
		if !colour || code == "" {
			return text
		}
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	const bold, red, yellow, green = "1", "1;31", "1;33", "32"
	r.writeTable(&out)
	colours := map[finding.Status]string{finding.StatusFail: red, finding.StatusWarn: yellow, finding.StatusOK: green}
	for _, f := range r.Findings {
		var lines strings.Builder
		finding.WriteText(&lines, []finding.Finding{f})
		out.WriteString(paint(colours[f.Status], f.Status.Label()) + strings.TrimPrefix(lines.String(), f.Status.Label()))
	}
	if len(r.Fix) > 0 {
		fmt.Fprintf(&out, "\n%s\n", paint(bold, "To fix it ("+string(r.Findings[0].Code)+"):"))
	}
	for i, step := range r.Fix {
		text := finding.Printable(step.Text)
		switch {
		case step.LosesData:
			text = paint(red, "DATA CAN BE LOST.") + " " + text
		case len(step.On) > 0:
			text = "On " + strings.Join(step.On, ", ") + ": " + text
		}
		fmt.Fprintf(&out, "%d. %s\n", i+1, text)
		for _, command := range step.Commands {
			fmt.Fprintf(&out, "       %s\n", paint(bold, command))
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(each(r.Fix, func(s Step) []string { return s.Blanks })...)))) {
		fmt.Fprintf(&out, "Beside each agent, first set %s to %s.\n", name, meaningOfBlank[name])
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (r Report) writeTable(out *strings.Builder) {
	if len(r.Servers) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tADDRESS\tGOSSIP\tRAFT\tLEADER\tINDEX\tVERSION")
	for _, row := range r.Servers {
		index := "?"
		if row.Leader != "" {
			index = fmt.Sprint(row.LastIndex)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", cmp.Or(row.Name, "?"), row.Address, row.Gossip, cmp.Or(row.Raft, "?"), cmp.Or(row.Leader, "?"), index, cmp.Or(row.Version, "?"))
	}
	table.Flush()
	out.WriteString("\n")
}
