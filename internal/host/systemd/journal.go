package systemd

import (
	"os"

	"github.com/coreos/go-systemd/v22/journal"
)

// MarkNextLineAsError gives the next line on stderr the priority that `journalctl -p err`
// shows. It does nothing unless stderr leads to the journal.
func MarkNextLineAsError() {
	if toJournal, _ := journal.StderrIsJournalStream(); toJournal {
		_, _ = os.Stderr.WriteString("<3>")
	}
}
