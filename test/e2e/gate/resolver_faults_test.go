//go:build linux

package gate

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// A row's name is short, so that Consul finds it through Go's resolver and the
// search list, or has a dot, so that memberlist first asks for it over TCP.
const (
	shortName  = "peers"
	dottedName = "peers.corp.test"
)

const usualResolvConf = "nameserver $1\nsearch other.test corp.test\noptions timeout:1\n"

// dnsExchange is a query, and the reply that a sound nameserver would give.
type dnsExchange struct {
	dns.Question
	query, reply *dns.Msg
	writer       dns.ResponseWriter
	tcp          bool
	// count is how many times this host has asked this question, this one included.
	count int
	// wire, if set, damages the packed reply.
	wire func([]byte) []byte
}

func (x *dnsExchange) drop() { x.reply = nil }

func (x *dnsExchange) fail(rcode int) {
	x.reply.Rcode = rcode
	x.reply.Answer = nil
}

// delay holds the reply back for over a second.
func (*dnsExchange) delay() { time.Sleep(1200 * time.Millisecond) }

// misdirect answers with the asker's own address, which leads to no other agent.
func (x *dnsExchange) misdirect() {
	x.fail(dns.RcodeSuccess)
	if asker, _ := netip.ParseAddrPort(x.writer.RemoteAddr().String()); x.Qtype != dns.TypeAAAA {
		x.add(asker.Addr())
	}
}

func (x *dnsExchange) add(addr netip.Addr) {
	x.reply.Answer = append(x.reply.Answer, &dns.A{
		Hdr: dns.RR_Header{Name: x.Name, Rrtype: dns.TypeA, Class: dns.ClassINET},
		A:   addr.AsSlice(),
	})
}

// pad repeats the answer, which makes the reply large and leaves one agent to join.
func (x *dnsExchange) pad(records int) { x.reply.Answer = slices.Repeat(x.reply.Answer, records) }

type dnsQuirk func(*dnsExchange)

func dnsWhen(applies func(*dnsExchange) bool, quirk dnsQuirk) dnsQuirk {
	return func(x *dnsExchange) {
		if applies(x) {
			quirk(x)
		}
	}
}

func dnsSays(rcode int) dnsQuirk { return func(x *dnsExchange) { x.fail(rcode) } }

func asksFor(qtype uint16) func(*dnsExchange) bool {
	return func(x *dnsExchange) bool { return x.Qtype == qtype }
}

// resolvingRow is one way for a name to resolve. In its files $1 and $2 are the
// two nameservers, $PEER is the agent to join, and $SELF the host itself.
type resolvingRow struct {
	join          string
	first, second dnsQuirk
	// etc holds the files of /etc. resolv.conf has a default; "-" leaves it out.
	etc map[string]string
	// later replaces files once both agents have failed to resolve the name.
	later map[string]string
	// firewall drops packets on their way to the first nameserver.
	firewall *rig.Filter
	// newConsulOnly marks what the old generation's Go cannot resolve.
	newConsulOnly bool
}

