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
	// Err says why there is no address.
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
	config Config

	mu       sync.Mutex
	searches map[string]*search
}

// NewResolver returns a Resolver that has learned nothing yet.
func NewResolver(config Config) *Resolver {
	return &Resolver{config: config, searches: map[string]*search{}}
}

// Lookup is a LookupFunc.
func (r *Resolver) Lookup(ctx context.Context, name string) Answer {
	if addrs := r.config.lookUpHosts(name); len(addrs) > 0 {
		return Answer{Addrs: addrs}
	}
	r.mu.Lock()
	s := r.searches[name]
	if s == nil {
		s = newSearch(r.config, name)
		r.searches[name] = s
	}
	r.mu.Unlock()
	if len(s.candidates) == 0 || len(r.config.Nameservers) == 0 {
		return Answer{Err: errors.New("not a valid name, or no nameserver")}
	}
	return s.lookup(ctx)
}
