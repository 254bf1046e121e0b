//go:build unix

package plan

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/nodeid"
)

const (
	keyA = "3Zk9yU0hQm5vR2x8cE1hTw=="
	keyB = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startIn decides the start of a client with a real data directory and a made-up network.
func startIn(t *testing.T, dir string, request agent.Request, peers agent.Peers) agent.Start {
	t.Helper()
	host := machinetest.New(nil)
	host.Disk = machine.Local().Disk
	host.Files = host.Disk
	request.Command = []string{"consul", "agent", "-data-dir=" + dir, "-retry-join=consul"}
	facts, err := onhost.ReadFacts(host, request)
	must(t, err)
	return agent.Settle(agent.Decide(facts), peers)
}

func apply(ctx context.Context, s agent.Start) (command []string, logged string, err error) {
	var log bytes.Buffer
	command, err = For(s).Apply(ctx, hclog.New(&hclog.LoggerOptions{Output: &log}))
	return command, log.String(), err
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func withNamesake(presence gossip.Presence) agent.Peers {
	former := gossip.Member{Name: "worker-1", Addr: netip.MustParseAddrPort("10.0.0.2:8301")}
	return agent.Peers{Survey: &agent.Survey{Namesake: &agent.ProbedMember{Member: former, Presence: presence}}}
}

func TestWhatIsPlanned(t *testing.T) {
	twoKeys := agent.Request{GossipKey: new(secret.New(keyA + "\n" + keyB))}
	for name, c := range map[string]struct {
		request agent.Request
		peers   agent.Peers
		want    string
	}{
		"a first start":   {want: "write-node-id write-config"},
		"--disable":       {request: agent.Request{Disable: true}, want: "write-config"},
		"several keys":    {request: twoKeys, want: "write-node-id write-config write-keyring"},
		"nobody was met":  {request: agent.Request{FollowUpCommand: []string{"self"}}, want: "write-node-id write-config follow-up"},
		"a live namesake": {peers: withNamesake(gossip.Present), want: "write-node-id write-config"},
		"a gone namesake": {peers: withNamesake(gossip.Absent), want: "write-node-id write-config await-leader handover"},
		"a silent one":    {peers: withNamesake(gossip.Silent), want: "await-failure write-node-id write-config await-leader handover"},
	} {
		dir := t.TempDir()
		var kinds []string
		for _, action := range For(startIn(t, dir, c.request, c.peers)).Actions() {
			kinds = append(kinds, action.Kind)
		}
		if got := strings.Join(kinds, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if written, _ := os.ReadDir(dir); len(written) > 0 {
			t.Errorf("%s: planning wrote %v", name, written)
		}
	}
}

func TestApplyWritesTheFilesAndNamesTheConfig(t *testing.T) {
	dir := t.TempDir()
	s := startIn(t, dir, agent.Request{GossipKey: new(secret.New(keyA))}, agent.Peers{})
	command, logged, err := apply(t.Context(), s)
	must(t, err)
	if command[2] != "-config-file="+s.Out.Path {
		t.Errorf("the command is %q", command)
	}
	if config := read(t, s.Out.Path); !strings.Contains(config, keyA) || strings.Contains(logged, keyA) {
		t.Errorf("the key belongs in the config and not in the log:\n%s\n%s", config, logged)
	}
	if id := read(t, nodeid.Path(dir)); id != s.Identity.ID {
		t.Errorf("the stored ID is %q, want %q", id, s.Identity.ID)
	}
}

func TestWhatAppearsDuringTheWaitIsKept(t *testing.T) {
	const theirID, theirRing = "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812", `["` + keyB + `"]`
	dir := t.TempDir()
	s := startIn(t, dir, agent.Request{GossipKey: new(secret.New(keyA + "\n" + keyB))}, agent.Peers{})
	must(t, os.Mkdir(filepath.Dir(datadir.LANKeyring(dir)), 0o700))
	must(t, os.WriteFile(datadir.LANKeyring(dir), []byte(theirRing), 0o600))
	must(t, os.WriteFile(nodeid.Path(dir), []byte(theirID), 0o600))

	_, _, err := apply(t.Context(), s)
	must(t, err)
	id := read(t, nodeid.Path(dir))
	ring := read(t, datadir.LANKeyring(dir))
	if id != theirID || ring != theirRing {
		t.Errorf("the ID is %s, and the keyring %s", id, ring)
	}
}

func TestAConfigThatCannotBeWrittenStopsOnlyAnAgentThatNeedsIt(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, safefile.OwnDir), nil, 0o600))

	command, _, err := apply(t.Context(), startIn(t, dir, agent.Request{}, agent.Peers{}))
	if err != nil || strings.Contains(strings.Join(command, " "), "-config-file") {
		t.Errorf("with only tuning at stake, the command is %q (%v)", command, err)
	}
	_, _, err = apply(t.Context(), startIn(t, dir, agent.Request{GossipKey: new(secret.New(keyA))}, agent.Peers{}))
	if failure, is := errors.AsType[*exit.Error](err); !is || failure.Code != exit.CannotWrite {
		t.Errorf("with the key at stake, the error is %v", err)
	}
}

func TestTheWaitForAnotherWriterIsBounded(t *testing.T) {
	for name, c := range map[string]struct {
		heldFor, waits time.Duration
		warns          bool
	}{
		"it finishes": {heldFor: 3 * time.Second, waits: 3 * time.Second},
		"it is stuck": {heldFor: time.Hour, waits: 10 * time.Second, warns: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			s := startIn(t, dir, agent.Request{}, agent.Peers{})
			unlock := safefile.For(dir).Lock(t.Context(), filepath.Join(dir, safefile.OwnDir, "lock"), func() {})
			release := time.AfterFunc(c.heldFor, unlock)
			defer release.Stop()

			started := time.Now()
			_, logged, err := apply(t.Context(), s)
			must(t, err)
			waited := time.Since(started)
			warned := strings.Contains(logged, "going on without the lock")
			if waited < c.waits || waited > c.waits+time.Second || warned != c.warns {
				t.Errorf("%s: it waited %v, and logged:\n%s", name, waited, logged)
			}
			if read(t, nodeid.Path(dir)) != s.Identity.ID {
				t.Errorf("%s: the ID was not written", name)
			}
		})
	}
}
