package rejoin

import (
	"net/netip"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

func TestOnlyTheMemberListShowsAJoin(t *testing.T) {
	at := func(name, addr string) gossip.Member {
		return gossip.Member{Name: name, Addr: netip.MustParseAddrPort(addr + ":8301")}
	}
	self := at("self", "10.0.0.1")
	server := at("server", "10.0.0.2")
	neighbour := at("neighbour", "10.0.0.3")
	formerServer := at("server", "10.0.0.9")
	formerServer.State = gossip.Dead
	clusterIP := netip.MustParseAddrPort("10.96.0.1:8301")

	for name, test := range map[string]struct {
		from  netip.AddrPort
		after []gossip.Member
		want  bool
	}{
		"the peer is listed":            {from: server.Addr, after: []gossip.Member{self, server}, want: true},
		"its name is kept":              {from: server.Addr, after: []gossip.Member{self, formerServer}},
		"only its neighbour is listed":  {from: server.Addr, after: []gossip.Member{self, formerServer, neighbour}},
		"listed, behind a ClusterIP":    {from: clusterIP, after: []gossip.Member{self, server}, want: true},
		"name kept, behind a ClusterIP": {from: clusterIP, after: []gossip.Member{self, formerServer}},
	} {
		before := gossip.List{Members: []gossip.Member{self, formerServer}}
		theirs := gossip.List{From: test.from, Members: []gossip.Member{self, server, neighbour}}
		if got := showsJoin(before, gossip.List{Members: test.after}, theirs); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
