package discover

import (
	"context"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/consul-init/consul-init/dnswait"
)

// RetryTimeouts repeats a lookup that times out, so that a slow nameserver gets as long as Consul
// would give it. It is for callers that look a name up once; the gate's rounds have the same effect.
func RetryTimeouts(lookup dnswait.LookupFunc) dnswait.LookupFunc {
	const resolverTimeout = 5 * time.Second
	return func(ctx context.Context, name string) dnswait.Answer {
		answer := lookup(ctx, name)
		// The time counts from here, since the query for the last name of the search list has only just gone out.
		sent := time.Now()
		for os.IsTimeout(answer.Err) && time.Since(sent) < resolverTimeout && ctx.Err() == nil {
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
	case runtime.GOOS == "windows": // it has no resolv.conf to take the nameservers from
		return lookUpThroughSystem
	}
	return dnswait.NewResolver(config).Lookup
}

func lookUpThroughSystem(ctx context.Context, name string) dnswait.Answer {
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
	}
	return dnswait.Answer{Addrs: addrs, Err: err}
}
