package diagnosis

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// A style is the parameters of a terminal's escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "1;31"
	yellow style = "1;33"
	green  style = "32"
)

func styleOf(status finding.Status) style {
	switch status {
	case finding.StatusFail:
		return red
	case finding.StatusWarn:
		return yellow
	case finding.StatusOK:
		return green
	}
	return plain
}

// painter styles text, if the output has colour.
type painter struct{ colour bool }

func (p painter) paint(s style, text string) string {
	if !p.colour || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// WriteText writes the servers, the outcomes, the findings and the fix.
func (r Report) WriteText(w io.Writer, colour bool) error {
	var out strings.Builder
	p := painter{colour: colour}

	r.writeTable(&out)
	r.writeOutcomes(&out, p)
	r.writeFindings(&out, p)
	r.writeFix(&out, p)

	_, err := io.WriteString(w, out.String())
	return err
}

func (r Report) writeOutcomes(out *strings.Builder, p painter) {
	if len(r.Outcomes) == 0 {
		return
	}
	const row = "%-17s  %s  %s\n"
	fmt.Fprintf(out, row, "OUTCOME", "RESULT   ", "DETAIL")
	for _, result := range r.Outcomes {
		state := "not tried"
		switch result.State {
		case outcome.Works:
			state = p.paint(green, "works    ")
		case outcome.Fails:
			state = p.paint(red, "FAILS    ")
		}
		fmt.Fprintf(out, row, result.Name, state, result.Message)
	}
	out.WriteString("\n")
}

func (r Report) writeFindings(out *strings.Builder, p painter) {
	for _, f := range r.Findings {
		var lines strings.Builder
		finding.WriteText(&lines, []finding.Finding{f})

		label := f.Status.Label()
		out.WriteString(p.paint(styleOf(f.Status), label))
		out.WriteString(strings.TrimPrefix(lines.String(), label))
	}
}

func (r Report) writeFix(out *strings.Builder, p painter) {
	if len(r.Fix) == 0 {
		return
	}

	fmt.Fprintf(out, "\n%s\n", p.paint(bold, "To fix it ("+string(r.Findings[0].Code)+"):"))
	for i, step := range r.Fix {
		text := finding.Printable(step.Text)
		switch {
		case step.LosesData:
			text = p.paint(red, "DATA CAN BE LOST.") + " " + text
		case len(step.On) > 0:
			text = "On " + strings.Join(step.On, ", ") + ": " + text
		}

		fmt.Fprintf(out, "%d. %s\n", i+1, text)
		for _, command := range step.Commands {
			fmt.Fprintf(out, "       %s\n", p.paint(bold, command))
		}
		for _, choice := range step.Choices {
			fmt.Fprintf(out, "       %s  keeps %s\n", p.paint(bold, "--keep "+choice.Keep), choice.Text)
		}
	}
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
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			cmp.Or(row.Name, "?"), row.Address, row.Gossip, cmp.Or(row.Raft, "?"),
			cmp.Or(row.Leader, "?"), index, cmp.Or(row.Version, "?"))
	}
	table.Flush()
	out.WriteString("\n")
}
