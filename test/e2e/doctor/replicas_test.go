//go:build linux

package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
)

// overwriteTheLeader has both followers come back with old disks while their leader is paused.
// It then follows them, and alone has the key "lost".
func overwriteTheLeader(d *e2e.Deployment) (odd *e2e.Pod, others []*e2e.Pod) {
	servers := d.AddServers("server", 3)
	for _, p := range servers {
		p.Settings["autopilot"] = e2e.Settings{"server_stabilization_time": "1s", "cleanup_dead_servers": false}
	}
	d.Form("server", servers)
	leader, err := servers[0].AdminAPI().Status().Leader()
	e2e.Must(d.T, err)
	i := slices.IndexFunc(servers, func(p *e2e.Pod) bool { return strings.HasPrefix(leader, p.Addr.String()+":") })
	odd = servers[i]
	others = slices.Delete(slices.Clone(servers), i, i+1)
	for _, p := range others {
		p.CopyDisk()
	}
	odd.ShellUntil(0, "consul kv put lost acknowledged")
	odd.ShellUntil(0, "consul kv get -stale lost")
	odd.Signal(syscall.SIGSTOP)
	for _, p := range others {
		p.KillAndRestoreDisk()
	}
	d.Start(others...)
	d.UntilSlowly("the others lead", func() error { return others[0].Try("consul kv get kept") })
	odd.Signal(syscall.SIGCONT)
	return odd, others
}

func TestAReplicaThatDiffersIsSavedAndRefilled(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), true)
	odd, others := overwriteTheLeader(d)
	diagnosed := func(p *e2e.Pod, keep string) (report diagnosis.Report) {
		d.UntilSlowly("doctor finds the replica", func() error {
			report = (&operator{beside: p, keep: keep}).ask()
			if text := textOf(report); !e2e.HoldsAll(text, "To fix it (replicas-differ)", "the KV data of "+odd.Name) {
				return errors.New(text)
			}
			return nil
		})
		return report
	}
	if hasStep(diagnosed(odd, ""), diagnosis.Empty) {
		t.Error("doctor has chosen")
	}
	others[0].Shell("for i in 1 2 3 4 5 6 7 8; do consul kv put later/$i; done").Exits(0)
	d.RepeatUntil(0, func() *e2e.Node { return others[0].Doctor() }, "could not check whether the KV data", "key:read")
	others[0].ShellUntil(0, "CONSUL_HTTP_ADDR=127.0.0.1:1 consul-init doctor",
		"the API that the token is for does not name this agent's leader")
	report := diagnosed(others[1], others[0].Name)
	printed := textOf(report)
	if strings.Contains(printed, e2e.ManagementToken) || strings.Contains(printed, "acknowledged") {
		t.Error("a token or a value is shown")
	}

	cures(others[1], report)
	odd.ShellUntil(0, "consul-init doctor --strict --fail-unchecked")
	odd.Shell("consul kv get -stale lost").Exits(1, "No key exists")
	odd.Shell("consul kv get -stale later/1").Exits(0)
	reader := d.AddPod("reader", nil)
	reader.Shell("exec consul agent -dev -hcl=disable_update_check=true").WaitLog("Synced node info")
	reader.Shell("consul snapshot restore " + odd.DataDir + "/replica-*.snap").Exits(0)
	reader.ShellUntil(0, "consul kv get lost", "acknowledged")
}

func TestAReplicaThatDiffersCanBeKept(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), false)
	odd, others := overwriteTheLeader(d)
	waitDiagnosis(odd, "replicas-differ", "--keep "+odd.Addr.String())
	cures(odd, waitKeeping(odd, odd.Name, diagnosis.Restore))
	others[0].Shell("consul kv get -stale lost").Exits(0, "acknowledged")
}

// registerServices has a client of its own, since a large transaction can outlast the usual one's timeout.
func registerServices(p *e2e.Pod, count int) {
	const batchSize = 60
	admin, err := api.NewClient(&api.Config{
		Address:    p.HTTPAddr(),
		HttpClient: &http.Client{Transport: p, Timeout: e2e.Patience},
	})
	e2e.Must(p.T, err)

	for first := 0; first < count; first += batchSize {
		node := api.Node{Node: fmt.Sprint("external-", first), Address: "192.0.2.1"}
		ops := api.TxnOps{{Node: &api.NodeTxnOp{Verb: api.NodeSet, Node: node}}}
		for i := first; i < first+batchSize; i++ {
			name := fmt.Sprint("service-", i)
			set := api.ServiceTxnOp{Verb: api.ServiceSet, Node: node.Node, Service: api.AgentService{ID: name, Service: name}}
			ops = append(ops, &api.TxnOp{Service: &set})
		}
		done, _, _, err := admin.Txn().Txn(ops, nil)
		if !done {
			p.T.Fatalf("the services were not registered: %v", err)
		}
	}
}

// With 3,000 services, the followers get the snapshot's data well after the leader.
func TestARestoreUnderWayIsNoDifference(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), false)
	servers := d.FormedOf("server", 3)
	registerServices(servers[0], 3000)
	servers[0].Shell("consul snapshot save backup.snap").Exits(0)

	for round := range 3 {
		servers[0].ShellUntil(0, fmt.Sprint("consul kv delete kept && consul kv put later ", round))
		restore := servers[0].Shell("consul snapshot restore backup.snap")
		for restore.Running() {
			for _, n := range []*e2e.Node{servers[0].Doctor(), servers[1].Doctor(), servers[2].Doctor()} {
				d.ExitCode(n.Process)
				if strings.Contains(n.Output(), "differs") {
					t.Fatalf("a false alarm:\n%s", n.Output())
				}
			}
		}
		restore.Exits(0)
	}
	servers[0].ShellUntil(0, "consul-init doctor --fail-unchecked")
}

func TestBusyReplicasAgreeAndALargeStoreIsNotRead(t *testing.T) {
	servers := e2e.NewDeployment(e2e.NewWorld(t), false).FormedOf("server", 3)
	ctx, stop := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	for _, p := range servers {
		traffic.Go(func() {
			// The reports are judged, and a write that fails changes none.
			kv := p.AdminAPI().KV()
			for serial := 0; ctx.Err() == nil; serial++ {
				_, _ = kv.Put(&api.KVPair{Key: fmt.Sprint("busy/", serial%7), Value: fmt.Append(nil, serial)}, nil)
				_, _ = kv.Delete(fmt.Sprint("busy/", serial%5), nil)
			}
		})
	}
	for _, p := range slices.Repeat(servers, 2) {
		p.World.RepeatUntil(0, func() *e2e.Node {
			n := p.Doctor("--fail-unchecked")
			p.World.ExitCode(n.Process)
			if strings.Contains(n.Output(), "differs") {
				t.Errorf("a false alarm:\n%s", n.Output())
			}
			return n
		})
	}
	stop()

	for i := range 34 {
		_, err := servers[0].AdminAPI().KV().Put(&api.KVPair{
			Key:   fmt.Sprint("large/", i),
			Value: make([]byte, 500_000),
		}, nil)
		e2e.Must(t, err)
	}
	servers[1].ShellUntil(0, "consul-init doctor --strict",
		"KV data of server-1 is the others': the KV store is larger than 16 MB")
}
