package dnswait

import (
	"net"
	"testing"

	"github.com/miekg/dns"
)

func FuzzReply(f *testing.F) {
	q := question{name: "consul.", qtype: dns.TypeA}
	whole := new(dns.Msg).SetQuestion(q.name, q.qtype)
	record := &dns.A{Hdr: dns.RR_Header{Name: q.name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(10, 0, 0, 2)}
	whole.Answer = []dns.RR{record, record}
	data, _ := whole.Pack()
	for length := range len(data) + 1 {
		f.Add(data[:length])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		response, damaged := unpack(data)
		if r := interpret(response, plainUDP, q, damaged); r.found() != (len(r.addrs) > 0) {
			t.Fatalf("got %+v", r)
		}
	})
}
