//go:build linux

package e2e_test

import (
	"context"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// Other tests prove nothing if the rig's firewall drops the wrong packets.
func TestTheRigDropsWhatItIsTold(t *testing.T) {
	w := e2e.NewWorld(t)
	a := w.Bare("a")
	b := w.Bare("b")
	answered := func(from *e2e.Node, protocol string, wait time.Duration) bool {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		defer cancel()
		conn, err := from.Dial(ctx, protocol, w.DNS.Addr)
		if err != nil {
			return false
		}
		defer conn.Close()
		client := dns.Client{Timeout: wait}
		_, _, err = client.ExchangeWithConn(new(dns.Msg).SetQuestion("a.", dns.TypeA), &dns.Conn{Conn: conn})
		return err == nil
	}
	passes := func(from *e2e.Node, protocol string) bool { return answered(from, protocol, e2e.Patience) }
	dropped := func(from *e2e.Node, protocol string) bool { return !answered(from, protocol, 200*time.Millisecond) }

	e2e.Must(t, w.Hub.Drop(rig.Filter{From: a.Addr, Protocol: "udp", Port: 53}))
	e2e.Must(t, w.Hub.Drop(rig.Filter{Port: 54}))
	if !dropped(a, "udp") || !passes(a, "tcp") || !passes(b, "udp") {
		t.Fatal("the filters must drop a's datagrams, and nothing else")
	}

	e2e.Must(t, w.Hub.DropNothing())
	e2e.Must(t, w.Hub.Drop(rig.Filter{Percent: 30}))
	const sent = 400
	// A burst would overflow the socket's buffer, which would look like loss.
	const pace = 2 * time.Millisecond
	before := w.DNS.Queries()
	conn, err := a.Dial(t.Context(), "udp", w.DNS.Addr)
	e2e.Must(t, err)
	defer conn.Close()
	for range sent {
		e2e.Must(t, (&dns.Conn{Conn: conn}).WriteMsg(new(dns.Msg).SetQuestion("a.", dns.TypeA)))
		time.Sleep(pace)
	}
	e2e.Must(t, w.Hub.DropNothing())
	if !passes(a, "udp") {
		t.Fatal("a filter outlived DropNothing")
	}
	if got := w.DNS.Queries() - before; got < sent/2 || got > sent*9/10 {
		t.Fatalf("%d of %d datagrams passed a loss of 30%%", got, sent)
	}

	e2e.Must(t, a.Unplug())
	if !dropped(a, "tcp") || !passes(b, "tcp") {
		t.Fatal("Unplug must cut a off, and a alone")
	}
}
