package bootstrap

import (
	"time"

	"github.com/hashicorp/go-hclog"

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

// Options are the flags of run, prepare and check: the command line is parsed
// straight into them, and each tag has the flag's help. Every zero value means the default.
//
//nolint:lll // a struct tag cannot be split
type Options struct {
	// Command is `consul agent ARGS`, `agent ARGS` or bare ARGS.
	Command []string `kong:"-"`

	Peers    []string      `name:"peer" type:"peers" placeholder:"NAME" help:"Peer to wait for and join; {0..2} expands, and 'exec=PROGRAM ARGS' runs a program that prints addresses. Default: the agent's retry_join."`
	Streak   int           `group:"gate" type:"positive" placeholder:"N" help:"Good rounds of lookups in a row that open the gate. Default: 10."`
	Interval time.Duration `group:"gate" type:"positive" placeholder:"D" help:"Pause between rounds; it widens up to 1s after a bad one. Default: 50ms."`
	// MinPeers is a pointer since zero has a meaning: do not wait.
	MinPeers    *int          `group:"gate" type:"count-or-auto" placeholder:"N|auto" help:"Other agents that must resolve; with a number, only a streak opens the gate. Default: auto, which is bootstrap_expect - 1 for a new server, else 1."`
	Timeout     time.Duration `group:"gate" type:"positive" placeholder:"D" help:"Longest wait for the peers. Default: 5m."`
	OnTimeout   OnTimeout     `group:"gate" placeholder:"auto|fail|start" help:"What follows a timeout. Default: auto, which fails only a new server whose names gave no address."`
	Nameservers []string      `group:"gate" name:"nameserver" placeholder:"ADDR" help:"Nameserver in place of resolv.conf's. Addresses are then written in place of names."`

	// GossipKey, if not nil, is the text of CONSUL_INIT_GOSSIP_KEY.
	GossipKey         *string `kong:"-"`
	GossipKeyFile     string  `placeholder:"FILE" help:"File with the gossip key, or with several during a rotation, kept out of ps. Or set CONSUL_INIT_GOSSIP_KEY."`
	RequireEncryption bool    `help:"Fail if there is no gossip key."`

	NodeIDMode nodeid.Mode `name:"node-id-mode" placeholder:"auto|derive|random|off" help:"How a missing node ID is made. Default: auto."`
	Out        string      `placeholder:"FILE" help:"The generated config. Default: DATA_DIR/consul-init/agent.json."`
	Skip       []string    `placeholder:"CHECK" help:"Check to skip, by the name in its findings: config, gossip-key, peers and so on."`
	Disable    bool        `help:"Skip all but the config, which is still written with the key and the --peer names."`

	// NoHandover is --handover off.
	NoHandover bool `kong:"-"`
	// FollowUpCommand is the path of a consul-init binary and the word follow-up.
	// Run starts it for an agent that may not find its peers by itself. If it is empty, there is no follow-up.
	FollowUpCommand []string `kong:"-"`

	// Variables are the names in the environment. A misspelt CONSUL_INIT_ variable among them is reported.
	Variables []string `kong:"-"`

	// These apply to Check alone.
	Strict, FailUnchecked, Offline bool `kong:"-"`

	Logger hclog.Logger `kong:"-"`
}

// Request returns the options as consul-init's own packages take them. Other programs have no use for it.
func (o Options) Request() agent.Request {
	r := agent.Request{
		Command:           o.Command,
		Peers:             o.Peers,
		Streak:            o.Streak,
		Interval:          o.Interval,
		MinPeers:          o.MinPeers,
		Timeout:           o.Timeout,
		OnTimeout:         string(o.OnTimeout),
		Nameservers:       o.Nameservers,
		GossipKeyFile:     o.GossipKeyFile,
		RequireEncryption: o.RequireEncryption,
		NodeIDMode:        o.NodeIDMode,
		Out:               o.Out,
		Skip:              o.Skip,
		Disable:           o.Disable,
		NoHandover:        o.NoHandover,
		FollowUpCommand:   o.FollowUpCommand,
		Variables:         o.Variables,
	}
	if o.GossipKey != nil {
		r.GossipKey = new(secret.New(*o.GossipKey))
	}
	return r
}

func (o Options) log() hclog.Logger {
	if o.Logger == nil {
		return hclog.NewNullLogger()
	}
	return o.Logger
}
