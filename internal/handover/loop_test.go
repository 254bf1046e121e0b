package handover

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	rules "github.com/consul-init/consul-init/internal/rules/handover"
)

const never = 24 * time.Hour

var serverAddr = netip.MustParseAddrPort("10.0.0.1:8301")

// scriptedCluster stands in for the network. It answers at once, and changes at set times.
type scriptedCluster struct {
	// From these times on it has given the former agent up, and has a leader.
	givesUp, elects time.Duration
	tellErr         error

	began        time.Time
	looks, tells []time.Duration
	waits        int
}

func (c *scriptedCluster) now() time.Duration { return time.Since(c.began) }

func (c *scriptedCluster) look(_ context.Context, entry gossip.Member, _ netip.AddrPort) rules.Listing {
	c.looks = append(c.looks, c.now())
	listing := rules.Listing{From: serverAddr, Entry: &entry, Presence: gossip.Absent}
	switch {
	case len(c.tells) > 0 && c.tellErr == nil:
		entry.State = gossip.Left
	case c.now() >= c.givesUp:
		entry.State = gossip.Dead
	default:
		listing.Presence = gossip.Silent
	}
	return listing
}

func (c *scriptedCluster) ask(context.Context, gossip.Member) rules.Poll {
	server := rules.Server{
		Member: gossip.Member{Name: "server", Addr: serverAddr},
		Addr:   serverAddr,
		Peers:  []netip.AddrPort{serverAddr},
	}
	if c.now() >= c.elects {
		server.Leader = serverAddr
	}
	return rules.Poll{Servers: []rules.Server{server}}
}

func (c *scriptedCluster) tell(context.Context, gossip.Member, netip.AddrPort) error {
	c.tells = append(c.tells, c.now())
	return c.tellErr
}

func (c *scriptedCluster) handOver(ctx context.Context) result {
	c.began = time.Now()
	return run(ctx, rules.Begin(rules.Name, rules.Subject{}, rules.Former{}), c, func() { c.waits++ })
}

func TestWhenTheLoopTellsAndEnds(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		cluster scriptedCluster
		tells   []time.Duration
		ends    time.Duration
		outcome rules.Outcome
	}{
		"as soon as the cluster gives it up": {
			cluster: scriptedCluster{givesUp: 6 * s},
			tells:   []time.Duration{6 * s},
			ends:    6 * s,
			outcome: rules.Reached,
		},
		"a second after a leader has come": {
			cluster: scriptedCluster{elects: 4 * s},
			tells:   []time.Duration{5 * s},
			ends:    5 * s,
			outcome: rules.Reached,
		},
		"never on silence": {
			cluster: scriptedCluster{givesUp: never},
			ends:    3 * time.Minute,
			outcome: rules.Unproved,
		},
		"the wait for a leader counts from the proof": {
			cluster: scriptedCluster{givesUp: 20 * s, elects: never},
			ends:    50 * s,
			outcome: rules.NoLeader,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := c.cluster.handOver(t.Context())
			if r.outcome != c.outcome || c.cluster.now() != c.ends || !slices.Equal(c.cluster.tells, c.tells) {
				t.Errorf("%s: it told at %v, and ended at %v with %v", name, c.cluster.tells, c.cluster.now(), r.err())
			}
		})
	}
}

func TestTheLoopPausesBetweenLooksAndEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		c := scriptedCluster{givesUp: never}
		r := c.handOver(ctx)
		want := []time.Duration{0, 400 * time.Millisecond, 800 * time.Millisecond}
		if r.err() == nil || c.now() != time.Second || !slices.Equal(c.looks, want) || c.waits != len(want) {
			t.Errorf("it looked at %v, announced %d waits, and ended at %v with %v", c.looks, c.waits, c.now(), r.err())
		}
	})
}

func TestTheLoopSaysWhyTheNewsWasNotTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := scriptedCluster{tellErr: errors.New("no UDP")}
		if err := c.handOver(t.Context()).err(); !errors.Is(err, c.tellErr) || len(c.tells) != 3 {
			t.Errorf("it told at %v, and ended with %v", c.tells, err)
		}
	})
}
