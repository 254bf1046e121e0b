package bootstrap

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/nodeid"
)

// The gate's defaults.
const (
	DefaultStreak   = 10
	DefaultInterval = 50 * time.Millisecond
)

// OnTimeout says what follows when the gate stays shut.
type OnTimeout string

// By default a new server fails, and every other agent starts.
const (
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

	// Strict and Offline apply to Check alone.
	Strict, Offline bool

	Logger hclog.Logger
}

// normalized fills the defaults in, expands Peers and gives Nameservers a port.
func (o Options) normalized() (Options, error) {
	o.Streak, o.Interval = cmp.Or(o.Streak, DefaultStreak), cmp.Or(o.Interval, DefaultInterval)
	if o.Logger == nil {
		o.Logger = hclog.NewNullLogger()
	}
	err := o.validate()
	if err == nil {
		o.Peers, err = expandPeers(o.Peers)
	}
	if err == nil {
		o.Nameservers, err = withDNSPort(o.Nameservers)
	}
	return o, err
}

func (o Options) validate() error {
	modes := []nodeid.Mode{"", nodeid.ModeAuto, nodeid.ModeDerive, nodeid.ModeRandom, nodeid.ModeOff}
	switch {
	case o.Streak < 0 || o.Interval < 0 || o.Timeout < 0:
		return exit.Errorf(exit.Usage, "Give a value above zero.", "--streak, --interval or --timeout is negative")
	case o.MinPeers != nil && *o.MinPeers < 0:
		return exit.Errorf(exit.Usage, "Give a count, or 0 to wait for none.", "--min-peers is negative")
	case !slices.Contains([]OnTimeout{"", OnTimeoutFail, OnTimeoutStart}, o.OnTimeout):
		return exit.Errorf(exit.Usage, "Give fail or start.", "--on-timeout cannot be %q", o.OnTimeout)
	case !slices.Contains(modes, o.NodeIDMode):
		return exit.Errorf(exit.Usage, "Give auto, derive, random or off.", "--node-id-mode cannot be %q", o.NodeIDMode)
	case o.Out != "" && !strings.HasSuffix(o.Out, ".json"):
		return exit.Errorf(exit.Usage, "Give a name that ends in .json: Consul would skip any other.", "--out %s does not end in .json", o.Out)
	}
	for _, name := range o.Skip {
		if !slices.Contains(checkNames(), name) {
			return exit.Errorf(exit.Usage, "The checks are "+strings.Join(checkNames(), ", ")+".", "--skip names no check: %q", name)
		}
	}
	return nil
}

func expandPeers(patterns []string) ([]string, error) {
	var entries []string
	for _, pattern := range patterns {
		if _, err := dnswait.ParsePeer(pattern, 1); isProvider(err) {
			entries = append(entries, pattern)
			continue
		}
		names, err := dnswait.Expand(strings.TrimSpace(pattern))
		if err != nil {
			return nil, exit.Errorf(exit.Usage, "Write it like consul-{0..2}.consul.", "--peer %.80q: %v", agentconfig.Show(pattern), err)
		}
		for _, name := range names {
			if _, err := dnswait.ParsePeer(name, 1); err != nil {
				return nil, exit.Errorf(exit.Usage, entryFix(err), "--peer %.80q: %v", agentconfig.Show(name), err)
			}
		}
		if entries = append(entries, names...); len(entries) > dnswait.MaxPeers {
			return nil, exit.Errorf(exit.Usage, "List the servers only, or one name for them all.", "--peer gives more than the limit of %d peers", dnswait.MaxPeers)
		}
	}
	return entries, nil
}

func withDNSPort(nameservers []string) ([]string, error) {
	var servers []string
	for _, text := range nameservers {
		server, err := netip.ParseAddrPort(text)
		if addr, addrErr := netip.ParseAddr(strings.Trim(text, "[]")); addrErr == nil {
			server, err = netip.AddrPortFrom(addr, 53), nil
		}
		if err != nil || server.Port() == 0 {
			return nil, exit.Errorf(exit.Usage, "Give an IP address, with a port if it is not 53.", "--nameserver cannot be %q", text)
		}
		servers = append(servers, server.String())
	}
	return servers, nil
}
