package bootstrap

import (
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agentconfig"
)

const (
	// Clients are many, and each retry walks the search list.
	serverRetryInterval, clientRetryInterval = "2s", "5s"
	// Consul joins each address in turn, and a few are enough to find the rest.
	mostVerifiedAddresses = 32
)

// Config is the generated config. Unknown keys are fatal to Consul, so it has
// only keys that every version knows.
type Config struct {
	Encrypt       string   `json:"encrypt,omitempty"`
	RetryJoin     []string `json:"retry_join,omitempty"`
	RetryInterval string   `json:"retry_interval,omitempty"`
}

func (c Config) redacted() Config {
	if c.Encrypt != "" {
		c.Encrypt = agentconfig.Redacted
	}
	c.RetryJoin = slices.Clone(c.RetryJoin)
	for i, entry := range c.RetryJoin {
		c.RetryJoin[i] = agentconfig.Show(entry)
	}
	return c
}

// plan is what to write, and what to run.
type plan struct {
	// out is empty when there is no config to write.
	out     string
	config  Config
	command []string
}

func (a *agent) plan() plan {
	p := plan{out: a.out.path, command: a.command.asGiven()}
	if a.passThrough {
		// The agent's container still passes the file that it was promised.
		if a.purpose == forPrepare {
			p.out = a.opts.Out
		}
		return p
	}
	if p.out != "" && !a.out.alreadyPassed {
		// First among the files, so that the user's own win.
		p.command = slices.Insert(p.command, len(a.command.head), "-config-file="+p.out)
	}
	if a.ownKey.usable() {
		p.config.Encrypt = a.ownKey.key.Base64()
	}
	p.config.RetryJoin = a.retryJoin()
	// A shorter interval would use retry_max up sooner, or hit a provider's rate limit.
	if c := a.config; !a.opts.Disable && !c.RetryInterval.IsSet() && c.RetryMax.V <= 0 && !a.usesProvider() {
		p.config.RetryInterval = clientRetryInterval
		if c.Server.V {
			p.config.RetryInterval = serverRetryInterval
		}
	}
	return p
}

// retryJoin puts verified addresses ahead of the --peer entries, since DNS can
// fail again the instant after the gate opens. Prepare's file outlives
// container restarts, and by then an address may belong to another cluster.
func (a *agent) retryJoin() []string {
	namesAreUseless := len(a.opts.Nameservers) > 0
	var entries []string
	anyResolved := false
	if namesAreUseless || a.config.Server.V && a.purpose != forPrepare {
		for _, result := range a.round.Results {
			if !isName(result.Peer) {
				continue
			}
			anyResolved = anyResolved || result.Err == nil
			for _, addr := range result.Others {
				if len(entries) < mostVerifiedAddresses && !slices.Contains(entries, addr.String()) {
					entries = append(entries, addr.String())
				}
			}
		}
	}
	for _, entry := range a.opts.Peers {
		peer, err := dnswait.ParsePeer(entry, 1)
		if replaced := namesAreUseless && anyResolved && err == nil && isName(peer); !replaced {
			entries = append(entries, entry)
		}
	}
	return entries
}
