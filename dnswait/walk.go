package dnswait

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// walk tries the candidates in order, each on one nameserver after another.
func (s *search) walk(ctx context.Context, e effort) Answer {
	s.walked, s.wildcard, s.wildcardCandidate, s.queue = true, Answer{}, nil, nil
	var unanswered []*candidate
	var cause error
	for _, c := range s.candidates {
		r := c.ask(ctx, e, everyProbe)
		if r.found() {
			// DNS may be slow or have come back in mid-walk, and a later candidate may be another cluster.
			for _, earlier := range unanswered {
				again := fullTimeout
				if earlier.direct() {
					again = once
				}
				if r := earlier.ask(ctx, again, everyProbe); r.found() {
					return s.settle(ctx, earlier, r)
				}
			}
			return s.settle(ctx, c, r)
		}
		if !r.conclusive() {
			unanswered = append(unanswered, c)
		}
		if c == s.preferred {
			cause = r.err
		}
	}
	return Answer{Err: cause}
}

func (s *search) settle(ctx context.Context, c *candidate, r reply) Answer {
	domain := strings.TrimPrefix(c.main.name, s.name)
	if domain == "" || !s.answersAnyName(ctx, domain, r) {
		s.preferred, s.settled = c, true
		return s.accept(r)
	}
	at, last := slices.Index(s.candidates, c), len(s.candidates)-1
	if bareName := s.candidates[last]; s.candidates[0].direct() && bareName.main.name == s.name {
		// A name with a dot of its own is worth more than a wildcard's guess.
		s.candidates = slices.Insert(s.candidates[:last], at, bareName)
		return s.walk(ctx, eachServer)
	}
	s.wildcard, s.wildcardCandidate, s.settled = Answer{Addrs: r.addrs, Wildcard: strings.TrimSuffix(domain, ".")}, c, false
	if slices.Index(s.candidates, s.preferred) > at {
		s.preferred = c
	}
	return s.wildcard
}

func (s *search) answersAnyName(ctx context.Context, domain string, got reply) bool {
	qtype := dns.TypeA
	if got.addrs[0].Is6() {
		qtype = dns.TypeAAAA
	}
	if got.delay > quickTimeout {
		// So slow a nameserver will not say in time, and Consul would take its answer too.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, grace)
		defer cancel()
	}
	anyName := s.network.newProbe("consul-init-"+strings.ToLower(rand.Text())+"."+domain, qtype)
	return slices.Contains(anyName.ask(ctx, once).addrs, got.addrs[0])
}
