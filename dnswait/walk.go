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
	s.walked = true
	s.wildcard = Answer{}
	s.wildcardCandidate = nil
	s.queue = nil

	var unanswered []*candidate
	var cause error
	for _, c := range s.candidates {
		r := c.ask(ctx, e, everyProbe)
		if r.found() {
			// DNS may be slow or have come back in mid-walk, and a later candidate may be another cluster.
			if earlier, earlierReply := askAgain(ctx, unanswered); earlier != nil {
				return s.settle(ctx, earlier, earlierReply)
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

// askAgain returns the first of candidates that gives addresses, or nil.
func askAgain(ctx context.Context, candidates []*candidate) (*candidate, reply) {
	for _, c := range candidates {
		e := fullTimeout
		if c.direct() {
			e = once
		}
		r := c.ask(ctx, e, everyProbe)
		if r.found() {
			return c, r
		}
	}
	return nil, reply{}
}

// settle ends a walk at c, which gave addresses. They count unless they come from a wildcard.
func (s *search) settle(ctx context.Context, c *candidate, r reply) Answer {
	domain := strings.TrimPrefix(c.main.name, s.name)
	isWildcard := domain != "" && s.answersAnyName(ctx, domain, r)
	if !isWildcard {
		s.preferred = c
		s.settled = true
		return s.accept(r)
	}

	position := slices.Index(s.candidates, c)
	last := len(s.candidates) - 1
	nameHasDot := s.candidates[0].direct()
	if bare := s.candidates[last]; nameHasDot && bare.main.name == s.name {
		// A name with a dot may resolve as it is, which is worth more than a wildcard. So it moves ahead.
		s.candidates = slices.Insert(s.candidates[:last], position, bare)
		return s.walk(ctx, eachServer)
	}

	s.wildcard = Answer{Addrs: r.addrs, Wildcard: strings.TrimSuffix(domain, ".")}
	s.wildcardCandidate = c
	s.settled = false
	if slices.Index(s.candidates, s.preferred) > position {
		s.preferred = c
	}
	return s.wildcard
}

// answersAnyName reports whether a random name in domain gives the same address as got.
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
