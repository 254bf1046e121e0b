//go:build linux

package systemd

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestMessages(t *testing.T) {
	const extend = "EXTEND_TIMEOUT_USEC=90000000\nSTATUS="
	path := filepath.Join(t.TempDir(), "notify")
	socket, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	received := func() string {
		_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
		// systemd reads no more than this.
		message := make([]byte, 4096)
		n, _, err := socket.ReadFrom(message)
		if err != nil || n == len(message) || !utf8.Valid(message[:n]) {
			t.Fatalf("systemd would drop %q (%v)", message[:n], err)
		}
		return string(message[:n])
	}

	for status, want := range map[string]string{
		"waiting for 2 peers":     "waiting for 2 peers",
		"a name\nREADY=1":         "a name READY=1",
		"a \xff byte":             "a ? byte",
		strings.Repeat("🜁", 5000): strings.Repeat("🜁", 500),
	} {
		Waiting(status)
		if got := received(); got != extend+want {
			t.Errorf("got %q, want the status %q", got, want)
		}
	}
	Starting()
	if got := received(); got != extend {
		t.Errorf("Starting sent %q", got)
	}
	if os.Getenv("NOTIFY_SOCKET") != path {
		t.Error("Consul would not find the socket")
	}
}
