package followup

import (
	"encoding/json"
	"net/netip"
	"os"
	"os/exec"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// job is what the follow-up needs to know. It comes over a pipe, since it holds the keys.
type job struct {
	AgentPID           int
	AgentLife, DataDir string
	Self               agentconfig.Self
	Servers            int
	WatchesEvents      bool

	Peers       []dnswait.Peer
	Met         []netip.AddrPort
	Nameservers []string

	Keys                           []string
	VerifyIncoming, VerifyOutgoing bool
	RPC                            consulapi.RPC
	// API gets no token: the agent's own may not join, and none can be looked up without a leader.
	API consulapi.Endpoint

	// Detached is set for the second of the two processes.
	Detached bool
}

// Start leaves the follow-up behind for the agent that this process is about to become.
func Start(s agent.Start) error {
	client := s.Speaker()
	j := job{
		AgentPID: os.Getpid(), AgentLife: process.Life(os.Getpid()), DataDir: s.Config.DataDir.V,
		Self: s.Network.Self, Servers: s.Policy.Servers, WatchesEvents: s.Config.WatchesEvents,
		Peers: s.Joins.Gating(), Met: s.Peers.Met, Nameservers: s.Request.Nameservers,
		VerifyIncoming: client.VerifyIncoming, VerifyOutgoing: client.VerifyOutgoing, RPC: s.RPC(),
	}
	if api := s.OwnAPI(); api.TLS == (consulapi.TLS{}) || s.MayReadTLSFiles() {
		j.API = api
	}
	for _, key := range client.Keys {
		j.Keys = append(j.Keys, key.Base64())
	}
	first, err := spawn(s.Request.FollowUpCommand, j)
	if err != nil {
		return err
	}
	return first.Wait()
}

// detach starts a second process and lets the first end. Consul reaps no child
// that it did not start, so the follow-up must not be one.
func detach(j job) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dropInherited()
	j.Detached = true
	_, err = spawn(slices.Concat([]string{self}, os.Args[1:]), j)
	return err
}

func spawn(command []string, j job) (*exec.Cmd, error) {
	data, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(command[0], command[1:]...)
	// Under the entrypoint's name the binary would take its arguments for Consul's.
	cmd.Args[0], cmd.Stderr = "consul-init", os.Stderr
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	_, err = pipe.Write(data)
	return cmd, err
}
