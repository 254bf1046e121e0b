//go:build linux

package run

import (
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

var (
	// runExample gives the command, and the output down to a line of dots.
	runExample = regexp.MustCompile("(?s)```console\n\\$ (consul-init run [^\n]*)\n(.+?\n)\\.\\.\\.\n```")
	timestamp  = regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\dT\S+ `)
	timeOrID   = regexp.MustCompile(`\b(waited|id)=\S+`)
)

// withoutTimesAndIDs leaves what is the same in each run.
func withoutTimesAndIDs(log string) string {
	return timeOrID.ReplaceAllString(timestamp.ReplaceAllString(log, ""), "$1=")
}

func TestTheREADMEShowsARealRun(t *testing.T) {
	w := e2e.NewWorld(t)
	readme, err := os.ReadFile("../../../README.md")
	e2e.Must(t, err)
	example := runExample.FindStringSubmatch(string(readme))
	if example == nil {
		t.Fatal("the README shows no run")
	}
	command, shown := example[1], example[2]

	server := w.Bare("server-1")
	e2e.Must(t, os.Symlink(w.ConsulInit, filepath.Join(server.Dir, "consul-init")))
	e2e.Must(t, os.Symlink(e2e.Tools.Consul, filepath.Join(server.Dir, "consul")))
	server.Env = []string{"PATH=" + server.Dir}

	// The peers are listed only once the first lookup has failed.
	w.Publish()
	server.Launch("sh", "-c", "exec "+command).WaitLog("peers missing")
	w.DNS.Serve(rig.Records(e2e.Service+rig.Domain,
		netip.MustParseAddr("127.0.0.1"),
		netip.MustParseAddr("127.0.0.2"),
		netip.MustParseAddr("127.0.0.3"),
	))
	server.WaitUp()

	if !strings.HasPrefix(withoutTimesAndIDs(server.Output()), withoutTimesAndIDs(shown)) {
		t.Errorf("%s prints:\n%s", command, server.Output())
	}
}
