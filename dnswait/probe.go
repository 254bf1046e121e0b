package dnswait

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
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
	// mostListening bounds the sockets that still listen for a late reply.
	mostListening = 256
	// firstServerEvery is how many misses pass before the first nameserver is asked again.
	firstServerEvery = 4
)

// network is what all lookups under one Config share.
type network struct {
	Config
	direct    string
	listening chan struct{}

	mu sync.Mutex
	// silent marks each nameserver and record type whose last query got no reply in time.
	silent map[channel]bool
}

type channel struct {
	server string
	qtype  uint16
}

func newNetwork(config Config) *network {
	n := &network{Config: config, listening: make(chan struct{}, mostListening), silent: map[channel]bool{}}
	if len(config.Nameservers) > 0 {
		n.direct = config.directNameserver()
	}
	return n
}

func (n *network) queryTimeout() time.Duration { return cmp.Or(n.Timeout, quickTimeout) }

func (n *network) isSilent(c channel) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.silent[c]
}

func (n *network) setSilent(c channel, silent bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.silent[c] = silent
}

// probe is one question, and what asking it has taught.
type probe struct {
	question
	network *network
	tcpOnly bool
	routes  []*route
	current int
	asked   bool
	misses  int
	last    reply
	// fruitful means that the last reply, however late, held addresses.
	fruitful atomic.Bool
	late     lateBox
}

// route is a probe's way to one nameserver.
type route struct {
	channel
	via carrier
	// slow and gave describe its last reply: it took long, and it held addresses.
	slow, gave atomic.Bool
}

