package outcome

import (
	"fmt"
	"net/netip"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Pool is the agent's place in the LAN pool.
type Pool struct {
	// Alive means that it gossips, and lists itself as alive. Addr is what it advertises.
	Alive bool
	Addr  netip.AddrPort
	// Waiting means that consul-init holds it back, so Consul does not run yet.
	Waiting bool
	// Others counts the other live members that it knows, and Servers the live servers, itself included.
	Others, Servers int
	// ReachedBy names the members whose ping it answered, and NotReachedBy those whose ping it did not.
	ReachedBy, NotReachedBy []string
	// HeldAt is set if a server has a live member of the agent's name at that other address.
	HeldAt netip.AddrPort
}

// member goes by the pings of others, since a call to the agent's own address may fail behind NAT while all is well.
func member(f Facts) Result {
	result := membership(f)
	if len(f.Failed) > 0 {
		result.Message += fmt.Sprintf("; %s: %s", finding.Counted(len(f.Failed), "failed member"), few(f.Failed))
	}
	return result
}

func membership(f Facts) Result {
	pool := f.Pool
	name := f.Agent.Config.NodeName.V
	switch {
	case pool.Waiting:
		return skipped("%s has yet to start", name)
	case !pool.Alive:
		return notMember("%s does not gossip", name)
	case pool.HeldAt.IsValid():
		return notMember("the servers have the name %s at %v", name, pool.HeldAt)
	case pool.Servers == 0:
		return notMember("%s knows no live server", name)
	case len(pool.ReachedBy) > 0:
		return works("%s is reached at %v by %s", name, pool.Addr, few(pool.ReachedBy))
	case len(pool.NotReachedBy) > 0:
		return notMember("%s is not reached at %v by %s", name, pool.Addr, few(pool.NotReachedBy))
	case pool.Others == 0 && f.Agent.Config.BootstrapExpect.V > 1:
		return notMember("%s knows no other live member", name)
	case pool.Others == 0:
		return works("%s is the only live member", name)
	}
	return lacking("no member answered the request to ping %s", name)
}

func notMember(format string, args ...any) Result {
	const hint = `Read the lines with "memberlist" or "serf" in this agent's log, and in a server's.`
	line := fmt.Sprintf(format, args...)
	return fails(line, finding.Fail(finding.NotMember, hint, "%s, and the cause is not known", line)).explainedByAnyFailure()
}
