package finding

import (
	"fmt"

	"github.com/consul-init/consul-init/internal/host/exit"
)

// Status is a finding's result.
type Status string

// The statuses. StatusSkip also stands for "could not check".
const (
	StatusOK   Status = "ok"
	StatusWarn Status = "warn"
	StatusFail Status = "fail"
	StatusSkip Status = "skip"
)

// Code names a kind of fault, and never changes. Every warning and failure has one.
type Code string

// Finding is one result of a check.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Source is the flag, variable or file that the finding is about.
	Source string `json:"source"`
	Code   Code   `json:"code,omitempty"`
	// Subject is the agent or workload that it is about, where there are several.
	Subject string `json:"subject,omitempty"`
	// File and Line place it in a deployment file.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Unexamined marks a skip for lack of access or input. IsUnchecked reads it.
	Unexamined bool `json:"-"`
	// KeepsOut marks a fault with which the agent would be no working member of its cluster.
	KeepsOut bool `json:"-"`
}

// OK says that all is well.
func OK(format string, args ...any) Finding {
	return Finding{Status: StatusOK, Message: fmt.Sprintf(format, args...)}
}

// Skip says that something was not checked.
func Skip(format string, args ...any) Finding {
	return Finding{Status: StatusSkip, Message: fmt.Sprintf(format, args...)}
}

// Unchecked is a Skip for lack of access or input. Its message is "could not check", and then the text.
func Unchecked(format string, args ...any) Finding {
	return Skip("could not check "+format, args...).AsUnchecked()
}

// AsUnchecked marks a Skip that says in words of its own that something could not be checked.
func (f Finding) AsUnchecked() Finding {
	f.Unexamined = true
	return f
}

// IsUnchecked reports whether something could not be checked.
// It is false for what the user has skipped, and for what does not apply.
func (f Finding) IsUnchecked() bool {
	return f.Status == StatusSkip && f.Unexamined
}

// Warn names a fault with which Consul still starts.
func Warn(code Code, hint, format string, args ...any) Finding {
	return Finding{Status: StatusWarn, Code: code, Message: fmt.Sprintf(format, args...), Hint: hint}
}

// Fail names a fault that stops the agent.
func Fail(code Code, hint, format string, args ...any) Finding {
	return Warn(code, hint, format, args...).FatalIf(true)
}

// From sets the Source.
func (f Finding) From(source string) Finding {
	f.Source = source
	return f
}

// About sets the Subject.
func (f Finding) About(subject string) Finding {
	f.Subject = subject
	return f
}

// FatalIf makes a warning a failure.
func (f Finding) FatalIf(fatal bool) Finding {
	if fatal && f.Status == StatusWarn {
		f.Status = StatusFail
	}
	return f
}

// KeepsOutIf marks a fault that would keep the agent out of its cluster.
func (f Finding) KeepsOutIf(keepsOut bool) Finding {
	f.KeepsOut = keepsOut
	return f
}

// AtMostWarning makes a failure a warning.
func (f Finding) AtMostWarning() Finding {
	if f.Status == StatusFail {
		f.Status = StatusWarn
	}
	return f
}

// String gives the place, the check, the message and the source.
func (f Finding) String() string {
	text := f.Check + ": " + f.Message
	if f.Source != "" {
		text += " (from " + f.Source + ")"
	}
	switch {
	case f.File == "":
		return text
	case f.Line == 0:
		return f.File + ": " + text
	}
	return fmt.Sprintf("%s:%d: %s", f.File, f.Line, text)
}

// Err returns the finding as a reason to stop.
func (f Finding) Err() *exit.Error {
	return &exit.Error{Code: exit.CheckFailed, Cause: f.String(), Fix: f.Hint}
}

// FirstFailure returns the first failure as an error, or nil.
func FirstFailure(findings []Finding) error {
	for _, f := range findings {
		if f.Status == StatusFail {
			return f.Err()
		}
	}
	return nil
}

// OrElse returns findings, or only the fallback if there are none.
func OrElse(findings []Finding, fallback Finding) []Finding {
	if len(findings) == 0 {
		return []Finding{fallback}
	}
	return findings
}