func (n *network) newProbe(name string, qtype uint16) *probe {
	p := &probe{question: question{name, qtype}, network: n, tcpOnly: n.options.useTCP || qtype == dns.TypeANY}
	servers := n.Nameservers
	if qtype == dns.TypeANY {
		servers = []string{n.direct}
	}
	for _, server := range servers {
		r := &route{channel: channel{server, qtype}}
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
	once       effort = iota // one query
	eachServer               // until a nameserver gives a yes or a no
	catchingUp               // the same, unless a late reply is at hand
	insisting                // as eachServer, for resolv.conf's number of attempts
	patiently                // each nameserver, for resolv.conf's whole timeout
)

func (p *probe) queries(e effort) int {
	switch e {
	case once:
		return 1
	case insisting:
		return len(p.routes) * cmp.Or(p.network.options.attempts, defaultAttempts)
	default:
		return len(p.routes)
	}
}

// begin lets a probe's first query pass over nameservers that are known to be silent.
func (p *probe) begin() {
	if !p.asked {
		p.asked = true
		p.current = max(0, slices.IndexFunc(p.routes, func(r *route) bool { return !p.network.isSilent(r.channel) }))
	}
}

func (p *probe) ask(ctx context.Context, e effort) reply {
	p.begin()
	for i := range p.queries(e) {
		r := p.askServer(ctx, p.routes[p.current], e)
		if i == 0 || r.conclusive() || !p.last.conclusive() {
			p.last = r
		}
		// Under rotate, Consul sooner or later hears every nameserver's opinion.
		if r.found() || r.conclusive() && !p.network.options.rotate || ctx.Err() != nil {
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
	if late := p.late.peek(p.network.queryTimeout()); errors.Is(r.err, errTimeout) && late.conclusive() && !late.found() {
		return late
	}
	if r.conclusive() && !r.found() && !p.network.options.rotate {
		if p.misses++; p.misses%firstServerEvery == 0 {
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
		if r = p.send(ctx, route, e); !r.conclusive() {
			route.via = extendedUDP
			r = p.send(ctx, route, e)
		}
	}
	// Consul's releases differ in whether they use EDNS, so failures take turns.
	switch {
	case r.conclusive() || p.tcpOnly || ctx.Err() != nil:
	case route.via == plainUDP:
		route.via = extendedUDP
	default:
		route.via = plainUDP
	}
	return r
}

// send makes one query. If it gives up early, the socket goes on listening. A
// late reply is kept, and makes the next query wait longer.
func (p *probe) send(ctx context.Context, route *route, e effort) reply {
	timeout := p.network.queryTimeout()
	if p.qtype == dns.TypeANY {
		timeout = 2 * time.Second // memberlist's, whatever resolv.conf says
	}
	// A slow no is not worth holding a round up for.
	wait, wasSlow, wasFruitful := quickTimeout, route.slow.Load() && (e != once || route.gave.Load()), p.fruitful.Load()
	switch {
	case e == patiently || wasSlow:
		wait = timeout
	case p.unpromising() && (e != insisting || p.qtype != dns.TypeA):
		// A round is as slow as its slowest name.
		wait = grace
	}
	listening, hangUp := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	replies, returned, via, start := make(chan reply), make(chan struct{}), route.via, time.Now()
	defer close(returned)
	var junk atomic.Bool
	go func() {
		defer hangUp()
		r := exchange(listening, route.server, via, p.question, func() { junk.Store(true) })
		r.delay, r.route = time.Since(start), route
		slow, missed := r.delay > quickTimeout/2, false
		if !errors.Is(r.err, errTimeout) {
			route.slow.Store(slow && (r.conclusive() || errors.Is(r.err, errTruncated)))
			route.gave.Store(r.found())
			p.fruitful.Store(r.found())
			p.network.setSilent(route.channel, false)
		}
		select {
		case replies <- r:
		case <-returned:
			missed = true
		}
		if r.conclusive() {
			p.late.put(r, start, slow && missed)
		}
	}()
	select {
	case r := <-replies:
		if !errors.Is(r.err, errTimeout) {
			return r
		}
	case <-time.After(wait):
	case <-ctx.Done():
	}
	// What an earlier query's late reply has taught in the meantime stays.
	if wasSlow {
		route.slow.Store(false)
	}
	if wasFruitful {
		p.fruitful.Store(false)
	}
	p.network.setSilent(route.channel, true)
	select {
	case p.network.listening <- struct{}{}:
		context.AfterFunc(listening, func() { <-p.network.listening })
	default:
		hangUp()
	}
	if junk.Load() {
		return reply{err: errMalformed}
	}
	return reply{err: errTimeout}
}

// unpromising reports whether such queries have been going unanswered.
func (p *probe) unpromising() bool {
	return !p.fruitful.Load() && p.network.isSilent(p.routes[p.current].channel)
}

// request is a probe that is about to be asked.
type request struct {
	ask func(context.Context) reply
	// linger is how long it may go on once the lookup could do without it.
	linger time.Duration
}

func (p *probe) request(ask func(context.Context) reply) request {
	switch p.begin(); {
	case p.fruitful.Load():
		return request{ask, time.Hour}
	case p.unpromising():
		return request{ask, grace / 20}
	}
	return request{ask, grace}
}

// afterthought makes a request whose reply the lookup can do without.
func afterthought(ctx context.Context, r request) reply {
	ctx, cancel := context.WithTimeout(ctx, r.linger)
	defer cancel()
	return r.ask(ctx)
}

// both makes two requests. Once a reply is enough, the other may only linger,
// so that a nameserver that drops one record type holds nothing up.
func (n *network) both(ctx context.Context, first, second request, enough func(reply) bool) (a, b reply) {
	if n.options.oneAtATime {
		if a = first.ask(ctx); enough(a) {
			return a, afterthought(ctx, second)
		}
		return a, second.ask(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	run := func(own, other request) reply {
		r := own.ask(ctx)
		if enough(r) {
			timer := time.AfterFunc(other.linger, cancel)
			context.AfterFunc(ctx, func() { timer.Stop() })
		}
		return r
	}
	var wg sync.WaitGroup
	wg.Go(func() { b = run(second, first) })
	a = run(first, second)
	wg.Wait()
	return a, b
}
