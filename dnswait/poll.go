package dnswait

import (
	"context"
	"net/netip"
	"slices"
)

// poll spends two queries on a name that did not resolve last time.
func (s *search) poll(ctx context.Context) Answer {
	own, other := s.preferred.main, s.nextInTurn()
	polling, stop := s.untilLateAddresses(ctx)
	main, side := s.network.both(polling, own.request(own.poll), other.request(other.poll), reply.found)
	if stop() && !main.found() && !side.found() {
		return s.walk(ctx, lateReplyFirst)
	}
	mainIsNew, sideIsNew := s.isNewAddress(own, main), s.isNewAddress(other, side)
	if other == s.preferred.v6 {
		main, mainIsNew, sideIsNew = merge(main, side), mainIsNew || sideIsNew, false
	}
	switch {
	case mainIsNew && (s.settled || len(s.candidates) == 1) && s.wildcardCandidate == nil:
		return s.accept(main)
	case mainIsNew || sideIsNew:
		// The name has appeared. One more walk shows whether an earlier candidate has too.
		return s.walk(ctx, withRetries)
	case s.wildcardCandidate != nil:
		return s.wildcard
	}
	return s.accept(main)
}

// isNewAddress reports whether r holds addresses other than the wildcard's. It keeps
// those of the wildcard current.
func (s *search) isNewAddress(p *probe, r reply) bool {
	if !r.found() || s.wildcardCandidate == nil || p != s.wildcardCandidate.main && p != s.wildcardCandidate.v6 {
		return r.found()
	}
	if !slices.ContainsFunc(r.addrs, func(addr netip.Addr) bool { return slices.Contains(s.wildcard.Addrs, addr) }) {
		return true
	}
	s.wildcard.Addrs = merge(s.wildcardCandidate.main.last, s.wildcardCandidate.v6.last).addrs
	return false
}

// nextInTurn returns the probe that goes along with the preferred's.
func (s *search) nextInTurn() *probe {
	// Some nameservers say NXDOMAIN for a name that only lacks the type asked for.
	const distrustEvery = 4
	for {
		if len(s.queue) == 0 {
			s.laps++
			for _, c := range s.candidates {
				if s.queue = append(s.queue, c.main, c.v6); c == s.wildcardCandidate {
					break
				}
			}
		}
		p := s.queue[0]
		s.queue = s.queue[1:]
		if p == nil || p == s.preferred.main {
			continue
		}
		owner := s.candidates[slices.IndexFunc(s.candidates, func(c *candidate) bool { return c.main == p || c.v6 == p })]
		if p == owner.main || !owner.main.last.absent() || s.laps%distrustEvery == 0 {
			return p
		}
	}
}
