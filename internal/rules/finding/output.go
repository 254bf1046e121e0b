package finding

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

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
