package dnswait

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/miekg/dns"
)

// candidate is one step of Consul's search: A and AAAA for a full name, or
// memberlist's ANY query over TCP, which has no second probe.
type candidate struct {
	main, v6 *probe
}

func (c *candidate) direct() bool { return c.v6 == nil }

// ask spends the effort on each probe for which worth is true, and one query on any other.
func (c *candidate) ask(ctx context.Context, e effort, worth func(*probe) bool) reply {
	if e == catchingUp {
		if r, complete := c.takeLateReply(); complete {
			return r
		}
	}
	request := func(p *probe) request {
		own := once
		if worth(p) {
			own = e
		}
		return p.request(func(ctx context.Context) reply { return p.ask(ctx, own) })
	}
	if c.direct() {
		return request(c.main).ask(ctx)
	}
	return merge(c.main.network.both(ctx, request(c.main), request(c.v6), func(r reply) bool { return r.found() || r.absent() }))
}

func everyProbe(*probe) bool      { return true }
func gaveAddresses(p *probe) bool { return p.fruitful.Load() }

// search is what a Resolver has learned about one name.
//
// The first lookup walks all candidates. Later ones send two queries: A and
// AAAA for the candidate that resolves, or, while none does, one for the
// favourite and one for the others in turn.
type search struct {
	network *network
	// name has a final dot.
	name string
	// lateNews holds a token once a late reply has brought addresses.
	lateNews chan struct{}

	mu         sync.Mutex
	candidates []*candidate
	likeliest  *candidate
	favourite  *candidate
	walked     bool
	// settled means that a walk ended at the favourite, so none ahead of it resolves.
	settled   bool
	resolving bool
	// queue holds the probes that have yet to take their turn in this lap.
	queue []*probe
	laps  int
	// wildcard is the last walk's answer if it came from a wildcard, that of
	// catchAll. Consul gets no further than that candidate.
	wildcard Answer
	catchAll *candidate
}

// newSearch returns nil if there is nothing to ask, or nobody.
func newSearch(n *network, name string) *search {
	names := n.candidates(name)
	if len(names) == 0 || len(n.Nameservers) == 0 {
		return nil
	}
	s := &search{network: n, name: dns.Fqdn(name), lateNews: make(chan struct{}, 1)}
	newProbe := func(name string, qtype uint16) *probe {
		p := n.newProbe(name, qtype)
		p.late.news = s.lateNews
		return p
	}
	if strings.Contains(name, ".") {
		s.candidates = append(s.candidates, &candidate{main: newProbe(s.name, dns.TypeANY)})
	}
	likeliest := n.likeliest(name)
	for _, full := range names {
		c := &candidate{newProbe(full, dns.TypeA), newProbe(full, dns.TypeAAAA)}
		if s.candidates = append(s.candidates, c); full == likeliest || s.likeliest == nil {
			s.likeliest, s.favourite = c, c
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
		defer s.takeLateNews()
		// Consul would try again at once, so one lost query is no outage.
		return s.accept(s.favourite.ask(ctx, insisting, gaveAddresses))
	case s.takeLateNews():
		return s.walk(ctx, catchingUp)
	}
	return s.poll(ctx)
}

// aheadOfHosts returns what memberlist's own query gives, which Consul prefers
// to the hosts file.
func (s *search) aheadOfHosts(ctx context.Context) []netip.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.candidates[0]; c.direct() {
		return afterthought(ctx, c.main.request(c.main.poll)).addrs
	}
	return nil
}

// accept takes a reply for the favourite.
func (s *search) accept(r reply) Answer {
	s.resolving = r.found()
	if direct, asItIs := s.candidates[0], s.asItIs(); !s.resolving && direct.direct() && (s.favourite == direct || s.favourite == asItIs) {
		// Waiting is cheaper over UDP, unless only TCP gets a reply.
		next := asItIs
		if errors.Is(asItIs.main.last.err, errTimeout) && direct.main.last.conclusive() {
			next = direct
		}
		s.favourite, s.settled = next, s.settled && next == s.favourite
	}
	return Answer{Addrs: r.addrs, Err: r.err}
}

