package lifecycle

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// quorumFactsOf has a letter for each server, and the first is the one that asks: the leader, a follower,
// or one that is dead, behind, of an old term, unheard by the leader, or a non-voter.
func quorumFactsOf(servers string) quorumFacts {
	var addrs []netip.AddrPort
	var leader netip.AddrPort
	for i, kind := range servers {
		addrs = append(addrs, netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}), 8300))
		if kind == 'L' {
			leader = addrs[i]
		}
	}

	facts := quorumFacts{self: addrs[0], replies: map[netip.AddrPort]statusReply{}}
	for i, kind := range servers {
		status := consulapi.ServerStatus{Leader: leader, Peers: addrs, LastIndex: 1000, LastTerm: 2}
		reply := statusReply{from: addrs[i], ServerStatus: status}
		switch kind {
		case 'd':
			reply = statusReply{from: addrs[i], err: consulapi.ErrNoAnswer}
		case 'b':
			reply.LastIndex -= maxLag + 1
		case 'o':
			reply.LastTerm--
		case 'u':
			reply.SinceLeader = time.Minute
		}
		facts.raft = append(facts.raft, consulapi.RaftServer{Address: reply.from.String(), Voter: kind != 'n'})
		facts.replies[reply.from] = reply
	}
	return facts
}

// says reports whether why has want in its cause. An empty want stands for no error.
func says(why *exit.Error, want string) bool {
	if why == nil {
		return want == ""
	}
	return want != "" && strings.Contains(why.Cause, want)
}

func TestWhoCountsTowardsTheQuorum(t *testing.T) {
	for servers, want := range map[string]string{
		"Lff": "", "fLf": "", "uLf": "", "dLf": "", "fLffd": "", "nL": "", "nLfd": "",
		"L": "without an outage", "Lf": "without an outage",
		"Lfd": "10.0.0.2:8300 does not answer", "Lffd": "2 of the 3 voters", "fLfdb": "2 of the 3 voters",
		"Lfb": "index 749 of 1000", "Lfo": "has not caught up", "Lfu": "does not hear from the leader",
		"Lfn": "does not vote yet", "fff": "has no leader",
	} {
		if got := quorumFactsOf(servers).judge(); !says(got, want) {
			t.Errorf("%s: got %v, want %q", servers, got, want)
		}
	}
}

func TestAnOldListOfServersProvesNothing(t *testing.T) {
	facts := quorumFactsOf("fLfdd")
	facts.raft = facts.raft[:3]
	if got := facts.judge(); !says(got, "not the leader's") {
		t.Errorf("got %v", got)
	}
}

func TestASilentServerIsWaitedForOnlyIfTheQuorumNeedsIt(t *testing.T) {
	for _, c := range []struct {
		servers, want string
		takes         time.Duration
	}{
		{"fLffd", "", 0},
		{"fLd", "1 of the 2 voters that a quorum needs; 10.0.0.2:8300 does not answer", time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			started := time.Now()
			facts := quorumFactsOf(c.servers)

			got := pollUntilQuorum(ctx, facts, func(ctx context.Context, addr netip.AddrPort) (consulapi.ServerStatus, error) {
				reply := facts.replies[addr]
				if reply.err != nil {
					<-ctx.Done()
				}
				return reply.ServerStatus, reply.err
			})

			if took := time.Since(started); !says(got, c.want) || took != c.takes {
				t.Errorf("%s: got %v after %v", c.servers, got, took)
			}
		})
	}
}

func TestOnlyAClusterOfOneIsMeantToBeAlone(t *testing.T) {
	for _, c := range []struct {
		servers   string
		bootstrap bool
		expect    int
		want      bool
	}{
		{servers: "L", expect: 1, want: true},
		{servers: "L", bootstrap: true, want: true},
		{servers: "L", expect: 3},
		{servers: "L"},
		{servers: "Ln", expect: 1},
		{servers: "Lf", bootstrap: true},
	} {
		var config agentconfig.Config
		config.Bootstrap.V = c.bootstrap
		config.BootstrapExpect.V = c.expect
		if got := quorumFactsOf(c.servers).isMeantToBeAlone(&config); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
