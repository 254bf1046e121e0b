//go:build linux

package doctor

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestSnapshotRestoredOntoServersOfTheOldNames(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), true)
	old := d.FormedOf("server", 1)[0]
	backup := old.Path("backup.snap")
	old.Shell("consul snapshot save " + backup).Exits(0)
	next := d.Form("next", []*e2e.Pod{old.MovedTo("server-0", false)})[0]
	next.Shell("consul snapshot restore " + backup).Exits(0)
	next.ShellUntil(0, "consul-init doctor", "WARN node-id: the catalog has server-0", "at "+old.Addr.String())
	d.RepeatUntil(0, func() *e2e.Node {
		return next.Doctor("--strict")
	}, "could not check the servers' names in the catalog")
	d.RepeatUntil(78, func() *e2e.Node {
		return next.Doctor("--fail-unchecked")
	}, "FAIL cluster: could not check the servers' names")
}

func TestDoctorNamesAStrandedClientAfterARestore(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), false)
	old := d.FormedOf("old", 1)[0]
	client := d.AddPod("worker", nil)
	d.Start(client)
	client.ShellUntil(0, "consul catalog nodes -node-meta=consul-network-segment= | grep worker")
	old.Shell("consul snapshot save backup.snap").Exits(0)
	server := d.FormedOf("new", 1)[0]
	// The leader drops the client once a minute, so each look has a restore of its own.
	restoreAndAsk := "consul snapshot restore " + old.Path("backup.snap") + " && consul-init doctor"

	server.ShellUntil(0, restoreAndAsk+" --strict && consul catalog nodes", "worker")
	old.Shell("consul leave").Exits(0)
	server.ShellUntil(0, restoreAndAsk, "clients-stranded", "worker", "old servers cannot start again")
	client.Stop()
	d.Start(client)
	server.ShellUntil(0, "consul-init doctor --strict", "2 live members")
}
