package systemd

import (
	"fmt"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// extension is systemd's default start timeout, so that Consul has as long to
// join after a wait as it has without one. systemd never shortens a timeout for it.
const extension = 90 * time.Second

// Waiting shows status in `systemctl status`, and puts off the start timeout.
// Call it every few seconds for as long as the wait lasts.
func Waiting(status string) {
	// A line break would start another assignment, and systemd drops a message
	// of over 4 KiB whole.
	oneLine := strings.Join(strings.Fields(status), " ")
	oneLine = strings.ToValidUTF8(oneLine, "?")
	message := fmt.Sprintf("EXTEND_TIMEOUT_USEC=%d\nSTATUS=%.500s", extension.Microseconds(), oneLine)

	// NOTIFY_SOCKET stays set for Consul. A failure is no reason to stop a start.
	_, _ = daemon.SdNotify(false, message)
}

// Starting is for just before the exec. It clears the status, which Consul never
// sets and would otherwise keep for as long as it runs.
func Starting() { Waiting("") }
