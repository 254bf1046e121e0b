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
		snapshot string
		rejoin   bool
		want     string
	}{
		{snapshot: me, want: "[]"},
		{snapshot: me + peer, want: "[10.0.0.2:8301]"},
		{snapshot: me + peer + "not-alive: a peer\n", want: "[]"},
		{snapshot: peer + "leave\n", want: "[]"},
		{snapshot: peer + "leave\n", rejoin: true, want: "[10.0.0.2:8301]"},
		{snapshot: me + "alive: cut 10.", want: "[]"},
	} {
		dir := dirWith(t, "serf/local.snapshot", c.snapshot)
		got := ReadRemembered(machine.Local().Disk, dir, "me", c.rejoin).Peers
		if fmt.Sprint(got) != c.want {
			t.Errorf("%q gives %v, want %s", c.snapshot, got, c.want)
		}
	}
}
