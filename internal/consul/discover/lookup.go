package discover

import (
	"context"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/consul-init/consul-init/dnswait"
)

// Patient gives a slow nameserver the time that Consul does, which a gate gives it over several rounds.
func Patient(lookup dnswait.LookupFunc) dnswait.LookupFunc {
	const resolverTimeout = 5 * time.Second
	return func(ctx context.Context, name string) dnswait.Answer {
		answer := lookup(ctx, name)
		// The query for the last name of the search list has only just gone out.
		for sent := time.Now(); os.IsTimeout(answer.Err) && time.Since(sent) < resolverTimeout && ctx.Err() == nil; {
			time.Sleep(100 * time.Millisecond)
			answer = lookup(ctx, name)
		}
		return answer
	}
}

// NewLookup resolves as Consul will, or through nameservers if there are any.
func NewLookup(nameservers []string) dnswait.LookupFunc {
	config := dnswait.SystemConfig()
	switch {
	case len(nameservers) > 0:
		config.Nameservers = nameservers
	case runtime.GOOS == "windows": // which has no resolv.conf
		return func(ctx context.Context, name string) dnswait.Answer {
			addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
			for i := range addrs {
				addrs[i] = addrs[i].Unmap()
			}
			return dnswait.Answer{Addrs: addrs, Err: err}
		}
	}
	return dnswait.NewResolver(config).Lookup
}
