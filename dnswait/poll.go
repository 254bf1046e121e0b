package dnswait

import (
	"context"
	"net/netip"
	"slices"
)

// poll spends two queries on a name that did not resolve last time.
func (s *search) poll(ctx context.Context) Answer {
	mainProbe := s.preferred.main
	sideProbe := s.nextInTurn()
	polling, stop := s.untilLateAddresses(ctx)
	main, side := s.network.both(polling, mainProbe.request(mainProbe.poll), sideProbe.request(sideProbe.poll), reply.found)
	heardLate := stop()
	if heardLate && !main.found() && !side.found() {
		return s.walk(ctx, lateReplyFirst)
	}

	mainIsNew := s.isNewAddress(mainProbe, main)
	sideIsNew := s.isNewAddress(sideProbe, side)
	if sideProbe == s.preferred.v6 {
		// Both replies are for the preferred candidate, and count as one.
		main = merge(main, side)
		mainIsNew = mainIsNew || sideIsNew
		sideIsNew = false
	}

	noneAhead := s.settled || len(s.candidates) == 1
	switch {
	case mainIsNew && noneAhead && s.wildcardCandidate == nil:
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
	if !r.found() {
		return false
	}
	c := s.wildcardCandidate
	if c == nil || !c.has(p) {
		return true
	}
	ofWildcard := func(addr netip.Addr) bool { return slices.Contains(s.wildcard.Addrs, addr) }
	if !slices.ContainsFunc(r.addrs, ofWildcard) {
		return true
	}
	s.wildcard.Addrs = merge(c.main.last, c.v6.last).addrs
	return false
}

// nextInTurn returns the probe that a poll asks beside the preferred candidate's.
func (s *search) nextInTurn() *probe {
	// NXDOMAIN for A makes it needless to ask for AAAA. But some nameservers say
	// it of a name that only lacks the type asked for, so every few laps ask anyway.
	const distrustEvery = 4
	for {
		if len(s.queue) == 0 {
			s.startLap()
		}
		p := s.queue[0]
		s.queue = s.queue[1:]
		if p == nil || p == s.preferred.main {
			continue
		}

		i := slices.IndexFunc(s.candidates, func(c *candidate) bool { return c.has(p) })
		owner := s.candidates[i]
		needless := p == owner.v6 && owner.main.last.absent()
		if !needless || s.laps%distrustEvery == 0 {
			return p
		}
	}
}

// startLap queues the probes of each candidate that Consul would reach.
func (s *search) startLap() {
	s.laps++
	for _, c := range s.candidates {
		s.queue = append(s.queue, c.main, c.v6)
		if c == s.wildcardCandidate {
			break
		}
	}
}
