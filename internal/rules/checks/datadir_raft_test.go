package checks_test

import (
	"errors"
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
		"not the default in 1.18": {args: server, adjust: with(18, false), want: unread},
		"nor in 1.19":             {args: server, adjust: with(19, false), want: unread},
		"but for an experiment":   {args: server, hcl: `experiments = ["resource-apis"]`, adjust: with(19, false)},
		"the default since 1.20":  {args: server, adjust: with(20, false)},
		"the default":             {args: server, adjust: with(21, false)},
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

func TestARaftConfigurationThatCannotBeRead(t *testing.T) {
	judgeSituations(t, map[string]situation{
		"is warned of": {
			args:   "-server -bootstrap",
			adjust: func(f *agent.Facts) { f.Disk.V.RaftErr = errors.New("raft.db: it is damaged") },
			want:   "warn raft-unreadable",
			says:   saying("told from another", "it is damaged"),
		},
	})
}
