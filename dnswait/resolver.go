package dnswait

import (
	"context"
	"errors"
	"net/netip"
	"sync"
)

// Answer is the result of one lookup.
type Answer struct {
	Addrs []netip.Addr
	// WithPorts are further addresses, whose ports count in place of the peer's. A Resolver gives none.
	WithPorts []netip.AddrPort
	// Err says why there is no address. If os.IsTimeout holds for it, the reply
	// may still come, and a later lookup then gives it.
	Err error
	// Wildcard is the search domain that gave Addrs, if it gives them for any name.
	Wildcard string
}

// LookupFunc looks up one host name.
type LookupFunc func(ctx context.Context, name string) Answer

// Resolver looks names up as Consul will. It caches no address, but it learns
// which search domain and nameserver answer, so that repeating a lookup costs
// two queries. It is safe for concurrent use.
type Resolver struct {
	mu       sync.Mutex
	network  *network
	searches map[string]*search
}

// NewResolver returns a Resolver that has learned nothing yet.
func NewResolver(config Config) *Resolver {
	return &Resolver{network: newNetwork(config), searches: map[string]*search{}}
}

// Lookup is a LookupFunc.
func (r *Resolver) Lookup(ctx context.Context, name string) Answer {
	config, s := r.searchFor(name)
	listed := config.lookUpHosts(name)
	if len(listed) == 0 {
		if s == nil {
			return Answer{Err: errors.New("not a valid name, or no nameserver")}
		}
		return s.lookup(ctx)
	}

	// The hosts file lists the name, but Consul may ask DNS first.
	switch {
	case s == nil: // DNS cannot be asked
	case config.dnsComesFirst():
		answer := s.lookup(ctx)
		if answer.Err == nil && answer.Wildcard == "" {
			return answer
		}
	default:
		addrs := s.aheadOfHosts(ctx)
		if len(addrs) > 0 {
			return Answer{Addrs: addrs}
		}
	}
	return Answer{Addrs: listed}
}

// searchFor forgets all that was learned if resolv.conf has changed.
func (r *Resolver) searchFor(name string) (Config, *search) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if config, changed := r.network.reread(); changed {
		r.network = newNetwork(config)
		clear(r.searches)
	}
	if r.searches[name] == nil {
		r.searches[name] = newSearch(r.network, name)
	}
	return r.network.Config, r.searches[name]
}