func resolvingRows() map[string]resolvingRow {
	const usual = usualResolvConf
	const two = usual + "nameserver $2\n"
	conf := func(text string) map[string]string { return map[string]string{"resolv.conf": text} }
	drop := (*dnsExchange).drop
	misdirect := (*dnsExchange).misdirect
	overUDP := func(x *dnsExchange) bool { return !x.tcp }
	hasAnswer := func(x *dnsExchange) bool { return len(x.reply.Answer) > 0 }
	withEDNS := func(x *dnsExchange) bool { return x.query.IsEdns0() != nil }
	firstDomain := func(x *dnsExchange) bool { return strings.HasSuffix(x.Name, ".other.test.") }
	noUDP := &rig.Filter{Protocol: "udp"}
	noTCP := &rig.Filter{Protocol: "tcp"}
	return map[string]resolvingRow{
		"UDP is dropped, with use-vc":      {firewall: noUDP, etc: conf(usual + "options use-vc\n")},
		"UDP is dropped, and ANY works":    {join: dottedName, firewall: noUDP},
		"UDP says NXDOMAIN, and ANY works": {join: dottedName, first: dnsWhen(overUDP, dnsSays(dns.RcodeNameError))},
		"UDP lists fewer agents than TCP":  {join: dottedName, first: dnsWhen(overUDP, misdirect)},
		"TCP is dropped":                   {join: dottedName, firewall: noTCP},
		"ANY is refused, and ndots puts the search list first": {
			join: "peers.corp",
			etc:  conf("nameserver $1\nsearch test\noptions ndots:5\n"),
			first: func(x *dnsExchange) {
				if x.Qtype == dns.TypeANY {
					x.fail(dns.RcodeNotImplemented)
				} else if x.Name == "peers.corp." {
					x.misdirect()
				}
			},
		},
		"the nameserver has a port": {
			join:   dottedName,
			etc:    conf("nameserver $1:5353\nnameserver $2\n"),
			second: dnsSays(dns.RcodeNameError),
		},

		"EDNS draws FORMERR": {join: dottedName, first: dnsWhen(withEDNS, dnsSays(dns.RcodeFormatError))},
		"EDNS is ignored":    {join: dottedName, first: dnsWhen(withEDNS, drop)},
		"only EDNS is heard": {
			newConsulOnly: true,
			first:         dnsWhen(func(x *dnsExchange) bool { return !withEDNS(x) }, dnsSays(dns.RcodeRefused)),
		},

		"AAAA is dropped":     {first: dnsWhen(asksFor(dns.TypeAAAA), drop)},
		"AAAA draws SERVFAIL": {first: dnsWhen(asksFor(dns.TypeAAAA), dnsSays(dns.RcodeServerFailure))},
		"AAAA draws NXDOMAIN": {first: dnsWhen(asksFor(dns.TypeAAAA), dnsSays(dns.RcodeNameError))},
		"A is dropped":        {join: "v6", first: dnsWhen(asksFor(dns.TypeA), drop)},
		"A is refused":        {join: "v6", first: dnsWhen(asksFor(dns.TypeA), dnsSays(dns.RcodeRefused))},

		"the reply needs TCP": {first: func(x *dnsExchange) { x.pad(100) }},
		"the reply needs EDNS, TCP is dead": {
			newConsulOnly: true,
			firewall:      noTCP,
			first:         func(x *dnsExchange) { x.pad(40) },
		},
		"every datagram is marked truncated": {first: dnsWhen(overUDP, func(x *dnsExchange) {
			x.reply.Truncated = true
			x.reply.Answer = nil
		})},
		"the reply is cut, and not marked": {
			newConsulOnly: true,
			first: dnsWhen(hasAnswer, func(x *dnsExchange) {
				x.pad(2)
				x.wire = func(data []byte) []byte { return data[:len(data)-2] }
			}),
		},
		"junk comes before the reply": {first: dnsWhen(overUDP, func(x *dnsExchange) {
			_, _ = x.writer.Write([]byte("junk"))
			_ = x.writer.WriteMsg(new(dns.Msg).SetRcodeFormatError(x.query))
		})},
		"the records have another owner": {first: func(x *dnsExchange) {
			for _, record := range x.reply.Answer {
				record.Header().Name = "rewritten.test."
			}
		}},
		"letter case matters": {
			join:  "Peers",
			first: dnsWhen(func(x *dnsExchange) bool { return x.Name[0] != 'P' }, dnsSays(dns.RcodeNameError)),
		},

		"the first nameserver is dead":   {etc: conf(two), first: drop},
		"the first nameserver refuses":   {etc: conf(two), first: dnsSays(dns.RcodeRefused)},
		"the first nameserver is closed": {etc: conf("nameserver 127.0.0.1\n" + usual)},
		"the first nameserver is lame": {etc: conf(two), first: func(x *dnsExchange) {
			x.fail(0)
			x.reply.RecursionAvailable = false
		}},
		"each nameserver has its domain": {
			etc:    conf(two),
			first:  dnsWhen(firstDomain, dnsSays(dns.RcodeRefused)),
			second: dnsWhen(func(x *dnsExchange) bool { return !firstDomain(x) }, misdirect),
		},
		"rotate finds the one that knows": {
			etc:   conf("nameserver $1\nnameserver $2\nnameserver $2\nsearch corp.test\noptions rotate\n"),
			first: dnsSays(dns.RcodeNameError),
		},
		"only every third attempt works": {
			etc:   conf(usual + "options attempts:3\n"),
			first: dnsWhen(func(x *dnsExchange) bool { return x.count%3 != 0 }, dnsSays(dns.RcodeServerFailure)),
		},
		"a dead nameserver, then a slow one": {
			etc:    conf("nameserver $1\nnameserver $2\nsearch corp.test\noptions timeout:3\n"),
			first:  drop,
			second: (*dnsExchange).delay,
		},
		"the first search domain is dead": {first: dnsWhen(firstDomain, drop)},
		"a slow domain, then a stranger": {
			etc: conf("nameserver $1\nsearch corp.test other.test\n"),
			first: func(x *dnsExchange) {
				if firstDomain(x) {
					x.misdirect()
				} else {
					x.delay()
				}
			},
		},
		"one query at a time": {etc: conf(usual + "options single-request\n"), first: oneQueryAtATime()},

		"domain replaces search": {etc: conf("nameserver $1\nsearch other.test\ndomain corp.test\ndomain\n")},
		"comments, tabs and CRLF": {
			etc: conf("# nameserver $2\r\n;search x\r\nnameserver junk\r\n" +
				"\tnameserver\t$1 # main\r\nsearch . corp.test.\r\noptions ndots:2x edns0"),
			second: misdirect,
		},
		"resolv.conf is filled": {etc: conf(""), later: conf(usual)},
		"resolv.conf appears":   {etc: conf("-"), later: conf(usual)},
		"resolv.conf is replaced": {
			etc:    conf("nameserver $2\n"),
			second: dnsSays(dns.RcodeNameError),
			later:  conf(usual),
		},
		"the hosts file gets a line": {
			first: dnsSays(dns.RcodeNameError),
			later: map[string]string{"hosts": "$PEER other PEERS # new\r\n"},
		},
		"ANY beats the hosts file": {join: dottedName, etc: map[string]string{"hosts": "$SELF " + dottedName}},
		"the hosts file beats UDP": {
			first: misdirect,
			etc:   map[string]string{"hosts": "$PEER peers", "nsswitch.conf": "hosts: files dns\n"},
		},
		"nsswitch.conf prefers DNS": {etc: map[string]string{
			"hosts":         "$SELF peers",
			"nsswitch.conf": "hosts: dns files\n",
		}},
	}
}

