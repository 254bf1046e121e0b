package agentconfig

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
)

// ServesKeyToAnyone returns a listener through which a caller on another host
// needs neither a token nor a certificate to read the gossip keys.
func (c *Config) ServesKeyToAnyone() (address Value[string], open bool) {
	if c.aclsMayDeny() || c.mayBlockEndpoint("/v1/operator/keyring") {
		return Value[string]{}, false
	}
	return c.openListener()
}

// RunsScriptsForAnyone returns a listener through which such a caller can register a check that runs a command.
func (c *Config) RunsScriptsForAnyone() (address Value[string], open bool) {
	blocked := c.mayBlockEndpoint("/v1/agent/check/register") && c.mayBlockEndpoint("/v1/agent/service/register")
	if !c.Scripts.V || c.aclsMayDeny() || blocked || len(c.writesOnlyFrom) > 0 {
		return Value[string]{}, false
	}
	return c.openListener()
}

// openListener returns an address of the API that other hosts reach without a certificate.
func (c *Config) openListener() (address Value[string], open bool) {
	services := []Service{c.HTTP}
	if verify := c.API().VerifyIncoming; !verify.V && !verify.Unknown {
		services = append(services, c.HTTPS)
	}
	for _, service := range services {
		address = cmp.Or(service.Address, c.Client)
		if service.Port.V > 0 && reachableFromOtherHosts(address.V) {
			return address, true
		}
	}
	return address, false
}

// aclsMayDeny is false only if ACLs are known to let in a caller who has no token.
func (c *Config) aclsMayDeny() bool {
	switch {
	case c.aclEnabled.Unknown:
		return true
	case c.Incomplete() && c.DefaultPolicy.Source != "-hcl":
		// A file that was not read may set the policy, unless -hcl does: no file overrides that.
		return true
	case !c.ACLsEnabled():
		return false
	}
	return c.DefaultPolicy.V == "deny" || c.DefaultPolicy.Unknown
}

func (c *Config) mayBlockEndpoint(endpoint string) bool {
	return slices.ContainsFunc(c.blockedEndpoints, func(prefix Value[string]) bool {
		return prefix.Unknown || strings.HasPrefix(endpoint, prefix.V)
	})
}

// reachableFromOtherHosts reports whether a list of addresses has an IP address that is not loopback.
func reachableFromOtherHosts(addresses string) bool {
	for word := range strings.FieldsSeq(addresses) {
		ip, err := netip.ParseAddr(strings.Trim(word, "[]"))
		if err == nil && !ip.IsLoopback() {
			return true
		}
	}
	return false
}
