package dnswait

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// Why a name has no address. Any other error is the nameserver's failure.
var (
	errNXDomain  = errors.New("NXDOMAIN")
	errNoAddress = errors.New("no address record")
)

var (
	errTimeout   error = timeoutError{}
	errMalformed       = errors.New("malformed reply")
	errTruncated       = errors.New("the reply is truncated, and TCP fails")
	errLame            = errors.New("the nameserver does not recurse")
)

// timeoutError is one that os.IsTimeout recognises.
type timeoutError struct{}

func (timeoutError) Error() string { return "timeout" }
func (timeoutError) Timeout() bool { return true }

type question struct {
	name  string
	qtype uint16
}

type reply struct {
	addrs []netip.Addr
	err   error
	// delay is how long the reply took, and route is the way that it came.
	delay time.Duration
	route *route
}

func (r reply) found() bool  { return r.err == nil }
func (r reply) absent() bool { return errors.Is(r.err, errNXDomain) }

// conclusive reports whether the nameserver did its job, with a yes or a no.
func (r reply) conclusive() bool {
	return r.found() || r.absent() || errors.Is(r.err, errNoAddress)
}

// merge joins the replies for A and AAAA. As in Go's resolver, either one is an answer.
func merge(v4, v6 reply) reply {
	switch {
	case v4.found() || v6.found():
		addrs := slices.Concat(v4.addrs, v6.addrs)
		slices.SortFunc(addrs, netip.Addr.Compare)
		return reply{addrs: slices.Compact(addrs), delay: max(v4.delay, v6.delay)}
	case v6.absent() && !v4.conclusive():
		return v6
	}
	return v4
}

// transport is how a query travels.
type transport int

const (
	plainUDP    transport = iota
	extendedUDP           // with EDNS, which allows a larger reply
	overTCP
)

// exchange sends one query, and listens until ctx ends. Like Go's resolver it
// passes over datagrams that are no reply to it, and tells onJunk of them.
func exchange(ctx context.Context, server string, via transport, q question, onJunk func()) reply {
	const safeDatagramSize = 1232
	query := new(dns.Msg).SetQuestion(q.name, q.qtype)
	network := "udp"
	switch via {
	case plainUDP:
	case extendedUDP:
		query.SetEdns0(safeDatagramSize, false)
	case overTCP:
		network = "tcp"
	}
	failed := func() reply {
		if ctx.Err() != nil {
			return reply{err: errTimeout}
		}
		return reply{err: errors.New("nameserver " + server + " is unreachable")}
	}

	socket, err := new(net.Dialer).DialContext(ctx, network, server)
	if err != nil {
		return failed()
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	conn := dns.Conn{Conn: socket, UDPSize: dns.DefaultMsgSize}
	if conn.WriteMsg(query) != nil {
		return failed()
	}

	for {
		data, err := conn.ReadMsgHeader(nil)
		if err != nil && !errors.Is(err, dns.ErrShortRead) {
			return failed()
		}
		response, damaged := unpack(data)
		if isReplyTo(response, query) {
			return interpret(response, via, q, damaged)
		}
		if via == overTCP {
			return reply{err: errMalformed}
		}
		onJunk()
	}
}

// unpack keeps the answers that come before any damage, as Go's resolver does.
func unpack(data []byte) (response *dns.Msg, damaged bool) {
	response = new(dns.Msg)
	if err := response.Unpack(data); err == nil {
		return response, false
	}
	if len(response.Answer) == 0 && len(response.Question) == 1 {
		response.Answer = answersBeforeDamage(data)
	}
	return response, true
}

// answersBeforeDamage reads a message with one question, record by record. The
// dns package drops the whole answer section if one of its records is damaged.
func answersBeforeDamage(data []byte) []dns.RR {
	const (
		answerCountAt    = 6
		headerSize       = 12
		typeAndClassSize = 4
	)
	_, offset, err := dns.UnpackDomainName(data, headerSize)
	if err != nil {
		return nil
	}
	offset += typeAndClassSize

	var records []dns.RR
	count := int(binary.BigEndian.Uint16(data[answerCountAt:]))
	for len(records) < count && offset < len(data) {
		record, next, err := dns.UnpackRR(data, offset)
		if err != nil {
			break
		}
		records = append(records, record)
		offset = next
	}
	return records
}

func isReplyTo(response, query *dns.Msg) bool {
	want := query.Question[0]
	if want.Qtype == dns.TypeANY { // memberlist checks no more than this
		return response.Id == query.Id
	}
	if !response.Response || response.Id != query.Id || len(response.Question) != 1 {
		return false
	}
	got := response.Question[0]
	return got.Qtype == want.Qtype && got.Qclass == want.Qclass && strings.EqualFold(got.Name, want.Name)
}

func interpret(response *dns.Msg, via transport, q question, damaged bool) reply {
	addrs := addressesOf(response.Answer)
	// memberlist takes the addresses in a reply to its ANY query, whatever the response code.
	codeAllowsAddrs := response.Rcode == dns.RcodeSuccess || q.qtype == dns.TypeANY
	switch {
	case response.Truncated && via != overTCP:
		return reply{err: errTruncated}
	case len(addrs) > 0 && codeAllowsAddrs:
		return reply{addrs: addrs}
	case response.Rcode == dns.RcodeNameError:
		return reply{err: errNXDomain}
	case response.Rcode != dns.RcodeSuccess:
		return reply{err: errors.New("the nameserver says " + dns.RcodeToString[response.Rcode])}
	case damaged:
		return reply{err: errMalformed}
	case len(response.Answer) == 0 && !response.Authoritative && !response.RecursionAvailable:
		return reply{err: errLame}
	}
	return reply{err: errNoAddress}
}

// addressesOf takes records of any owner, as Consul does: a nameserver that
// rewrites names may answer under the new one.
func addressesOf(records []dns.RR) []netip.Addr {
	var addrs []netip.Addr
	for _, record := range records {
		var ip net.IP
		switch record := record.(type) {
		case *dns.A:
			ip = record.A
		case *dns.AAAA:
			ip = record.AAAA
		}
		if addr, ok := netip.AddrFromSlice(ip); ok && !addr.Unmap().IsUnspecified() {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
