package checks_test

import (
	"net/netip"
	"testing"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

func host(last byte, port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, last}), port)
}

func member(name string, last byte, tags ...string) gossip.Member {
	return gossip.Member{Name: name, Addr: host(last, 8301)}.WithTags(append(tags, "dc", "dc1")...)
}

func pool(members ...gossip.Member) gossip.List {
	return gossip.List{From: members[0].Addr, Members: members}
}

func surveyed(list gossip.List, answers agent.Answers) agent.Peers {
	return agent.Peers{Survey: &agent.Survey{List: agent.Fact[gossip.List]{V: list}}, Answers: answers}
}

func hasState(f *agent.Facts) {
	f.Disk.V.RaftState.V, f.Disk.V.ID.V.ID = true, "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812"
}

func TestCluster(t *testing.T) {
	const newServer = "-node=me -server -retry-join=10.0.0.2 "
	const several, split = "warn several-bootstrap", "warn cluster-split"
	a, b := member("a", 2, "role", "consul", "expect", "3"), member("b", 3, "role", "consul", "expect", "3")
	electing := func(name string, last byte) gossip.Member {
		return member(name, last, "role", "consul", "bootstrap", "1")
	}
	follow := func(leaders ...netip.AddrPort) (answers agent.Answers) {
		for i, leader := range leaders {
			answers.Views = append(answers.Views, agent.View{Name: string(rune('a' + i)), Leader: leader})
		}
		return answers
	}
	var none agent.Answers
	var nobody netip.AddrPort
	foreign := pool(member("x", 9, "dc", "dc2"))
	judgeSituations(t, map[string]situation{
		"healthy": {args: newServer + "-bootstrap-expect=3", peers: surveyed(pool(a, b), follow(host(2, 8300), host(2, 8300))), says: saying("2 running server(s)")},
		"another datacenter": {
			args: "-datacenter=dc3", peers: agent.Peers{Survey: &agent.Survey{List: agent.Fact[gossip.List]{Err: agent.ErrNoDataDir}, Foreign: []gossip.List{foreign}}},
			want: "warn datacenter-mismatch", says: saying("dc3 (-datacenter)", `"dc2"`, "10.0.0.9"),
		},
		"a stranger from the snapshot": {peers: surveyed(pool(a), agent.Answers{Pools: []gossip.List{foreign}})},

		"one, three times, offline": {args: newServer + "-bootstrap-expect=1 -retry-join=b -retry-join=c", want: several, says: saying("each will elect itself")},
		"one, beside another":       {args: newServer + "-bootstrap-expect=1", peers: surveyed(pool(electing("a", 2)), none), want: several, says: saying("this server, a")},
		"two among the peers":       {peers: surveyed(pool(electing("a", 2), electing("b", 3)), none), want: several, says: saying("a, b")},
		"only its former self":      {args: newServer + "-bootstrap", peers: surveyed(pool(a, electing("me", 7)), none)},
		"a seed that lists others":  {args: newServer + "-bootstrap -retry-join=b -retry-join=c"},
		"new beside a leader":       {args: newServer + "-bootstrap", peers: surveyed(pool(a), follow(host(2, 8300))), want: several, says: saying("already has a leader")},
		"back beside a leader":      {args: newServer + "-bootstrap", adjust: hasState, peers: surveyed(pool(a), follow(host(2, 8300)))},

		"another count":   {args: newServer + "-bootstrap-expect=5", peers: surveyed(pool(a), follow(nobody)), want: "warn expect-mismatch", says: saying("5 here", "a has 3")},
		"growing to five": {args: newServer + "-bootstrap-expect=5", peers: surveyed(pool(a), follow(host(2, 8300)))},

		"two leaders":        {peers: surveyed(pool(a, b), follow(host(2, 8300), host(3, 8300))), want: split, says: saying("10.0.0.2:8300 for a", "10.0.0.3:8300 for b")},
		"one knows none yet": {peers: surveyed(pool(a, b), follow(host(2, 8300), nobody))},
		"two pools":          {peers: surveyed(pool(a, member("c", 4)), agent.Answers{Pools: []gossip.List{pool(b)}}), want: split, says: saying("[a, c] and [b]")},
		"one has moved":      {peers: surveyed(pool(a, b), agent.Answers{Pools: []gossip.List{pool(member("b", 8))}})},
		"a forging name":     {peers: surveyed(pool(a), agent.Answers{Pools: []gossip.List{pool(member("b\nok", 8))}}), want: split, says: saying("b\uFFFDok")},

		"UDP is blocked": {peers: surveyed(pool(a), agent.Answers{UDP: gossip.Absent}), want: "warn udp-blocked", says: saying("8301", "probes will fail")},
	})
}

func TestWhatAServerJoins(t *testing.T) {
	const three = "-server -bootstrap-expect=3 -node=server-0 "
	asked := func(f *agent.Facts) { f.Network.Known = true }
	gives := func(name string, self bool, others ...netip.AddrPort) agent.Peers {
		return agent.Peers{Round: dnswait.Round{Others: others, Results: []dnswait.Result{{Peer: dnswait.Peer{Host: name, Port: 8301}, Self: self, Others: others}}}}
	}
	notify := map[string]string{"NOTIFY_SOCKET": "/run/notify"}
	judgeSituations(t, map[string]situation{
		"nothing":                {args: three, want: "warn no-peers", says: saying("somebody must join this server")},
		"nothing, with state":    {args: three, adjust: hasState},
		"a seed's address":       {args: three + "-retry-join=10.0.0.2"},
		"its own address":        {args: three + "-retry-join=10.0.0.1"},
		"a seed's name":          {args: three + "-retry-join=seed", adjust: asked, peers: gives("seed", false, host(2, 8301))},
		"its own name":           {args: three + "-retry-join=server-0.svc", adjust: asked, peers: gives("server-0.svc", true)},
		"a name for all, short":  {args: three + "-retry-join=all", adjust: asked, peers: gives("all", true, host(2, 8301)), want: "warn too-few-peers"},
		"a name for all, lonely": {args: three + "-retry-join=all", adjust: asked, peers: gives("all", true), want: "warn too-few-peers"},
		"a broken template":      {args: "-retry-join={{GetPrivateIP", want: "fail peer-invalid", says: saying("retry_join")},
		"one with a secret":      {hcl: `retry_join = ["provider=none key={{hunter2"]`, want: "fail peer-invalid"},
		"a sound template":       {args: "-retry-join={{GetPrivateIP}}"},
		"systemd, no join":       {env: notify, want: "warn never-ready", says: saying("systemd will never see it ready")},
		"systemd, a join":        {env: notify, args: "-retry-join=10.0.0.1"},
	})
}
