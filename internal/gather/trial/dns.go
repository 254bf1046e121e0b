package trial

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/miekg/dns"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// lookupTime leaves time to ask why a lookup failed.
const lookupTime = 1800 * time.Millisecond

func (t *Trial) lookUpServers(ctx context.Context) outcome.DNS {
	addr, open := t.agent.Network.Listening("dns")
	if !open {
		return outcome.DNS{}
	}
	found := outcome.DNS{Addr: addr, Name: dns.Fqdn("consul.service." + t.agent.Config.Domain.V)}
	found.Err = blameSilence(func() error { return lookUp(ctx, addr, found.Name) })

	if found.Err != nil && t.api != nil {
		servers, err := t.api.CatalogServers(consulapi.WithoutToken(ctx))
		found.SeenOverHTTP = len(servers) > 0
		found.HTTPErr = err
		found.MayReadService = err == nil && !found.SeenOverHTTP && t.mayReadServersService(ctx)
	}
	return found
}

// mayReadServersService asks about the token that DNS uses. An agent that does not deny by default would always say yes.
func (t *Trial) mayReadServersService(ctx context.Context) bool {
	if !t.agent.Config.DeniesByDefault() {
		return false
	}
	denied, err := t.api.Authorize(consulapi.WithoutToken(ctx), consulapi.Permission{Resource: "service", Access: "read", Name: "consul"})
	return err == nil && len(denied) == 0
}

// lookUp asks for SRV records, which a cluster has whether its addresses are IPv4 or IPv6.
func lookUp(ctx context.Context, addr netip.AddrPort, name string) error {
	client := dns.Client{Timeout: lookupTime}
	reply, _, err := client.ExchangeContext(ctx, new(dns.Msg).SetQuestion(name, dns.TypeSRV), addr.String())
	switch {
	case os.IsTimeout(err):
		return consulapi.ErrNoAnswer
	case err != nil:
		return err
	case len(reply.Answer) > 0:
		return nil
	case reply.Rcode == dns.RcodeSuccess, reply.Rcode == dns.RcodeNameError:
		return outcome.ErrNoRecord
	}
	return fmt.Errorf("it answers %s", dns.RcodeToString[reply.Rcode])
}
