package outcome

import (
	"crypto/x509"
	"errors"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Facts are the only input of the outcomes.
type Facts struct {
	Agent agent.Local
	// Pool, Raft and WAN are what gossip and the servers' status calls have shown.
	Pool Pool
	Raft Raft
	WAN  WAN
	Trials
}

// Trials are what came of using the agent as its users do.
type Trials struct {
	// Read is a consistent read through the agent.
	Read Attempt
	// Failed names the members that have failed.
	Failed []string
	// Certificate is the one that an auto_encrypt client has in memory, if one of its ports shows it.
	Certificate *x509.Certificate

	// Tried is false if the rest was left out, because Read failed. At is when it was tried.
	Tried bool
	At    time.Time
	// ServersEnforceACLs may differ from the agent's own settings.
	ServersEnforceACLs bool
	Registration       Registration
	DNS                DNS
	Datacenters        agent.Fact[[]Datacenter]
	Replication        agent.Fact[consulapi.Replication]
	// Missed are the datacenters that this server does not know, and another of its own datacenter reaches.
	Missed []MissedDatacenter
	// LacksSigningCA means that this secondary datacenter has the primary's Connect root, and no certificate to sign with.
	LacksSigningCA bool
}

// Attempt is the result of one request. The zero value is one that was not made.
type Attempt struct {
	State State
	// Err says why it failed, or could not be tried.
	Err error
}

// ErrNoTime is for a request that was made too late to blame anybody for its silence.
var ErrNoTime = errors.New("there was no time left to ask")
