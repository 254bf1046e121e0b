package bootstrap

import (
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/nodeid"
)

// The gate's defaults.
const (
	DefaultStreak   = agent.DefaultStreak
	DefaultInterval = agent.DefaultInterval
)

// OnTimeout says what follows when the gate stays shut.
type OnTimeout string

// By default only a new server fails, and only if no name has given any address.
const (
	OnTimeoutAuto  OnTimeout = "auto"
	OnTimeoutFail  OnTimeout = "fail"
	OnTimeoutStart OnTimeout = "start"
)

// Options mirror the command line's flags. Every zero value means the default.
type Options struct {
	// Command is `consul agent ARGS`, `agent ARGS` or bare ARGS.
	Command []string

	// Peers replace the agent's retry_join at the gate, and are added to it.
	Peers    []string
	Streak   int
	Interval time.Duration
	// MinPeers is a pointer since zero has a meaning: do not wait.
	MinPeers    *int
	Timeout     time.Duration
	OnTimeout   OnTimeout
	Nameservers []string

	// GossipKey, if not nil, is the text of CONSUL_INIT_GOSSIP_KEY.
	GossipKey         *string
	GossipKeyFile     string
	RequireEncryption bool

	NodeIDMode nodeid.Mode
	Out        string
	Skip       []string
	Disable    bool

	// NoHandover is --handover off.
	NoHandover bool
	// FollowUpCommand is the path of a consul-init binary and the word follow-up.
	// Run starts it for an agent that may not find its peers by itself. If it is empty, there is no follow-up.
	FollowUpCommand []string

	// Variables are the names in the environment. A misspelt CONSUL_INIT_ variable among them is reported.
	Variables []string

	// These apply to Check alone.
	Strict, FailUnchecked, Offline bool

	Logger hclog.Logger
}

func (o Options) request() agent.Request {
	r := agent.Request{
		Command: o.Command,
		Peers:   o.Peers, Streak: o.Streak, Interval: o.Interval, MinPeers: o.MinPeers,
		Timeout: o.Timeout, OnTimeout: string(o.OnTimeout), Nameservers: o.Nameservers,
		GossipKeyFile: o.GossipKeyFile, RequireEncryption: o.RequireEncryption,
		NodeIDMode: o.NodeIDMode, Out: o.Out, Skip: o.Skip, Disable: o.Disable,
		NoHandover: o.NoHandover, FollowUpCommand: o.FollowUpCommand, Variables: o.Variables,
	}
	if o.GossipKey != nil {
		r.GossipKey = new(secret.New(*o.GossipKey))
	}
	return r
}

func (o Options) machine() machine.Machine {
	if o.Offline {
		return machine.Local().Offline("--offline")
	}
	return machine.Local()
}

func (o Options) log() hclog.Logger {
	if o.Logger == nil {
		return hclog.NewNullLogger()
	}
	return o.Logger
}
