package finding

import "cmp"

// Schema is the version of every command's JSON.
const Schema = 1

// Report is the part of the JSON that all commands share.
type Report struct {
	Schema   int       `json:"schema"`
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
}

// Standard says what else counts as a failure.
type Standard struct {
	// Strict makes a failure of each warning.
	Strict bool
	// FailUnchecked makes a failure of what could not be checked.
	FailUnchecked bool
}

// NewReport holds findings to a standard. The report is OK if none is then a failure.
func NewReport(findings []Finding, standard Standard) Report {
	judged := make([]Finding, len(findings))
	for i, f := range findings {
		judged[i] = standard.apply(f)
	}
	return Report{Schema: Schema, OK: FirstFailure(judged) == nil, Findings: judged}
}

func (s Standard) apply(f Finding) Finding {
	if s.FailUnchecked && f.IsUnchecked() {
		f.Status = StatusFail
		f.Code = NotChecked
		f.Hint = cmp.Or(f.Hint, "Supply what it lacks, or drop --fail-unchecked.")
	}
	return f.FatalIf(s.Strict)
}
