//go:build linux

package e2e

import (
	"encoding/json"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

func TestDoctorComparesAutopilotWithTheConfig(t *testing.T) {
	wd := newWard(newWorld(t), false)
	server := wd.formedOf("server", 1)[0]
	server.settings["autopilot"] = settings{"server_stabilization_time": "1000ms"}
	server.configure().gets(0, "consul-init doctor --strict")
	server.settings["autopilot"] = settings{
		"server_stabilization_time": "3s", "last_contact_threshold": "1s", "min_quorum": 3, "max_trailing_logs": 500, "cleanup_dead_servers": false,
	}
	server.configure().gets(0, "consul-init doctor --format=json > report.json; cat report.json", "autopilot-differs", "min_quorum is 3 in the config and 0 in the cluster")
	var report diagnosis.Report
	must(t, json.Unmarshal([]byte(server.read("report.json")), &report))
	server.sh(report.Fix[0].Commands[0]).exits(0)
	server.gets(0, "consul-init doctor --strict")
}

func TestDoctorNamesAStrandedClientAfterARestore(t *testing.T) {
	wd := newWard(newWorld(t), false)
	old, client := wd.formedOf("old", 1)[0], wd.admit("worker", nil)
	wd.start(client)
	client.gets(0, "consul catalog nodes -node-meta=consul-network-segment= | grep worker")
	old.sh("consul snapshot save backup.snap").exits(0)
	server := wd.formedOf("new", 1)[0]
	// The leader drops the client once a minute, so each look has a restore of its own.
	restoreAndAsk := "consul snapshot restore " + old.path("backup.snap") + " && consul-init doctor"

	server.gets(0, restoreAndAsk+" --strict && consul catalog nodes", "worker")
	old.sh("consul leave").exits(0)
	server.gets(0, restoreAndAsk, "clients-stranded", "worker", "old servers cannot start again")
	client.stop()
	wd.start(client)
	server.gets(0, "consul-init doctor --strict", "2 live members")
}
