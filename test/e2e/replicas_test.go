//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hashicorp/consul/api"
)

// overwriteTheLeader has both followers come back with old disks while their leader is paused.
// It then follows them, and alone has the key "lost".
func overwriteTheLeader(wd *ward) (odd *patient, others []*patient) {
	servers := wd.admitServers("server", 3)
	for _, p := range servers {
		p.settings["autopilot"] = settings{"server_stabilization_time": "1s", "cleanup_dead_servers": false}
	}
	wd.form("server", servers)
	leader, err := servers[0].client().Status().Leader()
	must(wd.t, err)
	i := slices.IndexFunc(servers, func(p *patient) bool { return strings.HasPrefix(leader, p.Addr.String()+":") })
	odd, others = servers[i], slices.Delete(slices.Clone(servers), i, i+1)
	for _, p := range others {
		p.copyDisk()
	}
	odd.gets(0, "consul kv put lost acknowledged")
	odd.gets(0, "consul kv get -stale lost")
	odd.Signal(syscall.SIGSTOP)
	for _, p := range others {
		p.killAndRestoreDisk()
	}
	wd.start(others...)
	wd.slowly("the others lead", func() error { return others[0].try("consul kv get kept") })
	odd.Signal(syscall.SIGCONT)
	return odd, others
}

func TestAReplicaThatDiffersIsSavedAndRefilled(t *testing.T) {
	wd := newWard(newWorld(t), true)
	odd, others := overwriteTheLeader(wd)
	found := []string{"To fix it (replicas-differ)", "the KV data of " + odd.Name}
	diagnosed := func(p *patient) (printed string) {
		wd.slowly("doctor finds the replica", func() error {
			err := p.try("consul-init doctor")
			if printed = fmt.Sprint(err); !holdsAll(printed, found...) {
				return errors.New(printed)
			}
			return nil
		})
		return printed
	}
	diagnosed(odd)
	others[0].sh("for i in 1 2 3 4 5 6 7 8; do consul kv put later/$i; done").exits(0)
	wd.ends(0, func() *node { return others[0].doctor() }, "could not check whether the KV data", "key:read")
	others[0].gets(0, "CONSUL_HTTP_ADDR=127.0.0.1:1 consul-init doctor", "the API that the token is for does not name this agent's leader")
	printed := diagnosed(others[1])
	if strings.Contains(printed, managementToken) || strings.Contains(printed, "acknowledged") {
		t.Error("a token or a value is shown")
	}

	others[1].cures(printed)
	odd.gets(0, "consul-init doctor --strict --fail-unchecked")
	odd.sh("consul kv get -stale lost").exits(1, "No key exists")
	odd.sh("consul kv get -stale later/1").exits(0)
	reader := wd.admit("reader", nil)
	reader.sh("exec consul agent -dev -hcl=disable_update_check=true").logs("Synced node info")
	reader.sh("consul snapshot restore " + odd.data + "/replica-*.snap").exits(0)
	reader.gets(0, "consul kv get lost", "acknowledged")
}

func TestBusyReplicasAgreeAndALargeStoreIsNotRead(t *testing.T) {
	servers := newWard(newWorld(t), false).formedOf("server", 3)
	ctx, stop := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	for _, p := range servers {
		traffic.Go(func() {
			// The reports are judged, and a write that fails changes none.
			for kv, serial := p.client().KV(), 0; ctx.Err() == nil; serial++ {
				_, _ = kv.Put(&api.KVPair{Key: fmt.Sprint("busy/", serial%7), Value: fmt.Append(nil, serial)}, nil)
				_, _ = kv.Delete(fmt.Sprint("busy/", serial%5), nil)
			}
		})
	}
	for _, p := range slices.Repeat(servers, 2) {
		p.w.ends(0, func() *node {
			n := p.doctor("--fail-unchecked")
			if p.w.exitCode(n.Process); strings.Contains(n.Output(), "differs") {
				t.Errorf("a false alarm:\n%s", n.Output())
			}
			return n
		})
	}
	stop()

	for i := range 34 {
		_, err := servers[0].client().KV().Put(&api.KVPair{Key: fmt.Sprint("large/", i), Value: make([]byte, 500_000)}, nil)
		must(t, err)
	}
	servers[1].gets(0, "consul-init doctor --strict", "KV data of server-1 is the others': the KV store is larger than 16 MB")
}
