package dnswait

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
)

const (
	// quickTimeout is how long a lookup waits for a nameserver that is not known
	// to be slow, so that a dead one costs little.
	quickTimeout = time.Second
	// grace is how long it waits for a reply that will hardly add anything.
	grace = 200 * time.Millisecond
	// maxLateSockets bounds the sockets that still listen for a late reply.
	maxLateSockets = 256
	// firstServerEvery is how many misses pass before the first nameserver is asked again.
	firstServerEvery = 4
)

// probe is one question, and what asking it has taught.
type probe struct {
	question
	network *network
	tcpOnly bool
	// routes has one for each nameserver, and current is the index of the one to ask next.
	routes  []*route
	current int
	asked   bool
	// misses counts the polls that a nameserver has answered with a no.
	misses int
	// last is the result of the last call of ask.
	last reply
	// hadAddresses means that the last reply, however late, held addresses.
	hadAddresses atomic.Bool
	late         lateReplies
}

// route is a probe's way to one nameserver.
type route struct {
	serverAndType
	via transport
	// slow means that its last reply took long, and gaveAddresses that it held some.
	slow, gaveAddresses atomic.Bool
}

func (n *network) newProbe(name string, qtype uint16) *probe {
	p := &probe{
		question: question{name: name, qtype: qtype},
		network:  n,
		tcpOnly:  n.options.useTCP || qtype == dns.TypeANY,
	}
	servers := n.Nameservers
	if qtype == dns.TypeANY {
		servers = []string{n.direct}
	}
	for _, server := range servers {
		r := &route{serverAndType: serverAndType{server: server, qtype: qtype}}
		if p.tcpOnly {
			r.via = overTCP
		}
		p.routes = append(p.routes, r)
	}
	return p
}

// effort is how hard a probe is asked.
type effort int

const (
	once           effort = iota // one query
	eachServer                   // until a nameserver gives a yes or a no
	lateReplyFirst               // the same, unless a late reply is at hand
	withRetries                  // as eachServer, for resolv.conf's number of attempts
	fullTimeout                  // each nameserver, for resolv.conf's whole timeout
)

func (p *probe) queries(e effort) int {
	switch e {
	case once:
		return 1
	case withRetries:
		return len(p.routes) * cmp.Or(p.network.options.attempts, defaultAttempts)
	default:
		return len(p.routes)
	}
}

// begin lets a probe's first query pass over nameservers that are known to be silent.
func (p *probe) begin() {
	if p.asked {
		return
	}
	p.asked = true
	notSilent := func(r *route) bool { return !p.network.isSilent(r.serverAndType) }
	p.current = max(0, slices.IndexFunc(p.routes, notSilent))
}

// ask tries one nameserver after another, as far as the effort goes.
func (p *probe) ask(ctx context.Context, e effort) reply {
	p.begin()
	for i := range p.queries(e) {
		r := p.askServer(ctx, p.routes[p.current], e)
		// A failure does not replace another nameserver's no.
		if i == 0 || r.conclusive() || !p.last.conclusive() {
			p.last = r
		}
		// Under rotate, Consul sooner or later hears every nameserver's opinion.
		final := r.conclusive() && !p.network.options.rotate
		if r.found() || final || ctx.Err() != nil {
			break
		}
		p.current = (p.current + 1) % len(p.routes)
	}
	return p.last
}

// poll asks once for a name that is missing. Consul always begins at the first
// nameserver, so a later one's no does not stand for long.
func (p *probe) poll(ctx context.Context) reply {
	r := p.ask(ctx, once)
	// A slow nameserver's no to an earlier poll says more than a timeout.
	late := p.late.peek(p.network.queryTimeout())
	if errors.Is(r.err, errTimeout) && late.conclusive() && !late.found() {
		return late
	}
	if r.conclusive() && !r.found() && !p.network.options.rotate {
		p.misses++
		if p.misses%firstServerEvery == 0 {
			p.current = 0
		}
	}
	return r
}

// askServer begins without EDNS, which some nameservers refuse or ignore. A reply
// that does not fit is fetched over TCP, or else with EDNS.
func (p *probe) askServer(ctx context.Context, route *route, e effort) reply {
	r := p.send(ctx, route, e)
	if errors.Is(r.err, errTruncated) {
		route.via = overTCP
		r = p.send(ctx, route, e)
		if !r.conclusive() {
			route.via = extendedUDP
			r = p.send(ctx, route, e)
		}
	}
	if r.conclusive() || p.tcpOnly || ctx.Err() != nil {
		return r
	}

	// Consul's releases differ in whether they use EDNS, so after a failure the next query tries the other way.
	if route.via == plainUDP {
		route.via = extendedUDP
	} else {
		route.via = plainUDP
	}
	return r
}
