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
// preferred candidate and one for the others in turn.
type search struct {
	network *network
	// name has a final dot.
	name string
	// lateAddresses holds a token once a late reply has brought addresses.
	lateAddresses chan struct{}

	mu         sync.Mutex
	candidates []*candidate
	// likeliest is the guess at where the name will appear.
	likeliest *candidate
	// preferred is asked in every lookup. It starts as the likeliest, and then follows the replies.
	preferred *candidate
	walked    bool
	// settled means that a walk ended at the preferred candidate, so none ahead of it resolves.
	settled bool
	// resolving means that the preferred candidate gave addresses in the last lookup.
	resolving bool
	// queue holds the probes that polls have yet to ask in this lap through the candidates.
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
		p.late.notify = s.lateAddresses
		return p
	}

	// memberlist makes its own query first, but only for a name with a dot.
	if strings.Contains(name, ".") {
		s.candidates = append(s.candidates, &candidate{main: newProbe(s.name, dns.TypeANY)})
	}
	likeliest := n.likeliest(name)
	for _, full := range names {
		c := &candidate{main: newProbe(full, dns.TypeA), v6: newProbe(full, dns.TypeAAAA)}
		s.candidates = append(s.candidates, c)
		if full == likeliest || s.likeliest == nil {
			s.likeliest = c
			s.preferred = c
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
		// Late replies to earlier queries are dropped, so that they cannot hide an outage.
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

// accept makes the lookup's answer from a reply for the preferred candidate.
func (s *search) accept(r reply) Answer {
	s.resolving = r.found()
	if !s.resolving {
		s.chooseUDPOrTCP()
	}
	return Answer{Addrs: r.addrs, Err: r.err}
}

// chooseUDPOrTCP picks between the two candidates that ask for the name without a
// search domain, if one is preferred. Polling is cheaper over UDP, unless only TCP gets a reply.
func (s *search) chooseUDPOrTCP() {
	direct := s.candidates[0]
	bare := s.bareName()
	eitherIsPreferred := s.preferred == direct || s.preferred == bare
	if !direct.direct() || !eitherIsPreferred {
		return
	}

	next := bare
	if errors.Is(bare.main.last.err, errTimeout) && direct.main.last.conclusive() {
		next = direct
	}
	if next != s.preferred {
		s.preferred = next
		s.settled = false
	}
}

// bareName returns the candidate with A and AAAA and no search domain, or else the likeliest.
func (s *search) bareName() *candidate {
	for _, c := range s.candidates {
		if !c.direct() && c.main.name == s.name {
			return c
		}
	}
	return s.likeliest
}
