package dnswait_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/test/rig"
)

func nameserver(t *testing.T, zone rig.Zone) *rig.DNS {
	t.Helper()
	server, err := rig.ListenDNS("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	server.Serve(zone)
	return server
}

func resolver(nameservers ...string) *dnswait.Resolver {
	return dnswait.NewResolver(dnswait.Config{
		Nameservers: nameservers, Ndots: 5, Timeout: 5 * time.Second,
		Search: []string{"infra.svc.cluster.local", "svc.cluster.local", "cluster.local", "corp.example", "example"},
	})
}

func TestSearchOrder(t *testing.T) {
	server := nameserver(t, rig.Names(map[string][]netip.Addr{
		"a.svc.cluster.local":       addrs("10.0.0.1"),
		"a.example":                 addrs("10.0.0.2"),
		"a":                         addrs("10.0.0.3"),
		"b.infra.svc.cluster.local": addrs("10.0.0.4", "fd00::4"),
		"a.example.cluster.local":   addrs("10.0.0.5"),
		"c":                         addrs("fd00::6"),
	}))
	r := resolver(server.Addr)
	for name, want := range map[string][]netip.Addr{
		"a":           addrs("10.0.0.1"),
		"a.":          addrs("10.0.0.3"),
		"A.Example":   addrs("10.0.0.2"),
		"b.infra.svc": addrs("10.0.0.4", "fd00::4"),
		"c":           addrs("fd00::6"),
		"b.":          nil,
	} {
		for range 2 {
			got := r.Lookup(t.Context(), name)
			if !slices.Equal(got.Addrs, want) || (got.Err == nil) != (want != nil) || got.Wildcard != "" {
				t.Errorf("%s gives %+v, want %v", name, got, want)
			}
		}
	}
}

func TestHostsFileComesFirst(t *testing.T) {
	hosts := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(hosts, []byte("# 10.9.9.9 pod\r\n10.0.0.7\tpod.long POD # me\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := nameserver(t, rig.Records("pod", one.Addrs...))
	got := dnswait.NewResolver(dnswait.Config{Nameservers: []string{server.Addr}, HostsFile: hosts}).Lookup(t.Context(), "pod")
	if !slices.Equal(got.Addrs, addrs("10.0.0.7")) || server.Queries() > 0 {
		t.Errorf("got %+v after %d queries", got, server.Queries())
	}
}

func TestRepeatedLookupsCostTwoQueries(t *testing.T) {
	thousand := make([]netip.Addr, 1000)
	for i := range thousand {
		thousand[i] = netip.AddrFrom4([4]byte{10, 1, byte(i >> 8), byte(i)})
	}
	for name, c := range map[string]struct {
		zone  rig.Zone
		addrs int
	}{
		"last on the search list": {rig.Records("consul.example", all.Addrs...), 3},
		"a thousand records":      {rig.Records("consul.cluster.local", thousand...), 1000},
		"missing":                 {rig.Records("other"), 0},
		"failing":                 {rig.Failing, 0},
		"wildcard":                {func(rig.Query) rig.Reply { return rig.Reply{Addrs: one.Addrs} }, 1},
	} {
		first := nameserver(t, c.zone)
		second := nameserver(t, c.zone)
		r := resolver(first.Addr, second.Addr)
		for _, host := range []string{"consul", "consul.example"} {
			want := r.Lookup(t.Context(), host)
			if host == "consul" && len(want.Addrs) != c.addrs {
				t.Errorf("%s: %d addresses (%v)", name, len(want.Addrs), want.Err)
			}
			const rounds = 40
			before := first.Queries() + second.Queries()
			for range rounds {
				if got := r.Lookup(t.Context(), host); len(got.Addrs) != len(want.Addrs) {
					t.Errorf("%s: %s went from %d to %d addresses (%v)", name, host, len(want.Addrs), len(got.Addrs), got.Err)
				}
			}
			// A query that the first lookup did not wait for may be counted late.
			if cost := first.Queries() + second.Queries() - before; cost > 2*rounds+2 {
				t.Errorf("%s: %d lookups of %s cost %d queries", name, rounds, host, cost)
			}
		}
	}
}

func TestNameThatAppearsLater(t *testing.T) {
	for _, c := range []struct {
		name, record, addr string
		within             int
	}{
		{"consul", "consul.infra.svc.cluster.local", "10.0.0.1", 1},
		{"consul.infra.svc", "consul.infra.svc.cluster.local", "10.0.0.1", 1},
		{"consul.example", "consul.example", "10.0.0.1", 1},
		{"consul", "consul.example", "10.0.0.1", 5},
		{"consul", "consul.corp.example", "fd00::1", 6},
	} {
		server := nameserver(t, rig.Records("other"))
		r := resolver(server.Addr)
		r.Lookup(t.Context(), c.name)
		server.Serve(rig.Records(c.record, addrs(c.addr)...))
		rounds := 1
		for r.Lookup(t.Context(), c.name).Err != nil && rounds < 20 {
			rounds++
		}
		if rounds > c.within {
			t.Errorf("%s was found as %s after %d rounds", c.name, c.record, rounds)
		}
	}
}

// A later candidate may be another cluster, whichever is asked first after an outage.
func TestSearchOrderSurvivesAnOutage(t *testing.T) {
	healthy := rig.Names(map[string][]netip.Addr{"consul.cluster.local": one.Addrs, "consul.corp.example": addrs("10.9.9.9")})
	for failures := range 30 {
		server := nameserver(t, nil)
		server.Serve(func(q rig.Query) rig.Reply {
			if server.Queries() <= failures {
				return rig.Failing(q)
			}
			return healthy(q)
		})
		r := resolver(server.Addr)
		got := missing
		for round := 0; got.Err != nil && round < 40; round++ {
			got = r.Lookup(t.Context(), "consul")
		}
		if !slices.Equal(got.Addrs, one.Addrs) {
			t.Errorf("after %d failures: %+v", failures, got)
		}
	}
}

func TestDeadNameserverIsPassedOver(t *testing.T) {
	dead := nameserver(t, rig.Silent)
	live := nameserver(t, rig.Records("consul.example", one.Addrs...))
	r := resolver(dead.Addr, live.Addr)
	for range 20 {
		if got := r.Lookup(t.Context(), "consul"); got.Err != nil {
			t.Fatal(got.Err)
		}
	}
	// It gets 2, and a few more if a busy machine makes the other look silent too.
	if dead.Queries() > 8 {
		t.Errorf("the dead one got %d queries", dead.Queries())
	}
}

func TestSlowNameserverIsStillHeard(t *testing.T) {
	t.Parallel()
	slow := nameserver(t, func(rig.Query) rig.Reply {
		time.Sleep(1200 * time.Millisecond)
		return rig.Reply{Addrs: one.Addrs}
	})
	r := resolver(slow.Addr, nameserver(t, rig.Records("other")).Addr)
	got := missing
	for round := 0; round < 40 && got.Err != nil; round++ {
		got = r.Lookup(t.Context(), "consul.")
	}
	if again := r.Lookup(t.Context(), "consul."); got.Err != nil || again.Err != nil {
		t.Errorf("got %v, and then %v", got.Err, again.Err)
	}
}

func TestALateReplyIsUsedInSearchOrder(t *testing.T) {
	t.Parallel()
	const delay = 2 * time.Second
	zone := rig.Names(map[string][]netip.Addr{"consul.svc.cluster.local": one.Addrs, "consul.corp.example": addrs("10.9.9.9")})
	// Only the first query for each name gets a reply, so that asking again cannot help.
	var asked sync.Map
	server := nameserver(t, func(q rig.Query) rig.Reply {
		if _, again := asked.LoadOrStore(fmt.Sprint(q.Name, q.Type), true); again {
			return rig.Silent(q)
		}
		time.Sleep(delay)
		return zone(q)
	})
	r := resolver(server.Addr)
	got := missing
	for round := 0; round < 10 && got.Err != nil; round++ {
		got = r.Lookup(t.Context(), "consul")
	}
	if !slices.Equal(got.Addrs, one.Addrs) {
		t.Fatalf("got %+v", got)
	}
	if again := r.Lookup(t.Context(), "consul"); again.Err == nil {
		t.Errorf("the reply was used twice: %+v", again)
	}
}

func TestASlowNoHoldsNoRoundUp(t *testing.T) {
	t.Parallel()
	// Waiting for the reply in each round would outlast this.
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Second)
	defer cancel()
	r := resolver(nameserver(t, func(q rig.Query) rig.Reply {
		time.Sleep(3 * time.Second)
		return rig.Records("other")(q)
	}).Addr)
	var got dnswait.Answer
	for round := range 24 {
		got = r.Lookup(ctx, "retired.")
		if ctx.Err() != nil {
			t.Fatalf("only %d rounds fit", round)
		}
	}
	if got.Err == nil || got.Err.Error() != "NXDOMAIN" {
		t.Errorf("got %+v", got)
	}
}

// aRecord returns an A record with the address of the answer called one.
func aRecord(owner string) dns.RR {
	return &dns.A{Hdr: dns.RR_Header{Name: owner, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.IPv4(10, 0, 0, 2)}
}

func TestOnlyAGenuineReplyIsAnAnswer(t *testing.T) {
	t.Parallel()
	alias := func(owner, target string) dns.RR {
		return &dns.CNAME{Hdr: dns.RR_Header{Name: owner, Rrtype: dns.TypeCNAME, Class: dns.ClassINET}, Target: target}
	}
	onTheWire := map[string]func([]byte) []byte{
		"cut short": func(data []byte) []byte { return data[:len(data)-2] },
		"garbage":   func(data []byte) []byte { return append(data[:12], strings.Repeat("\xc0\x0c", 40)...) },
	}
	for name, tamper := range map[string]func(*dns.Msg){
		"genuine":                   func(*dns.Msg) {},
		"genuine CNAMEs":            func(m *dns.Msg) { m.Answer = []dns.RR{aRecord("c."), alias("B.", "c."), alias("Consul.", "b.")} },
		"wrong ID":                  func(m *dns.Msg) { m.Id++ },
		"wrong name":                func(m *dns.Msg) { m.Question[0].Name = "other." },
		"wrong type":                func(m *dns.Msg) { m.Question[0].Qtype = dns.TypeMX },
		"no question":               func(m *dns.Msg) { m.Question = nil },
		"not a response":            func(m *dns.Msg) { m.Response = false },
		"genuine, though rewritten": func(m *dns.Msg) { m.Answer = []dns.RR{aRecord("other.")} },
		"always truncated":          func(m *dns.Msg) { m.Truncated, m.Answer = true, nil },
		"error with answer":         func(m *dns.Msg) { m.Rcode = dns.RcodeRefused },
		"blocked as zeros":          func(m *dns.Msg) { m.Answer[0].(*dns.A).A = net.IPv4zero },
		"cut short":                 func(*dns.Msg) {},
		"garbage":                   func(*dns.Msg) {},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addr, stop, err := rig.ServeDNS("127.0.0.1:0", dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
				reply := new(dns.Msg).SetReply(query)
				reply.Answer = []dns.RR{aRecord("consul.")}
				tamper(reply)
				data, _ := reply.Pack()
				if damage := onTheWire[name]; damage != nil {
					data = damage(data)
				}
				_, _ = w.Write(data)
			}))
			if err != nil {
				t.Fatal(err)
			}
			defer stop()
			r := dnswait.NewResolver(dnswait.Config{Nameservers: []string{addr}, Timeout: 5 * time.Second})
			got := r.Lookup(t.Context(), "consul")
			genuine := strings.HasPrefix(name, "genuine")
			if slices.Equal(got.Addrs, one.Addrs) != genuine || (got.Err == nil) != genuine {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestADroppedTypeHoldsNothingUp(t *testing.T) {
	addr, stop, err := rig.ServeDNS("127.0.0.1:0", dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		if question := query.Question[0]; question.Qtype == dns.TypeA {
			reply := new(dns.Msg).SetRcode(query, dns.RcodeNameError)
			if question.Name == "consul.example." {
				reply.Rcode = dns.RcodeSuccess
				reply.Answer = []dns.RR{aRecord(question.Name)}
			}
			_ = w.WriteMsg(reply)
		}
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	// Waiting even a second for each would outlast this.
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	r := resolver(addr)
	for round := range 60 {
		if got := r.Lookup(ctx, "consul"); got.Err != nil || ctx.Err() != nil {
			t.Fatalf("round %d: %v, %v", round, got.Err, ctx.Err())
		}
	}
}

func TestANameOutranksTheWildcardThatHidIt(t *testing.T) {
	catchAll := func(known rig.Zone) rig.Zone {
		return func(q rig.Query) rig.Reply {
			if reply := known(q); len(reply.Addrs) > 0 || !strings.HasSuffix(q.Name, ".corp.example") {
				return reply
			}
			return rig.Reply{Addrs: addrs("10.9.9.9")}
		}
	}
	for _, record := range []string{"consul.cluster.local", "consul.corp.example"} {
		server := nameserver(t, catchAll(rig.Records("other")))
		r := resolver(server.Addr)
		got := r.Lookup(t.Context(), "consul")
		if got.Wildcard != "corp.example" {
			t.Fatalf("got %+v", got)
		}
		server.Serve(catchAll(rig.Records(record, one.Addrs...)))
		for round := 0; round < 20 && got.Wildcard != ""; round++ {
			got = r.Lookup(t.Context(), "consul")
		}
		if !slices.Equal(got.Addrs, one.Addrs) || got.Wildcard != "" {
			t.Errorf("as %s: %+v", record, got)
		}
	}
}

func TestANameThatOnlyTCPGivesIsAskedForInEveryRound(t *testing.T) {
	t.Parallel()
	onlyANY := func(zone rig.Zone) rig.Zone {
		return func(q rig.Query) rig.Reply {
			if q.Type != dns.TypeANY {
				return rig.Silent(q)
			}
			return zone(q)
		}
	}
	present := onlyANY(rig.Records("consul.test", one.Addrs...))
	server := nameserver(t, present)
	r := resolver(server.Addr)
	r.Lookup(t.Context(), "consul.test")
	server.Serve(onlyANY(rig.Records("other")))
	for range 3 {
		r.Lookup(t.Context(), "consul.test")
	}
	server.Serve(present)
	if got := r.Lookup(t.Context(), "consul.test"); got.Err != nil {
		t.Error(got.Err)
	}
}

func TestANameThatGetsNoReplyHoldsNoRoundUp(t *testing.T) {
	t.Parallel()
	// Waiting a second in each round would outlast this.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	r := resolver(nameserver(t, rig.Silent).Addr)
	for round := range 20 {
		r.Lookup(ctx, "retired")
		if ctx.Err() != nil {
			t.Fatalf("only %d rounds fit", round)
		}
	}
}