// asItIs returns the candidate with A and AAAA and no search domain.
func (s *search) asItIs() *candidate {
	for _, c := range s.candidates {
		if !c.direct() && c.main.name == s.name {
			return c
		}
	}
	return s.likeliest
}

// walk tries the candidates in order, each on one nameserver after another.
func (s *search) walk(ctx context.Context, e effort) Answer {
	s.walked, s.wildcard, s.catchAll, s.queue = true, Answer{}, nil, nil
	var unanswered []*candidate
	var cause error
	for _, c := range s.candidates {
		r := c.ask(ctx, e, everyProbe)
		if r.found() {
			// DNS may be slow or have come back in mid-walk, and a later candidate may be another cluster.
			for _, earlier := range unanswered {
				again := patiently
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
		if c == s.favourite {
			cause = r.err
		}
	}
	return Answer{Err: cause}
}

func (s *search) settle(ctx context.Context, c *candidate, r reply) Answer {
	domain := strings.TrimPrefix(c.main.name, s.name)
	if domain == "" || !s.answersAnyName(ctx, domain, r) {
		s.favourite, s.settled = c, true
		return s.accept(r)
	}
	at, last := slices.Index(s.candidates, c), len(s.candidates)-1
	if asItIs := s.candidates[last]; s.candidates[0].direct() && asItIs.main.name == s.name {
		// A name with a dot of its own is worth more than a wildcard's guess.
		s.candidates = slices.Insert(s.candidates[:last], at, asItIs)
		return s.walk(ctx, eachServer)
	}
	s.wildcard, s.catchAll, s.settled = Answer{Addrs: r.addrs, Wildcard: strings.TrimSuffix(domain, ".")}, c, false
	if slices.Index(s.candidates, s.favourite) > at {
		s.favourite = c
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

// poll spends two queries on a name that did not resolve last time.
func (s *search) poll(ctx context.Context) Answer {
	own, other := s.favourite.main, s.nextInTurn()
	polling, stop := s.unlessLateNews(ctx)
	main, side := s.network.both(polling, own.request(own.poll), other.request(other.poll), reply.found)
	if stop() && !main.found() && !side.found() {
		return s.walk(ctx, catchingUp)
	}
	mainIsNews, sideIsNews := s.isNews(own, main), s.isNews(other, side)
	if other == s.favourite.v6 {
		main, mainIsNews, sideIsNews = merge(main, side), mainIsNews || sideIsNews, false
	}
	switch {
	case mainIsNews && (s.settled || len(s.candidates) == 1) && s.catchAll == nil:
		return s.accept(main)
	case mainIsNews || sideIsNews:
		// The name has appeared. One more walk shows whether an earlier candidate has too.
		return s.walk(ctx, insisting)
	case s.catchAll != nil:
		return s.wildcard
	}
	return s.accept(main)
}

// isNews reports whether r holds addresses other than the wildcard's. It keeps
// those of the wildcard current.
func (s *search) isNews(p *probe, r reply) bool {
	if !r.found() || s.catchAll == nil || p != s.catchAll.main && p != s.catchAll.v6 {
		return r.found()
	}
	if !slices.ContainsFunc(r.addrs, func(addr netip.Addr) bool { return slices.Contains(s.wildcard.Addrs, addr) }) {
		return true
	}
	s.wildcard.Addrs = merge(s.catchAll.main.last, s.catchAll.v6.last).addrs
	return false
}

// nextInTurn returns the probe that goes along with the favourite's.
func (s *search) nextInTurn() *probe {
	// Some nameservers say NXDOMAIN for a name that only lacks the type asked for.
	const distrustEvery = 4
	for {
		if len(s.queue) == 0 {
			s.laps++
			for _, c := range s.candidates {
				if s.queue = append(s.queue, c.main, c.v6); c == s.catchAll {
					break
				}
			}
		}
		p := s.queue[0]
		s.queue = s.queue[1:]
		if p == nil || p == s.favourite.main {
			continue
		}
		owner := s.candidates[slices.IndexFunc(s.candidates, func(c *candidate) bool { return c.main == p || c.v6 == p })]
		if p == owner.main || !owner.main.last.absent() || s.laps%distrustEvery == 0 {
			return p
		}
	}
}
