package dnswait

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// Why a name has no address. Any other error is the nameserver's failure.
var (
	errNXDomain  = errors.New("NXDOMAIN")
	errNoAddress = errors.New("no address record")
	errTimeout   = errors.New("timeout")
	errMalformed = errors.New("malformed reply")
)

type question struct {
	name  string
	qtype uint16
}

type reply struct {
	addrs []netip.Addr
	err   error
	// viaTCP is set when the answer does not fit a datagram.
	viaTCP bool
}

// conclusive reports whether the nameserver did its job, with a yes or a no.
func (r reply) conclusive() bool {
	return r.err == nil || errors.Is(r.err, errNXDomain) || errors.Is(r.err, errNoAddress)
}

// transport is the way to one nameserver.
type transport struct {
	server  string
	timeout time.Duration
	tcp     bool
}

// askBoth sends two questions at once.
func (t transport) askBoth(ctx context.Context, first, second question) (a, b reply) {
	var wg sync.WaitGroup
	wg.Go(func() { b = t.ask(ctx, second) })
	a = t.ask(ctx, first)
	wg.Wait()
	return a, b
}

// addresses asks for A and AAAA. As in Go's resolver, either one is an answer.
func (t transport) addresses(ctx context.Context, name string) reply {
	return merge(t.askBoth(ctx, question{name, dns.TypeA}, question{name, dns.TypeAAAA}))
}

func merge(v4, v6 reply) reply {
	if v4.err == nil || v6.err == nil {
		return reply{addrs: append(v4.addrs, v6.addrs...), viaTCP: v4.viaTCP || v6.viaTCP}
	}
	return v4
}

func (t transport) ask(ctx context.Context, q question) reply {
	const safeDatagramSize = 1232
	query := new(dns.Msg).SetQuestion(q.name, q.qtype).SetEdns0(safeDatagramSize, false)
	response, err := t.exchange(ctx, query)
	// A reply cut in the middle of a record fails to parse, but has its header.
	if response != nil && response.Truncated && !t.tcp {
		t.tcp = true
		response, err = t.exchange(ctx, query)
	}
	var netErr net.Error
	switch {
	case errors.As(err, &netErr) && netErr.Timeout(), ctx.Err() != nil:
		return reply{err: errTimeout}
	case netErr != nil:
		return reply{err: errors.New("nameserver " + t.server + " is unreachable")}
	case err != nil, !answers(response, query):
		return reply{err: errMalformed}
	case response.Rcode == dns.RcodeNameError:
		return reply{err: errNXDomain}
	case response.Rcode != dns.RcodeSuccess:
		return reply{err: errors.New("the nameserver says " + dns.RcodeToString[response.Rcode])}
	}
	addrs := addressesOf(q, response.Answer)
	if len(addrs) == 0 {
		return reply{err: errNoAddress}
	}
	return reply{addrs: addrs, viaTCP: t.tcp}
}

func (t transport) exchange(ctx context.Context, query *dns.Msg) (*dns.Msg, error) {
	client := dns.Client{Net: "udp", Timeout: t.timeout}
	if t.tcp {
		client.Net = "tcp"
	}
	conn, err := client.DialContext(ctx, t.server)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// The client honours a deadline, but not a cancellation.
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	response, _, err := client.ExchangeWithConnContext(ctx, query, conn)
	return response, err
}

func answers(response, query *dns.Msg) bool {
	if !response.Response || response.Id != query.Id || response.Truncated || len(response.Question) != 1 {
		return false
	}
	got, want := response.Question[0], query.Question[0]
	return got.Qtype == want.Qtype && got.Qclass == want.Qclass && strings.EqualFold(got.Name, want.Name)
}

// addressesOf follows CNAMEs from the name asked, and ignores all other owners.
func addressesOf(q question, records []dns.RR) []netip.Addr {
	aliases := map[string]string{}
	for _, record := range records {
		if alias, ok := record.(*dns.CNAME); ok {
			aliases[dns.CanonicalName(alias.Hdr.Name)] = dns.CanonicalName(alias.Target)
		}
	}
	owner := q.name
	for hops := 0; aliases[owner] != ""; hops++ {
		if hops == len(aliases) {
			return nil // a loop
		}
		owner = aliases[owner]
	}
	var addrs []netip.Addr
	for _, record := range records {
		var ip net.IP
		switch record := record.(type) {
		case *dns.A:
			ip = record.A
		case *dns.AAAA:
			ip = record.AAAA
		}
		addr, ok := netip.AddrFromSlice(ip)
		header := record.Header()
		if ok && header.Rrtype == q.qtype && strings.EqualFold(header.Name, owner) && !addr.Unmap().IsUnspecified() {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
