package followup

import (
	"os"

	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/keyring"
)

// job is what the follow-up needs to know. It comes over a pipe, since it holds the keys.
type job struct {
	contact.Joiner
	// AgentPID and AgentRunID together name one process, even if its PID is used again.
	AgentPID   int
	AgentRunID string
	// Keys, Programs and Token are the Joiner's secrets, which its own JSON leaves out.
	Keys, Programs []string
	Token          string
	// Detached is set for the second of the two processes.
	Detached bool
}

// newJob is for the agent that this process is about to become.
func newJob(s agent.Start) job {
	joiner := contact.NewJoiner(s.Local, contact.SettledGossip(s))
	joiner.Met = s.Peers.Met
	joiner.RememberedVoters = s.RememberedVoters()
	joiner.FormerSelf = s.FormerSelf()
	joiner.LastRun = s.LastRun()
	j := job{Joiner: joiner, AgentPID: os.Getpid(), AgentRunID: process.RunID(os.Getpid())}
	if s.MayFindNameHeld() {
		j.NewID = s.Identity.ID
		j.Token = s.Token().V.Reveal()
	}
	for _, key := range joiner.Keys {
		j.Keys = append(j.Keys, key.Base64())
	}
	for _, program := range joiner.Programs {
		j.Programs = append(j.Programs, program.Command.Reveal())
	}
	return j
}

// joiner returns the Joiner with its secrets put back.
func (j job) joiner() (contact.Joiner, error) {
	joiner := j.Joiner
	joiner.Token = secret.New(j.Token)
	for _, text := range j.Keys {
		key, err := keyring.Parse(text)
		if err != nil {
			return contact.Joiner{}, err
		}
		joiner.Keys = append(joiner.Keys, key)
	}
	for i, command := range j.Programs {
		program, err := discover.ParseProgram(command, i)
		if err != nil {
			return contact.Joiner{}, err
		}
		joiner.Programs = append(joiner.Programs, program)
	}
	return joiner, nil
}
