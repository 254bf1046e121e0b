package finding

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Schema is the version of every command's JSON.
const Schema = 1

// Report is the part of the JSON that all commands share.
type Report struct {
	Schema   int       `json:"schema"`
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// Standard says what else counts as a failure: a warning, and what could not be checked.
type Standard struct{ Strict, FailUnchecked bool }

// NewReport judges findings.
func NewReport(findings []Finding, standard Standard) Report {
	judged := make([]Finding, len(findings))
	for i, f := range findings {
		if judged[i] = f.FatalIf(standard.Strict); standard.FailUnchecked && f.IsUnchecked() {
			judged[i].Status, judged[i].Code, judged[i].Hint = StatusFail, NotChecked, cmp.Or(f.Hint, "Supply what it lacks, or drop --fail-unchecked.")
		}
	}
	return Report{Schema: Schema, OK: FirstFailure(judged) == nil, Findings: judged}
}

// WriteJSON writes a report of any command.
func WriteJSON[R any](w io.Writer, report R) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

// Label is the status as text output shows it, four columns wide.
func (s Status) Label() string {
	if s == StatusWarn || s == StatusFail {
		return strings.ToUpper(string(s))
	}
	return fmt.Sprintf("%-4s", s)
}

// WriteText writes a line for each finding, and its hint below it.
func WriteText(w io.Writer, findings []Finding) {
	for _, f := range findings {
		fmt.Fprintf(w, "%s %v\n", f.Status.Label(), f)
		if f.Hint != "" {
			fmt.Fprintf(w, "     %s\n", f.Hint)
		}
	}
}
