package dnswait

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync"

	"github.com/miekg/dns"
)

// search is what a Resolver has learned about one name.
//
// The first lookup walks all candidates. Later ones send two queries: A and
// AAAA for the candidate that resolves, or, while none does, one for the
// preferred and one for the others in turn.
type search struct {
	network *network
	// name has a final dot.
	name string
	// lateAddresses holds a token once a late reply has brought addresses.
	lateAddresses chan struct{}

	mu         sync.Mutex
	candidates []*candidate
	likeliest  *candidate
	preferred  *candidate
	walked     bool
	// settled means that a walk ended at the preferred, so none ahead of it resolves.
	settled   bool
	resolving bool
	// queue holds the probes that have yet to take their turn in this lap.
	queue []*probe
	laps  int
	// wildcard is the last walk's answer if it came from a wildcard, that of
	// wildcardCandidate. Consul gets no further than that candidate.
	wildcard          Answer
	wildcardCandidate *candidate
}

// newSearch returns nil if there is nothing to ask, or nobody.
func newSearch(n *network, name string) *search {
	names := n.candidates(name)
	if len(names) == 0 || len(n.Nameservers) == 0 {
		return nil
	}
	s := &search{network: n, name: dns.Fqdn(name), lateAddresses: make(chan struct{}, 1)}
	newProbe := func(name string, qtype uint16) *probe {
		p := n.newProbe(name, qtype)
		p.late.news = s.lateAddresses
		return p
	}
	if strings.Contains(name, ".") {
		s.candidates = append(s.candidates, &candidate{main: newProbe(s.name, dns.TypeANY)})
	}
	likeliest := n.likeliest(name)
	for _, full := range names {
		c := &candidate{newProbe(full, dns.TypeA), newProbe(full, dns.TypeAAAA)}
		if s.candidates = append(s.candidates, c); full == likeliest || s.likeliest == nil {
			s.likeliest, s.preferred = c, c
		}
	}
	return s
}

func (s *search) lookup(ctx context.Context) Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.walked:
		return s.walk(ctx, eachServer)
	case s.resolving:
		// Replies to earlier queries must not hide an outage.
		defer s.takeLateAddresses()
		// Consul would try again at once, so one lost query is no outage.
		return s.accept(s.preferred.ask(ctx, withRetries, gaveAddresses))
	case s.takeLateAddresses():
		return s.walk(ctx, lateReplyFirst)
	}
	return s.poll(ctx)
}

// aheadOfHosts returns what memberlist's own query gives, which Consul prefers
// to the hosts file.
func (s *search) aheadOfHosts(ctx context.Context) []netip.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.candidates[0]; c.direct() {
		return askBriefly(ctx, c.main.request(c.main.poll)).addrs
	}
	return nil
}

// accept takes a reply for the preferred.
func (s *search) accept(r reply) Answer {
	s.resolving = r.found()
	if direct, bareName := s.candidates[0], s.bareName(); !s.resolving && direct.direct() && (s.preferred == direct || s.preferred == bareName) {
		// Waiting is cheaper over UDP, unless only TCP gets a reply.
		next := bareName
		if errors.Is(bareName.main.last.err, errTimeout) && direct.main.last.conclusive() {
			next = direct
		}
		s.preferred, s.settled = next, s.settled && next == s.preferred
	}
	return Answer{Addrs: r.addrs, Err: r.err}
}

// bareName returns the candidate with A and AAAA and no search domain.
func (s *search) bareName() *candidate {
	for _, c := range s.candidates {
		if !c.direct() && c.main.name == s.name {
			return c
		}
	}
	return s.likeliest
}
