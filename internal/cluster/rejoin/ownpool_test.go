package rejoin

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

func TestWhichPoolTheAgentMayBeJoinedTo(t *testing.T) {
	server := func(id, addr string) []samecluster.Server {
		return []samecluster.Server{{ID: id, Addr: netip.MustParseAddrPort(addr)}}
	}
	self := server("self", "10.0.0.1:8300")
	theirs := samecluster.Side{Raft: server("theirs", "10.0.0.2:8300")}
	logWith := func(id string) agent.Fact[[]consulapi.RaftServer] {
		return agent.Fact[[]consulapi.RaftServer]{V: []consulapi.RaftServer{{ID: id, Address: "10.0.0.9:8300"}}}
	}
	for name, c := range map[string]struct {
		loop   Loop
		polled samecluster.Side
		stored agent.Fact[[]consulapi.RaftServer]
		want   samecluster.Relation
	}{
		"a new client joins any":               {want: samecluster.Ours},
		"a stranded client does not":           {loop: Loop{NeverBlank: true}, want: samecluster.Unknown},
		"but for the servers that it has had":  {loop: Loop{NeverBlank: true, Remembered: theirs.Raft}, want: samecluster.Ours},
		"a server with an empty log joins any": {polled: samecluster.Side{Known: self}, want: samecluster.Ours},
		"a server whose log cannot be read does not": {
			polled: samecluster.Side{Known: self},
			stored: agent.Fact[[]consulapi.RaftServer]{Err: errors.New("unreadable")},
			want:   samecluster.Unknown,
		},
		"a server joins a voter of its log": {polled: samecluster.Side{Known: self}, stored: logWith("theirs"), want: samecluster.Ours},
		"its log beats what its pool says": {
			polled: samecluster.Side{Known: self, Blank: true},
			stored: logWith("another"),
			want:   samecluster.Another,
		},
	} {
		ours := c.loop.withWhatLasts(c.polled, c.stored)
		if got := samecluster.Compare(ours, theirs, false); got != c.want {
			t.Errorf("%s: the pool is %v, want %v", name, got, c.want)
		}
	}
}
