package plan

import (
	"net/netip"
	"testing"
)

func TestWhoCountsAsLeader(t *testing.T) {
	dead, a, b := netip.MustParseAddrPort("10.0.0.1:8300"), netip.MustParseAddrPort("10.0.0.2:8300"), netip.MustParseAddrPort("10.0.0.3:8300")
	says := func(self, leader netip.AddrPort) opinion { return opinion{rpc: self, leader: leader, seats: 3} }
	heard := func(self, leader netip.AddrPort, time uint64) opinion {
		return opinion{rpc: self, leader: leader, seats: 3, byEvent: true, eventTime: time}
	}
	for name, c := range map[string]struct {
		poll      poll
		confirmed bool
	}{
		"two agree":                         {poll{says(a, a), says(b, a)}, true},
		"both name a dead one":              {poll{says(a, dead), says(b, dead)}, false},
		"its followers are dead":            {poll{says(a, a)}, false},
		"a follower has missed the event":   {poll{heard(a, a, 2), heard(b, dead, 1)}, true},
		"a former leader has missed it too": {poll{heard(a, a, 1), heard(b, dead, 2)}, false},
	} {
		if _, confirmed := c.poll.leader(); confirmed != c.confirmed {
			t.Errorf("%s: got %v", name, confirmed)
		}
	}
}
