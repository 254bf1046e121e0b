package lifecycle

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

// rollCallOf has a letter for each server, and the first is the one that asks: the leader, a follower,
// or one that is dead, behind, of an old term, unheard by the leader, or a non-voter.
func rollCallOf(servers string) *rollCall {
	var addrs []netip.AddrPort
	var leader netip.AddrPort
	for i, kind := range servers {
		if addrs = append(addrs, netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}), 8300)); kind == 'L' {
			leader = addrs[i]
		}
	}
	call := &rollCall{self: addrs[0], answers: map[netip.AddrPort]answer{}}
	for i, kind := range servers {
		a := answer{from: addrs[i], ServerStatus: consulapi.ServerStatus{Leader: leader, Peers: addrs, LastIndex: 1000, LastTerm: 2}}
		switch kind {
		case 'd':
			a = answer{from: addrs[i], err: consulapi.ErrNoAnswer}
		case 'b':
			a.LastIndex -= maxLag + 1
		case 'o':
			a.LastTerm--
		case 'u':
			a.SinceLeader = time.Minute
		}
		call.raft, call.answers[a.from] = append(call.raft, consulapi.RaftServer{Address: a.from.String(), Voter: kind != 'n'}), a
	}
	return call
}

func TestWhoCountsTowardsTheQuorum(t *testing.T) {
	for servers, want := range map[string]string{
		"Lff": "", "fLf": "", "uLf": "", "dLf": "", "fLffd": "", "nL": "", "nLfd": "",
		"L": "without an outage", "Lf": "without an outage",
		"Lfd": "10.0.0.2:8300 does not answer", "Lffd": "2 of the 3 voters", "fLfdb": "2 of the 3 voters",
		"Lfb": "index 749 of 1000", "Lfo": "has not caught up", "Lfu": "does not hear from the leader",
		"Lfn": "does not vote yet", "fff": "has no leader",
	} {
		if got := rollCallOf(servers).judge(); (got == nil) != (want == "") || got != nil && !strings.Contains(got.Cause, want) {
			t.Errorf("%s: got %v, want %q", servers, got, want)
		}
	}
}

func TestAnOldListOfServersProvesNothing(t *testing.T) {
	call := rollCallOf("fLfdd")
	call.raft = call.raft[:3]
	if got := call.judge(); got == nil || !strings.Contains(got.Cause, "not the leader's") {
		t.Errorf("got %v", got)
	}
}
