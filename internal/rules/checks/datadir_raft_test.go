package checks_test

import (
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

func TestStateThatIsOnlyInTheWAL(t *testing.T) {
	const server = "-server -bootstrap"
	with := func(minor int, hasRaftDB bool) func(*agent.Facts) {
		return func(f *agent.Facts) {
			f.Disk.V.OnlyInWAL = true
			f.Disk.V.HasRaftDB = hasRaftDB
			f.Consul.Version = consulcli.Version{Major: 1, Minor: minor}
		}
	}
	const unread = "fail raft-store-unread"

	judgeSituations(t, map[string]situation{
		"too old": {
			args:   server,
			adjust: with(14, false),
			want:   unread,
			says:   saying("1.15 or later"),
		},
		"not yet the default": {
			args:   server,
			adjust: with(16, false),
			want:   unread,
			says:   saying("raft_logstore"),
		},
		"chosen": {
			args:   server,
			hcl:    `raft_logstore { backend = "wal" }`,
			adjust: with(16, false),
		},
		"the default": {args: server, adjust: with(21, false)},
		"set to the other": {
			args:   server,
			hcl:    `raft_logstore { backend = "boltdb" }`,
			adjust: with(21, false),
			want:   unread,
		},
		"an older one left a file": {
			args:   server,
			adjust: with(21, true),
			want:   unread,
			says:   saying("raft.db"),
		},
	})
}
