package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/consul-init/consul-init/internal/host/machine"
)

func dirWith(t *testing.T, name, content string) string {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestRememberedPeers(t *testing.T) {
	const me, peer = "alive: me 10.0.0.1:8301\n", "alive: a peer 10.0.0.2:8301\nclock: 4\n"
	for _, c := range []struct {
		snapshot     string
		rejoin, want bool
	}{
		{me, false, false}, {me + peer, false, true}, {me + peer + "not-alive: a peer\n", false, false},
		{peer + "leave\n", false, false}, {peer + "leave\n", true, true}, {me + "alive: cut 10.", false, false},
	} {
		if got := ReadMemory(machine.Local().Disk, dirWith(t, "serf/local.snapshot", c.snapshot), "me", c.rejoin).Peers; (fmt.Sprint(got) == "[10.0.0.2:8301]") != c.want || !c.want && len(got) > 0 {
			t.Errorf("%q gives %v", c.snapshot, got)
		}
	}
}
