package rig

import (
	"net"
	"net/netip"
	"strings"
	"sync/atomic"

	"github.com/miekg/dns"
)

// Query is a question to the nameserver. Name has no final dot.
type Query struct {
	Name string
	From netip.Addr
	// Type is a record type, such as dns.TypeAAAA.
	Type uint16
	EDNS bool
}

// Reply is what the nameserver does. With no Addrs and no Rcode it says NXDOMAIN.
type Reply struct {
	Addrs []netip.Addr
	Rcode int
	Drop  bool
}

// Zone answers queries, with whatever faults it likes.
type Zone func(Query) Reply

// Names is a Zone with the addresses of each name.
func Names(records map[string][]netip.Addr) Zone {
	return func(q Query) Reply { return Reply{Addrs: records[q.Name]} }
}

// Records is a Zone with one name.
func Records(name string, addrs ...netip.Addr) Zone {
	return Names(map[string][]netip.Addr{name: addrs})
}

// OnlySelf is a headless Service that lists only the pod that asks.
func OnlySelf(name string) Zone {
	return func(q Query) Reply { return Records(name, q.From)(q) }
}

// Failing is the Zone that always says SERVFAIL.
func Failing(Query) Reply { return Reply{Rcode: dns.RcodeServerFailure} }

// Silent is the Zone that never answers.
func Silent(Query) Reply { return Reply{Drop: true} }

// DNS is a nameserver on UDP and TCP. It knows no name until Serve.
type DNS struct {
	// Addr is its host and port.
	Addr string

	zone    atomic.Pointer[Zone]
	queries atomic.Int64
	stop    func()
}

// ListenDNS starts a nameserver. The port may be 0.
func ListenDNS(addr string) (*DNS, error) {
	d := &DNS{}
	d.Serve(func(Query) Reply { return Reply{} })
	var err error
	d.Addr, d.stop, err = ServeDNS(addr, dns.HandlerFunc(d.answer))
	return d, err
}

// ServeDNS runs handler on UDP and TCP, for replies that no Zone can give.
func ServeDNS(addr string, handler dns.Handler) (bound string, stop func(), err error) {
	// A free TCP port may be taken on UDP.
	for range 10 {
		var stream net.Listener
		var packets net.PacketConn
		stream, err = net.Listen("tcp", addr)
		if err != nil {
			break
		}
		packets, err = net.ListenPacket("udp", stream.Addr().String())
		if err != nil {
			stream.Close()
			continue
		}
		// Each server returns once its socket is closed.
		go func() { _ = dns.ActivateAndServe(stream, nil, handler) }()
		go func() { _ = dns.ActivateAndServe(nil, packets, handler) }()
		stop = func() {
			stream.Close()
			packets.Close()
		}
		return stream.Addr().String(), stop, nil
	}
	return "", nil, err
}

// Serve replaces the zone.
func (d *DNS) Serve(zone Zone) { d.zone.Store(&zone) }

// Queries counts the queries so far.
func (d *DNS) Queries() int { return int(d.queries.Load()) }

// Close stops the nameserver.
func (d *DNS) Close() { d.stop() }

func (d *DNS) answer(w dns.ResponseWriter, query *dns.Msg) {
	d.queries.Add(1)
	question := query.Question[0]
	from, _ := netip.ParseAddrPort(w.RemoteAddr().String())
	name := strings.ToLower(strings.TrimSuffix(question.Name, "."))
	reply := (*d.zone.Load())(Query{Name: name, From: from.Addr(), Type: question.Qtype, EDNS: query.IsEdns0() != nil})
	if reply.Drop {
		return
	}
	if reply.Rcode == 0 && len(reply.Addrs) == 0 {
		reply.Rcode = dns.RcodeNameError
	}
	response := new(dns.Msg).SetRcode(query, reply.Rcode)
	response.Authoritative = true
	response.RecursionAvailable = true
	response.Compress = true
	for _, addr := range reply.Addrs {
		header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}
		var record dns.RR = &dns.A{Hdr: header, A: addr.AsSlice()}
		if addr.Is6() {
			header.Rrtype = dns.TypeAAAA
			record = &dns.AAAA{Hdr: header, AAAA: addr.AsSlice()}
		}
		if question.Qtype == header.Rrtype || question.Qtype == dns.TypeANY {
			response.Answer = append(response.Answer, record)
		}
	}
	if w.RemoteAddr().Network() == "udp" {
		response.Truncate(dns.MinMsgSize)
	}
	_ = w.WriteMsg(response) // the client may have gone
}
