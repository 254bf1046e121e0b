package systemd

import (
	"os"

	"github.com/coreos/go-systemd/v22/journal"
)

// MarkNextLineAsError gives it the priority that `journalctl -p err` shows, if stderr leads to the journal.
func MarkNextLineAsError() {
	if is, _ := journal.StderrIsJournalStream(); is {
		_, _ = os.Stderr.WriteString("<3>")
	}
}
