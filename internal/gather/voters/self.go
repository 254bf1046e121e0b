package voters

import (
	"errors"
	"fmt"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// Self reads what the local server tells the others while it waits. Its error says
// why the server cannot take part in the rule for empty disks.
func Self(l agent.Local) (election.Server, error) {
	self := election.Server{
		Name: l.Config.NodeName.V,
		ID:   agent.Settle(l, agent.Peers{}).ForeseenID(),
		Addr: l.RaftAddr(),
	}
	if contact.RPC(l).Mute {
		return self, errors.New("the running servers cannot be asked, since the TLS files were not read")
	}
	if !l.Disk.V.RaftState.V {
		return self, nil
	}

	term, index, err := raftlog.Last(machine.Local().Disk, l.Config.DataDir.V)
	switch {
	case err != nil:
		return self, fmt.Errorf("the end of this server's log cannot be read: %w", err)
	case index == 0:
		// A bare term is no data.
		return self, nil
	case len(l.Disk.V.Raft) == 0:
		return self, errors.New("the voters cannot be read from this server's log")
	}
	self.Log = &election.Log{Last: election.Position{Term: term, Index: index}}
	for _, server := range l.Disk.V.Raft {
		if server.Voter {
			voter := election.Voter{ID: strings.ToLower(server.ID), Addr: consulapi.ParseAddress(server.Address)}
			self.Log.Voters = append(self.Log.Voters, voter)
		}
	}
	return self, nil
}