// oneQueryAtATime fails both of two queries of one host that overlap.
func oneQueryAtATime() dnsQuirk {
	var mu sync.Mutex
	latest := map[string]time.Time{}
	return func(x *dnsExchange) {
		const busy = 50 * time.Millisecond
		host, _, _ := net.SplitHostPort(x.writer.RemoteAddr().String())
		mu.Lock()
		arrived := time.Now()
		overlapped := arrived.Sub(latest[host]) < busy
		latest[host] = arrived
		mu.Unlock()
		time.Sleep(busy)
		mu.Lock()
		defer mu.Unlock()
		if overlapped || !latest[host].Equal(arrived) {
			x.fail(dns.RcodeServerFailure)
		}
	}
}

// Plain Consul proves that each row can be resolved. With a count of peers and no
// timeout to speak of, the gate then opens only if it has resolved the name too.
func TestWhatConsulResolvesTheGateDoes(t *testing.T) {
	t.Parallel()
	for name, row := range resolvingRows() {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			peer := w.Node("peer").Plain().WaitUp()
			join := []string{"-retry-join=" + cmp.Or(row.join, shortName), "-retry-interval=1s"}
			plain := w.Node("plain", join...)
			wrapped := w.Node("wrapped", join...)
			first := w.Bare("first")
			second := w.Bare("second")
			serveQuirk(first, peer.Addr, row.first)
			serveQuirk(second, peer.Addr, row.second)
			if row.firewall != nil {
				e2e.Must(t, first.Drop(*row.firewall))
			}
			twins := []*e2e.Node{wrapped, plain}
			if row.newConsulOnly && e2e.OldConsul {
				twins = twins[:1]
			}
			fill := func(n *e2e.Node, files map[string]string) {
				values := strings.NewReplacer("$1", first.Addr.String(), "$2", second.Addr.String(), "$PEER",
					peer.Addr.String(), "$SELF", n.Addr.String())
				for file, text := range files {
					e2e.Must(t, n.Do(func() error { return replaceInEtc(file, values.Replace(text)) }))
				}
			}
			for _, n := range twins {
				e2e.Must(t, n.Do(func() error { return syscall.Mount("etc", "/etc", "tmpfs", 0, "") }))
				fill(n, map[string]string{"resolv.conf": usualResolvConf})
				fill(n, row.etc)
				if n == plain {
					n.Plain()
				} else {
					n.Run("--min-peers=1", "--streak=3", "--timeout=5m", "--on-timeout=fail")
				}
			}
			if row.later != nil {
				plain.WaitLog("failed to resolve")
				wrapped.WaitLog("waiting for peers").StillAtTheGate()
				for _, n := range twins {
					fill(n, row.later)
				}
			}
			wrapped.WaitUp()
			if len(twins) == 2 {
				for _, n := range twins {
					w.Until(n.Name+" has joined", func() error { return hasMember(n, peer.Name) })
				}
			}
		})
	}
}

