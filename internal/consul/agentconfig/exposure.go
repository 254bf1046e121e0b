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
	endpoint := "/v1/operator/keyring"
	blocks := func(prefix Value[string]) bool { return prefix.Unknown || strings.HasPrefix(endpoint, prefix.V) }
	denies := c.aclEnabled.Unknown || c.ACLsEnabled() && (c.DefaultPolicy.V == "deny" || c.DefaultPolicy.Unknown)
	// No file overrides -hcl.
	mayDeny := c.Incomplete() && c.DefaultPolicy.Source != "-hcl"
	if denies || mayDeny || slices.ContainsFunc(c.blockedEndpoints, blocks) {
		return address, false
	}
	services := []Service{c.HTTP}
	if verify := c.API().VerifyIncoming; !verify.V && !verify.Unknown {
		services = append(services, c.HTTPS)
	}
	for _, service := range services {
		address = cmp.Or(service.Address, c.Client)
		for word := range strings.FieldsSeq(address.V) {
			if ip, err := netip.ParseAddr(strings.Trim(word, "[]")); service.Port.V > 0 && err == nil && !ip.IsLoopback() {
				return address, true
			}
		}
	}
	return address, false
}
