package outcome

import (
	"errors"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// DNS is a lookup of the servers at the agent's own DNS port.
type DNS struct {
	// Addr is invalid if the port is off.
	Addr netip.AddrPort
	Name string
	// Err is nil if the name was found.
	Err error
	// A failed lookup is repeated over HTTP with no token, since a DNS reply gives no reason.
	// SeenOverHTTP means that the servers were found there, and HTTPErr is its error.
	SeenOverHTTP bool
	HTTPErr      error
	// MayReadService means that a request with no token may read the servers' service. So ACLs were meant to let DNS work.
	MayReadService bool
}

// ErrNoRecord is a reply that has no record. ACLs filter a reply down to that.
var ErrNoRecord = errors.New("it has no such record")

func dns(f Facts) Result {
	d := f.DNS
	defaultToken := f.Agent.DefaultToken()
	isFiltered := f.ServersEnforceACLs && errors.Is(d.Err, ErrNoRecord) && !d.SeenOverHTTP

	hint := `Read the lines with "dns" in this agent's log. If its domain or ports were edited, it needs a restart.`
	switch {
	case !d.Addr.IsValid():
		return skipped("the DNS port is off")
	case d.Err == nil:
		return works("%v finds %s", d.Addr, d.Name)
	case errors.Is(d.Err, ErrNoTime):
		return lacking("%v", d.Err)
	case consulapi.Limited(d.HTTPErr):
		return lacking("a rate limit refuses the lookup: %v", d.HTTPErr)
	case f.Agent.Config.Incomplete():
		return lacking("its port and domain may be in settings that could not be read")
	case f.primaryIsSilent():
		return skipped("tokens cannot be judged while the primary datacenter does not answer")
	case isFiltered && d.MayReadService:
		hint = "DNS uses the default token, or else the anonymous one. That has service:read, and also needs node:read."
	case isFiltered && !defaultToken.V.IsSet():
		return skipped("ACLs hide %s, and the agent has no token for DNS", d.Name)
	case isFiltered:
		hint = "DNS uses the default token, which needs service:read and node:read for all that it is to find."
	case consulapi.Denied(d.HTTPErr):
		hint = "DNS uses the default token, which the cluster refuses: " + d.HTTPErr.Error() + "."
	}
	failure := finding.Fail(finding.DNSFails, hint, "the DNS port %v does not find %s: %v", d.Addr, d.Name, d.Err)
	return fails(d.Name+" is not found", failure)
}
