package observe

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// A real socket is never idle to synctest, so these stand in for gossip.Dial.

func dialFirewalled(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func dialStalled(context.Context, netip.AddrPort) (net.Conn, error) {
	ours, _ := net.Pipe()
	return ours, nil
}

func TestTimeLimits(t *testing.T) {
	local := agentWith(t).Local
	peer := hangUp(t)
	for _, c := range []struct {
		name  string
		stage diagnosis.Stage
		dial  func(context.Context, netip.AddrPort) (net.Conn, error)
		// askedAt and endsAt are counted in milliseconds from the start of the look.
		askedAt, endsAt time.Duration
		want            diagnosis.Reach
	}{
		{"a firewall in a quick look", diagnosis.QuickLook, dialFirewalled, 0, 50, diagnosis.Unreachable},
		{"a stalled peer in a quick look", diagnosis.QuickLook, dialStalled, 0, 300, diagnosis.Hangs},
		{"a late question in a quick look", diagnosis.QuickLook, dialStalled, 900, 1000, diagnosis.Hangs},
		{"a firewall", diagnosis.Running, dialFirewalled, 0, 1500, diagnosis.Unreachable},
		{"a stalled peer", diagnosis.Running, dialStalled, 0, 2500, diagnosis.Hangs},
		{"a late question", diagnosis.DryRun, dialStalled, 2000, 2500, diagnosis.Hangs},
	} {
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			o, cancel := newObserver(t.Context(), viewpoint{Local: local, stage: c.stage}, consulapi.RPC{})
			defer cancel()
			o.dial = c.dial

			time.Sleep(c.askedAt * time.Millisecond)
			got := o.pull(o.gossip, peer).reach

			if ended := time.Since(started); got != c.want || ended != c.endsAt*time.Millisecond {
				t.Errorf("%s: %q at %v", c.name, got, ended)
			}
		})
	}
}

func TestManyPeersAreAskedAtOnceAndEachOnlyOnce(t *testing.T) {
	local := agentWith(t).Local
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		o, cancel := newObserver(t.Context(), viewpoint{Local: local, stage: diagnosis.DryRun}, consulapi.RPC{})
		defer cancel()
		var dials atomic.Int32
		o.dial = func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
			dials.Add(1)
			return dialFirewalled(ctx, addr)
		}

		for n := range byte(100) {
			o.askGossip(host(n + 2))
			o.askGossip(host(n + 2))
		}
		o.work.Wait()

		if took := time.Since(started); took != o.limits.connect {
			t.Errorf("it took %v", took)
		}
		if agents := len(o.otherAgents()); dials.Load() != 64 || agents != 64 || len(o.unasked) != 36 {
			t.Errorf("%d dials, %d agents, %d not asked", dials.Load(), agents, len(o.unasked))
		}
	})
}

func TestALookupThatHangsLeavesTimeForQuestions(t *testing.T) {
	local := agentWith(t).Local
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		o, cancel := newObserver(t.Context(), viewpoint{Local: local, stage: diagnosis.Running}, consulapi.RPC{})
		defer cancel()
		hangs := func(ctx context.Context, _ string) dnswait.Answer {
			<-ctx.Done()
			return dnswait.Answer{Err: ctx.Err()}
		}

		name := o.resolve(hangs, dnswait.Peer{Host: "consul.test", Port: 8301})

		if took := time.Since(started); took != 1500*time.Millisecond || name.Err == "" {
			t.Errorf("got %+v after %v", name, took)
		}
	})
}

func TestOnlyALongSilenceIsBlamed(t *testing.T) {
	for _, c := range []struct {
		after     time.Duration
		err, want error
	}{
		{time.Second, consulapi.ErrNoAnswer, nil},
		{time.Second + 1, consulapi.ErrNoAnswer, consulapi.ErrNoAnswer},
		{0, consulapi.ErrGarbled, consulapi.ErrGarbled},
	} {
		synctest.Test(t, func(t *testing.T) {
			got := ignoreShortSilence(func() error {
				time.Sleep(c.after)
				return c.err
			})
			if !errors.Is(got, c.want) {
				t.Errorf("%v after %v: got %v", c.err, c.after, got)
			}
		})
	}
}