func replaceInEtc(file, text string) error {
	if text == "-" {
		return os.Remove("/etc/" + file)
	}
	return errors.Join(os.WriteFile("/etc/new", []byte(text), 0o644), os.Rename("/etc/new", "/etc/"+file))
}

func hasMember(n *e2e.Node, name string) error {
	members, err := n.API().Agent().Members(false)
	for _, member := range members {
		if member.Name == name {
			return nil
		}
	}
	return errors.Join(errors.New("it does not know "+name), err)
}

// serveQuirk runs a nameserver on n that knows peers.corp.test, and v6.corp.test,
// which has only an AAAA record, for the same agent.
func serveQuirk(n *e2e.Node, peer netip.Addr, quirk dnsQuirk) {
	var mu sync.Mutex
	counts := map[string]int{}
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		x := &dnsExchange{
			Question: query.Question[0],
			query:    query,
			reply:    new(dns.Msg).SetReply(query),
			writer:   w,
			tcp:      w.RemoteAddr().Network() == "tcp",
		}
		x.reply.RecursionAvailable = true
		x.reply.Compress = true
		asker, _, _ := net.SplitHostPort(w.RemoteAddr().String())
		mu.Lock()
		counts[asker+x.String()]++
		x.count = counts[asker+x.String()]
		mu.Unlock()
		switch name := strings.ToLower(x.Name); {
		case name == dottedName+"." && x.Qtype != dns.TypeAAAA:
			x.add(peer)
		case name == "v6.corp.test." && x.Qtype == dns.TypeAAAA:
			mapped := peer.As16()
			x.reply.Answer = []dns.RR{&dns.AAAA{
				Hdr:  dns.RR_Header{Name: x.Name, Rrtype: dns.TypeAAAA, Class: dns.ClassINET},
				AAAA: mapped[:],
			}}
		case name != dottedName+"." && name != "v6.corp.test.":
			x.fail(dns.RcodeNameError)
		}
		if quirk != nil {
			quirk(x)
		}
		if x.reply == nil {
			return
		}
		if size := dns.MinMsgSize; !x.tcp {
			if edns := query.IsEdns0(); edns != nil {
				size = int(edns.UDPSize())
			}
			x.reply.Truncate(size)
		}
		data, _ := x.reply.Pack()
		if x.wire != nil {
			data = x.wire(data)
		}
		_, _ = w.Write(data)
	})
	for _, port := range []string{":53", ":5353"} {
		e2e.Must(n.T, n.Do(func() error {
			_, stop, err := rig.ServeDNS(n.Addr.String()+port, handler)
			if err == nil {
				n.T.Cleanup(stop)
			}
			return err
		}))
	}
}
