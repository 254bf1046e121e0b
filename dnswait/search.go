package dnswait

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// Most queries get quickTimeout, so that a dead nameserver costs little. Every
// few misses one gets the full timeout and the first nameserver, so that a slow
// one is still heard.
const (
	quickTimeout = time.Second
	patientEvery = 4
)

// search is what a Resolver has learned about one name.
//
// The first lookup walks all candidates. Later ones send two queries: A and
// AAAA for the candidate that resolves, or, while none does, one for the
// favourite and one for the others in turn.
type search struct {
	config     Config
	name       string
	candidates []string

	mu        sync.Mutex
	walked    bool
	favourite int
	// settled means that a walk ended at the favourite, so none ahead of it resolves.
	settled   bool
	resolving bool
	// exists marks candidates that lack an A record, and so may have an AAAA.
	exists []bool
	turn   int
	// wildcard is the last walk's answer if it came from a wildcard. Then only
	// the candidates ahead of it, up to limit, are still worth asking for.
	wildcard Answer
	limit    int
	server   int
	tcp      bool
	misses   int
}

func newSearch(config Config, name string) *search {
	candidates := config.candidates(name)
	return &search{
		config: config, name: name, candidates: candidates,
		favourite: config.likeliest(name, candidates),
		exists:    make([]bool, len(candidates)), limit: len(candidates),
	}
}

func (s *search) lookup(ctx context.Context) Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	var answer Answer
	switch {
	case !s.walked:
		answer = s.walk(ctx)
	case s.resolving:
		answer = s.accept(s.transport().addresses(ctx, s.candidates[s.favourite]))
	default:
		answer = s.poll(ctx)
	}
	if answer.Err != nil {
		if s.misses++; s.patient() {
			s.server = 0
		}
	}
	return answer
}

func (s *search) patient() bool { return s.misses%patientEvery == patientEvery-1 }

func (s *search) transport() transport {
	timeout := cmp.Or(s.config.Timeout, quickTimeout)
	if !s.patient() {
		timeout = min(timeout, quickTimeout)
	}
	return transport{server: s.config.Nameservers[s.server], timeout: timeout, tcp: s.tcp}
}

// accept takes a reply for the favourite.
func (s *search) accept(r reply) Answer {
	s.resolving, s.tcp = r.err == nil, r.viaTCP
	if !r.conclusive() {
		s.nextServer()
	}
	return Answer{Addrs: r.addrs, Err: r.err}
}

func (s *search) nextServer() { s.server = (s.server + 1) % len(s.config.Nameservers) }

// walk tries the candidates in order, each on one nameserver after another.
func (s *search) walk(ctx context.Context) Answer {
	s.walked, s.wildcard, s.limit = true, Answer{}, len(s.candidates)
	var unanswered []int
	var cause error
	for i := range s.candidates {
		r := s.askEachServer(ctx, i)
		if r.err == nil {
			// DNS may have come back in mid-walk, and a later candidate may be another cluster.
			for _, earlier := range unanswered {
				if again := s.askEachServer(ctx, earlier); again.err == nil {
					return s.settle(ctx, earlier, again)
				}
			}
			return s.settle(ctx, i, r)
		}
		if !r.conclusive() {
			unanswered = append(unanswered, i)
		}
		if i == s.favourite {
			cause = r.err
		}
	}
	return Answer{Err: cause}
}

func (s *search) askEachServer(ctx context.Context, candidate int) reply {
	var r reply
	for range s.config.Nameservers {
		if r = s.transport().addresses(ctx, s.candidates[candidate]); r.conclusive() {
			break
		}
		s.nextServer()
	}
	s.exists[candidate] = !errors.Is(r.err, errNXDomain)
	return r
}

func (s *search) settle(ctx context.Context, candidate int, r reply) Answer {
	domain := strings.TrimPrefix(s.candidates[candidate], dns.CanonicalName(s.name))
	if domain != "" && s.answersAnyName(ctx, domain, r) {
		s.wildcard = Answer{Addrs: r.addrs, Wildcard: strings.TrimSuffix(domain, ".")}
		s.limit, s.settled = candidate, false
		if s.favourite >= candidate {
			s.favourite = 0
		}
		return s.wildcard
	}
	s.favourite, s.settled = candidate, true
	return s.accept(r)
}

func (s *search) answersAnyName(ctx context.Context, domain string, got reply) bool {
	probe := question{"consul-init-" + strings.ToLower(rand.Text()) + "." + domain, dns.TypeA}
	if got.addrs[0].Is6() {
		probe.qtype = dns.TypeAAAA
	}
	return slices.Contains(s.transport().ask(ctx, probe).addrs, got.addrs[0])
}

// poll spends two queries on a name that did not resolve last time.
func (s *search) poll(ctx context.Context) Answer {
	if s.limit == 0 {
		// The wildcard is in the first search domain, so the name can only appear there.
		if r := s.transport().addresses(ctx, s.candidates[0]); r.err != nil || slices.Contains(r.addrs, s.wildcard.Addrs[0]) {
			return s.wildcard
		}
		return s.walk(ctx)
	}
	other, qtype := s.nextInTurn()
	main, side := s.transport().askBoth(ctx, question{s.candidates[s.favourite], dns.TypeA}, question{s.candidates[other], qtype})
	s.exists[s.favourite] = !errors.Is(main.err, errNXDomain)
	if other == s.favourite {
		main, side.err = merge(main, side), errNoAddress
	} else if qtype == dns.TypeA {
		s.exists[other] = !errors.Is(side.err, errNXDomain)
	}
	switch {
	case main.err == nil && (s.settled || len(s.candidates) == 1):
		return s.accept(main)
	case main.err == nil || side.err == nil:
		// The name has appeared. One more walk shows whether an earlier candidate has too.
		return s.walk(ctx)
	case s.wildcard.Wildcard != "":
		return s.wildcard
	}
	return s.accept(main)
}

func (s *search) nextInTurn() (candidate int, qtype uint16) {
	for range 2 * s.limit {
		s.turn = (s.turn + 1) % (2 * s.limit)
		candidate = s.turn / 2
		if s.turn%2 == 0 && candidate != s.favourite {
			return candidate, dns.TypeA
		}
		if s.turn%2 == 1 && s.exists[candidate] {
			return candidate, dns.TypeAAAA
		}
	}
	return s.favourite, dns.TypeAAAA
}
