package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// reportedError is a failure with which a report has ended, so the log need not repeat it.
type reportedError struct{ error }

func (e reportedError) Unwrap() error { return e.error }

// sumUp ends a text report with the cause and the fix of its first failure, and returns that
// failure. It does nothing if there is none. hasSteps says that the report has steps for its first finding.
func sumUp(w io.Writer, findings []finding.Finding, hasSteps bool) error {
	at := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Status == finding.StatusFail })
	if at < 0 {
		return nil
	}

	first := findings[at]
	summary := &exit.Error{Cause: first.Message, Fix: first.Hint}
	if at == 0 && hasSteps {
		summary.Fix = "To fix it, follow the steps above."
	}
	if _, err := fmt.Fprintf(w, "\nIn short: %s\n", oneLine(summary)); err != nil {
		return first.Err()
	}
	return reportedError{first.Err()}
}
