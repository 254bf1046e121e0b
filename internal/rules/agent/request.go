package agent

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/nodeid"
)

// The gate's defaults.
const (
	DefaultStreak   = dnswait.DefaultStreak
	DefaultInterval = dnswait.DefaultInterval
	DefaultTimeout  = 5 * time.Minute
)

// The checks whose skipping also changes a decision, or spares a look at the host or a question to the peers.
const (
	CheckConfig    = "config"
	CheckGossipKey = "gossip-key"
	CheckNodeID    = "node-id"
	CheckPeers     = "peers"
	CheckAddress   = "address"
	CheckTLS       = "tls"
	CheckACL       = "acl"
	CheckCluster   = "cluster"
)

// The values of --on-timeout.
const (
	onTimeoutAuto  = "auto"
	onTimeoutFail  = "fail"
	onTimeoutStart = "start"
)

// Request is consul-init's own settings. Every zero value means the default.
type Request struct {
	Command []string

	Peers []string
	// Programs are taken out of Peers, where they start with exec=.
	Programs    []discover.Program
	Streak      int
	Interval    time.Duration
	MinPeers    *int
	Timeout     time.Duration
	OnTimeout   string
	Nameservers []string

	// GossipKey, if not nil, is the text of KeyVariable.
	GossipKey         *secret.Text
	GossipKeyFile     string
	RequireEncryption bool

	NodeIDMode nodeid.Mode
	Out        string
	Skip       []string
	Disable    bool
	NoHandover bool
	// FollowUpCommand starts the follow-up. Without it there is none.
	FollowUpCommand []string

	// Variables are the names in the environment, if these settings came from there.
	Variables []string

	// StartsLater means that another process starts the agent, as after prepare.
	// The generated config must then exist, and may be read long after it was written.
	StartsLater bool
	// DryRun allows what would hold a start up, such as reading a raft snapshot through.
	DryRun bool
}

// Normalized fills the defaults in, expands Peers and gives Nameservers a port.
// Its error names the flag that is at fault.
func (r Request) Normalized() (Request, error) {
	r.Streak = cmp.Or(r.Streak, DefaultStreak)
	r.Interval = cmp.Or(r.Interval, DefaultInterval)
	r.Timeout = cmp.Or(r.Timeout, DefaultTimeout)
	r.OnTimeout = cmp.Or(r.OnTimeout, onTimeoutAuto)
	r.NodeIDMode = cmp.Or(r.NodeIDMode, nodeid.ModeAuto)
	err := r.validate()
	if err != nil {
		return r, err
	}
	r.Peers, r.Programs, err = ParsePeers(r.Peers)
	if err != nil {
		return r, err
	}
	r.Nameservers, err = withDNSPort(r.Nameservers)
	return r, err
}

func (r Request) validate() error {
	modes := []nodeid.Mode{nodeid.ModeAuto, nodeid.ModeDerive, nodeid.ModeRandom, nodeid.ModeOff}
	switch {
	case r.Streak < 0 || r.Interval < 0 || r.Timeout < 0:
		return exit.Errorf(exit.Usage, "Give a value above zero.", "--streak, --interval or --timeout is negative")
	case r.MinPeers != nil && *r.MinPeers < 0:
		return exit.Errorf(exit.Usage, "Give a count, or 0 to wait for none.", "--min-peers is negative")
	case !slices.Contains([]string{onTimeoutAuto, onTimeoutFail, onTimeoutStart}, r.OnTimeout):
		return exit.Errorf(exit.Usage, "Give auto, fail or start.", "--on-timeout cannot be %q", secret.Show(r.OnTimeout))
	case !slices.Contains(modes, r.NodeIDMode):
		return exit.Errorf(exit.Usage, "Give auto, derive, random or off.",
			"--node-id-mode cannot be %q", secret.Show(string(r.NodeIDMode)))
	case r.Out != "" && !strings.HasSuffix(r.Out, ".json"):
		return exit.Errorf(exit.Usage, "Give a name that ends in .json: Consul would skip any other.",
			"--out %s does not end in .json", secret.ShowPath(r.Out))
	}
	return nil
}

func withDNSPort(nameservers []string) ([]string, error) {
	var servers []string
	for _, text := range nameservers {
		server, err := parseNameserver(text)
		if err != nil || server.Port() == 0 {
			return nil, exit.Errorf(exit.Usage, "Give an IP address, with a port if it is not 53.",
				"--nameserver cannot be %q", secret.Show(text))
		}
		servers = append(servers, server.String())
	}
	return servers, nil
}

func parseNameserver(text string) (netip.AddrPort, error) {
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return netip.AddrPortFrom(addr, 53), nil
	}
	return netip.ParseAddrPort(text)
}
