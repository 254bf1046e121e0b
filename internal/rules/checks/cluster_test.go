package checks_test

import (
	"net/netip"
	"testing"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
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

func surveyed(list gossip.List) agent.Peers {
	return agent.Peers{Survey: &agent.Survey{List: agent.Fact[gossip.List]{V: list}}}
}

// serverAt is a server that expects three. Its own address, its leader and the others in its pool
// are each given by the last byte of the address. A leader of 0 means none.
func serverAt(name string, last, leader byte, pool ...byte) diagnosis.ObservedAgent {
	a := diagnosis.ObservedAgent{
		Reach: diagnosis.Answers,
		Raft:  new(consulapi.ServerStatus),
		Member: diagnosis.Member{
			Name:       name,
			Datacenter: "dc1",
			Addr:       host(last, 8301),
			RaftAddr:   host(last, 8300),
			Server:     true,
			Alive:      true,
			Expect:     3,
		},
	}
	for _, other := range append(pool, last) {
		a.Servers = append(a.Servers, diagnosis.Member{Addr: host(other, 8301), Alive: true})
	}
	if leader != 0 {
		a.Raft.Leader = host(leader, 8300)
		a.Raft.Peers = []netip.AddrPort{host(leader, 8300)}
	}
	return a
}

func hasState(f *agent.Facts) {
	f.Disk.V.RaftState.V = true
	f.Disk.V.ID.V.ID = someID
}

func TestCluster(t *testing.T) {
	const newServer = "-node=me -server -retry-join=10.0.0.2 "
	const several = "warn several-bootstrap"
	const split = "warn cluster-split"
	seen := func(agents ...diagnosis.ObservedAgent) []diagnosis.ObservedAgent { return agents }
	electing := func(a diagnosis.ObservedAgent) diagnosis.ObservedAgent {
		a.Bootstrap = true
		a.Expect = 0
		return a
	}

	waiting := serverAt("a", 2, 0, 3)
	leading := serverAt("a", 2, 2, 3)
	following := serverAt("b", 3, 2, 2)
	foreign := serverAt("x", 9, 9)
	foreign.Datacenter = "dc2"
	deaf := leading
	deaf.UDPBlocked = true
	listed := surveyed(pool(member("a", 2, "role", "consul"), member("b", 3, "role", "consul")))

	judgeSituations(t, map[string]situation{
		"healthy": {
			args:  newServer + "-bootstrap-expect=3",
			peers: listed,
			seen:  seen(leading, following),
			says:  saying("2 running server(s)"),
		},
		"another datacenter": {
			args: "-datacenter=dc3",
			seen: seen(foreign),
			want: "warn datacenter-mismatch",
			says: saying("is in dc3", "x (10.0.0.9) is in datacenter dc2", "from -datacenter"),
		},

		"one, three times, offline": {
			args: newServer + "-bootstrap-expect=1 -retry-join=b -retry-join=c",
			want: several,
			says: saying("each will elect itself"),
		},
		"one, beside another": {
			args: newServer + "-bootstrap-expect=1",
			seen: seen(electing(waiting)),
			want: several,
			says: saying("me and a"),
		},
		"two among the peers": {
			seen: seen(electing(waiting), electing(serverAt("b", 3, 0, 2))),
			want: several,
			says: saying("a and b"),
		},
		"a seed that lists others": {args: newServer + "-bootstrap -retry-join=b -retry-join=c"},
		"new beside a leader": {
			args: newServer + "-bootstrap",
			seen: seen(leading),
			want: several,
			says: saying("already has a leader"),
		},
		"back beside a leader": {
			args:   newServer + "-bootstrap",
			adjust: hasState,
			seen:   seen(leading),
		},

		"another count": {
			args: newServer + "-bootstrap-expect=5",
			seen: seen(waiting),
			want: "warn expect-mismatch",
			says: saying("me has 5", "a has 3"),
		},
		"growing to five": {args: newServer + "-bootstrap-expect=5", seen: seen(leading)},
		"too few are listed": {
			args: newServer + "-bootstrap-expect=5 -retry-join=10.0.0.3",
			want: "warn too-few-servers",
			says: saying("bootstrap: 5 servers are expected", "only 3"),
		},

		"two leaders": {
			seen: seen(leading, serverAt("b", 3, 3, 2)),
			want: split,
			says: saying("a (led by a", "b (led by b"),
		},
		"one knows none yet": {seen: seen(leading, serverAt("b", 3, 0, 2))},
		"two pools": {
			seen: seen(serverAt("a", 2, 0), serverAt("b", 3, 0)),
			want: split,
			says: saying("a knows no other server; b knows no other"),
		},
		"a forging name": {
			seen: seen(serverAt("a", 2, 0), serverAt("b\nok", 3, 0)),
			want: split,
			says: saying("b_ok"),
		},

		"UDP is blocked": {
			seen: seen(deaf),
			want: "warn udp-blocked",
			says: saying("8301", "probes will fail"),
		},
	})
}

func TestWhatAServerJoins(t *testing.T) {
	const three = "-server -bootstrap-expect=3 -node=server-0 "
	asked := func(f *agent.Facts) { f.Network.Known = true }
	gives := func(name string, self bool, others ...netip.AddrPort) agent.Peers {
		result := dnswait.Result{Peer: dnswait.Peer{Host: name, Port: 8301}, Self: self, Others: others}
		return agent.Peers{Round: dnswait.Round{Others: others, Results: []dnswait.Result{result}}}
	}
	notify := map[string]string{"NOTIFY_SOCKET": "/run/notify"}

	judgeSituations(t, map[string]situation{
		"nothing": {
			args: three,
			want: "warn no-peers",
			says: saying("somebody must join this server"),
		},
		"nothing, with state": {args: three, adjust: hasState},
		"a seed's address":    {args: three + "-retry-join=10.0.0.2"},
		"its own address":     {args: three + "-retry-join=10.0.0.1"},
		"a seed's name": {
			args:   three + "-retry-join=seed",
			adjust: asked,
			peers:  gives("seed", false, host(2, 8301)),
		},
		"its own name": {
			args:   three + "-retry-join=server-0.svc",
			adjust: asked,
			peers:  gives("server-0.svc", true),
		},
		"a name for all, short": {
			args:   three + "-retry-join=all",
			adjust: asked,
			peers:  gives("all", true, host(2, 8301)),
			want:   "warn too-few-peers",
		},
		"a name for all, lonely": {
			args:   three + "-retry-join=all",
			adjust: asked,
			peers:  gives("all", true),
			want:   "warn too-few-peers",
		},
		"only a provider": {
			args: "-retry-join=provider=none",
			says: saying("no gate and no handover", "exec=discover"),
		},
		"a broken template": {
			args: "-retry-join={{GetPrivateIP",
			want: "fail peer-invalid",
			says: saying("retry_join"),
		},
		"one with a secret": {
			hcl:  `retry_join = ["provider=none key={{hunter2"]`,
			want: "fail peer-invalid",
		},
		"a sound template": {args: "-retry-join={{GetPrivateIP}}"},
		"systemd, no join": {
			env:  notify,
			want: "warn never-ready",
			says: saying("systemd will never see it ready"),
		},
		"systemd, a join": {env: notify, args: "-retry-join=10.0.0.1"},
	})
}
