package agent_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/nodeid"
)

const (
	keyA, keyB = "3Zk9yU0hQm5vR2x8cE1hTw==", "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
	someID     = "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812"
	derivedID  = "55c9f142-274f-51a2-9aa3-52b87cae2e2a"
)

type files = map[string]string

var (
	raftState = files{"/data/raft/snapshots/1/meta.json": "{}"}
	hasID     = files{"/data/node-id": someID}
	remembers = files{"/data/serf/local.snapshot": "alive: peer 10.0.0.2:8301\n"}
	here      = netip.AddrPortFrom(machinetest.Addr, 8301)
	elsewhere = netip.MustParseAddrPort("10.0.0.2:8301")
)

func decided(t *testing.T, args string, request agent.Request, disk files) agent.Local {
	t.Helper()
	request.Command = strings.Fields("-data-dir=/data " + args)
	facts, err := onhost.ReadFacts(machinetest.New(disk), request)
	if err != nil {
		t.Fatal(err)
	}
	return agent.Decide(facts)
}

func TestPolicy(t *testing.T) {
	const s, server, never = time.Second, "-server -bootstrap-expect=3", agent.Never
	type numbers struct {
		need                                  int
		proofAfter, patience, blind, deadline time.Duration
		failsBlind, failsWithAddress          bool
	}
	run, minutes := agent.Request{FollowUpCommand: []string{"self"}}, 300*s
	for _, c := range []struct {
		args    string
		request agent.Request
		disk    files
		want    numbers
	}{
		{args: server, request: run, want: numbers{2, s, 5 * s, never, minutes, true, false}},
		{args: "-server", want: numbers{1, s, 5 * s, never, minutes, true, false}},
		{args: "-server -bootstrap", want: numbers{0, never, never, never, minutes, true, false}},
		{args: server + " -retry-join=10.0.0.2 -join=10.0.0.3", want: numbers{0, never, never, never, minutes, true, false}},
		{args: server, request: agent.Request{Timeout: 5 * s}, want: numbers{2, s, 5 * s, never, 5 * s, true, false}},
		{args: server, request: agent.Request{Streak: 3, Interval: s}, want: numbers{2, 6 * s, 6 * s, never, minutes, true, false}},
		{args: server, request: agent.Request{MinPeers: new(4)}, want: numbers{4, never, never, never, minutes, true, false}},
		{args: server, request: agent.Request{OnTimeout: "start"}, want: numbers{2, s, 5 * s, never, minutes, false, false}},
		{args: server, disk: raftState, request: run, want: numbers{1, s, 2 * s, 2 * s, minutes, false, false}},
		{args: server, disk: raftState, want: numbers{1, s, 2 * s, 20 * s, minutes, false, false}},
		{
			args:    server,
			disk:    raftState,
			request: agent.Request{Timeout: 60 * s, OnTimeout: "fail"},
			want:    numbers{1, s, never, never, 60 * s, true, true},
		},
		{args: server + " -join=10.0.0.1", disk: raftState, want: numbers{0, never, never, never, minutes, false, false}},
		{want: numbers{1, s, 8 * s, 8 * s, minutes, false, false}},
		{disk: remembers, want: numbers{0, never, never, never, minutes, false, false}},
		{args: "-join=10.0.0.2", want: numbers{0, never, 20 * s, 20 * s, minutes, false, false}},
		{request: agent.Request{MinPeers: new(0)}, want: numbers{0, never, never, never, minutes, false, false}},
	} {
		p := decided(t, "-retry-join=consul "+c.args, c.request, c.disk).Policy
		got := numbers{
			need:             p.Streak.Counter().Need,
			proofAfter:       p.ProofAfter,
			patience:         p.Patience.WithAddress,
			blind:            p.Patience.Blind,
			deadline:         p.Deadline.After,
			failsBlind:       p.Deadline.FailsBlind,
			failsWithAddress: p.Deadline.FailsWithAddress,
		}
		if got != c.want || !p.Asks {
			t.Errorf("%q with %+v gives %+v", c.args, c.request, p)
		}
	}
	for _, l := range []agent.Local{
		decided(t, "-retry-join=consul", agent.Request{Disable: true}, nil),
		decided(t, "-retry-join=consul", agent.Request{Skip: []string{"peers"}}, nil),
		decided(t, "-retry-join=consul -config-dir="+machine.Placeholder("a-variable"), agent.Request{}, nil),
	} {
		if l.Policy.Asks || l.Policy.Streak.Waits {
			t.Errorf("%+v asks or waits", l.Request)
		}
	}
}

func withNamesake(id string, addr netip.AddrPort, state gossip.State, answer gossip.Presence) agent.Peers {
	member := gossip.Member{Name: "worker-1", Addr: addr, State: state}.WithTags("id", id)
	return agent.Peers{Survey: &agent.Survey{Namesake: &agent.ProbedMember{Member: member, Presence: answer}}}
}

func TestIdentityAndHandover(t *testing.T) {
	gone := func(id string) agent.Peers { return withNamesake(id, elsewhere, gossip.Alive, gossip.Absent) }
	live := func(id string) agent.Peers { return withNamesake(id, elsewhere, gossip.Alive, gossip.Present) }
	unsure := func(id string) agent.Peers { return withNamesake(id, elsewhere, gossip.Alive, gossip.Unknown) }
	autoID := decided(t, "", agent.Request{}, nil).LikelyID()
	stored, derive := files{"/data/node-id": someID}, agent.Request{NodeIDMode: nodeid.ModeDerive}
	for name, c := range map[string]struct {
		args     string
		request  agent.Request
		disk     files
		peers    agent.Peers
		origin   nodeid.Origin
		handover bool
	}{
		"alone":                       {origin: "derived"},
		"gone":                        {peers: gone(someID), origin: "derived", handover: true},
		"gone, with no tags left":     {peers: gone(""), origin: "derived", handover: true},
		"gone, but an ID is stored":   {disk: stored, peers: gone(derivedID), origin: "file", handover: true},
		"gone, in derive mode":        {request: derive, peers: gone(someID), origin: "derived", handover: true},
		"gone, and a server":          {args: "-server", peers: gone(someID), origin: "random", handover: true},
		"gone, with the handover off": {request: agent.Request{NoHandover: true}, peers: gone(someID), origin: "derived"},
		"left":                        {peers: withNamesake(someID, elsewhere, gossip.Left, gossip.Absent), origin: "derived"},
		"gone from our own address":   {peers: withNamesake(someID, here, gossip.Alive, gossip.Absent), origin: "derived", handover: true},
		"the same node again":         {peers: withNamesake(autoID, here, gossip.Alive, gossip.Absent), origin: "derived"},
		"Consul will draw another ID": {
			request:  agent.Request{NodeIDMode: nodeid.ModeOff},
			peers:    withNamesake(someID, here, gossip.Alive, gossip.Absent),
			origin:   "consul",
			handover: true,
		},
		"a wiped server at its address": {
			args:     "-server",
			peers:    withNamesake(someID, here, gossip.Alive, gossip.Absent),
			origin:   "random",
			handover: true,
		},
		"live, with another ID":     {peers: live(someID), origin: "derived"},
		"live, with the derived ID": {peers: live(autoID), origin: "random"},
		"live, in derive mode":      {args: "-server", request: derive, peers: live(derivedID), origin: "random"},
		"live, with the stored ID":  {disk: stored, peers: live(someID), origin: "random"},
		"live, with a voter's ID": {
			args:   "-server",
			disk:   files{"/data/node-id": someID, "/data/raft/snapshots/1/meta.json": ""},
			peers:  live(someID),
			origin: "file",
		},
		"unknown, with the derived ID": {peers: unsure(autoID), origin: "random"},
		"unknown, with another ID":     {peers: unsure(someID), origin: "derived"},
		"unknown, with the stored ID":  {disk: stored, peers: unsure(someID), origin: "file"},
		"disabled, with a stored ID":   {request: agent.Request{Disable: true}, disk: stored, origin: "file"},
		"disabled":                     {request: agent.Request{Disable: true}, origin: "consul"},
	} {
		start := agent.Settle(decided(t, c.args, c.request, c.disk), c.peers)
		if start.Identity.Origin != c.origin || (start.Handover != nil) != c.handover {
			t.Errorf("%s: the ID is %+v, and the handover %v", name, start.Identity, start.Handover)
		}
	}
}

func TestAddressesThatAreWritten(t *testing.T) {
	other := netip.MustParseAddrPort("10.0.0.3:8301")
	listed := []netip.AddrPort{elsewhere, other}
	for name, c := range map[string]struct {
		args    string
		request agent.Request
		met     []netip.AddrPort
		want    []netip.AddrPort
	}{
		"nobody answered": {args: "-server -encrypt=" + keyA},
		"one answered":    {args: "-server", met: listed[1:], want: listed[1:]},
		"a literal entry": {args: "-server -retry-join=10.0.0.3", met: listed, want: listed[:1]},
		"a client":        {met: listed[1:], want: listed[1:]},
		"prepare":         {args: "-server", met: listed, request: agent.Request{StartsLater: true}},
		"--nameserver":    {request: agent.Request{Nameservers: []string{"10.0.0.53"}}, want: listed},
	} {
		peers := agent.Peers{Round: dnswait.Round{Others: listed}, Listed: listed, Met: c.met}
		if got := agent.Settle(decided(t, c.args, c.request, nil), peers).Generated.RetryJoin; fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestThePeerThatTakesTheHandoverIsJoinedFirst(t *testing.T) {
	server := netip.MustParseAddrPort("10.0.0.3:8301")
	client := netip.MustParseAddrPort("10.0.0.4:8301")
	ownData := files{"/data/node-id": someID, "/data/serf/local.snapshot": "alive: worker-1 10.0.0.2:8301\nalive: client 10.0.0.4:8301\n"}
	for name, c := range map[string]struct {
		disk      files
		met, want []netip.AddrPort
	}{
		"from the snapshot":    {ownData, []netip.AddrPort{server}, []netip.AddrPort{client, server}},
		"from the entries":     {nil, []netip.AddrPort{server, client}, []netip.AddrPort{client, server}},
		"not known to be ours": {nil, []netip.AddrPort{server}, []netip.AddrPort{server}},
	} {
		peers := withNamesake(someID, elsewhere, gossip.Dead, gossip.Absent)
		peers.Met, peers.Survey.List.V.From = c.met, client
		got := agent.Settle(decided(t, "-server", agent.Request{}, c.disk), peers).Generated.RetryJoin
		if fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAddressesFromAProgram(t *testing.T) {
	request := agent.Request{Peers: []string{"exec=discover addrs secret=hunter2", "consul"}, StartsLater: true}
	for name, c := range map[string]struct {
		args  string
		peers agent.Peers
		want  string
	}{
		"listed":      {peers: agent.Peers{Listed: []netip.AddrPort{elsewhere}}, want: "[10.0.0.2:8301 consul]"},
		"only itself": {peers: agent.Peers{ListedSelf: true}, want: "[10.0.0.1:8301 consul]"},
		"Consul has its own": {
			args:  "-retry-join=provider=none",
			peers: agent.Peers{Listed: []netip.AddrPort{elsewhere}},
			want:  "[consul]",
		},
	} {
		if got := agent.Settle(decided(t, c.args, request, nil), c.peers).Generated.RetryJoin; fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhoGetsAFollowUpAndWhoAShortRetry(t *testing.T) {
	const server = "-server -bootstrap-expect=3"
	shows := func(names ...string) agent.Peers {
		list := gossip.List{From: elsewhere}
		for _, name := range names {
			list.Members = append(list.Members, gossip.Member{Name: name}.WithTags("role", "consul"))
		}
		return agent.Peers{Met: []netip.AddrPort{elsewhere}, Survey: &agent.Survey{List: agent.Fact[gossip.List]{V: list}}}
	}
	for name, c := range map[string]struct {
		args     string
		disk     files
		peers    agent.Peers
		prepares bool
		followUp bool
		interval string
	}{
		"no member list":                {args: server, followUp: true},
		"too few servers":               {args: server, peers: shows("a", "worker-1"), followUp: true},
		"all the servers":               {args: server, disk: hasID, peers: shows("a", "b"), interval: "2s"},
		"a new ID, and no leader":       {args: server, peers: shows("a", "b"), followUp: true, interval: "2s"},
		"all the servers, and has data": {args: server, disk: raftState, peers: shows("a", "b")},
		"a single server":               {args: "-server -bootstrap", interval: "2s"},
		"prepare":                       {args: server, prepares: true, interval: "2s"},
		"a client that met nobody":      {followUp: true},
		"one under ACLs":                {args: "-hcl=acl{enabled=true}", followUp: true, interval: "5s"},
		"one with no HTTP port":         {args: "-http-port=-1", followUp: true, interval: "5s"},
		"a client that met a peer":      {disk: hasID, peers: shows("a"), interval: "5s"},
		"a new one, with no leader":     {peers: shows("a"), followUp: true, interval: "5s"},
		"a client whose -join answered": {args: "-join=10.0.0.2", disk: hasID, peers: shows("a")},
		"a client under prepare":        {prepares: true, interval: "5s"},
		"a client that has a pool":      {disk: remembers},
		"a new client that no address answered": {
			args:     "-retry-join=10.0.0.2",
			peers:    agent.Peers{Survey: &agent.Survey{}},
			followUp: true,
			interval: "5s",
		},
		"a client that lists itself": {peers: agent.Peers{ListedSelf: true}, followUp: true},
	} {
		request := agent.Request{FollowUpCommand: []string{"self"}, StartsLater: c.prepares}
		s := agent.Settle(decided(t, "-retry-join=consul "+c.args, request, c.disk), c.peers)
		if s.FollowUp != c.followUp || s.Generated.RetryInterval != c.interval {
			t.Errorf("%s: the follow-up is %v, and the interval %q", name, s.FollowUp, s.Generated.RetryInterval)
		}
	}
}

func TestAnAddressGoesAheadOfTheNamesInFlags(t *testing.T) {
	met := agent.Peers{Met: []netip.AddrPort{elsewhere}}
	for name, c := range map[string]struct {
		args    string
		request agent.Request
		peers   agent.Peers
		want    string
	}{
		"a name in a flag": {args: "-retry-join=consul", peers: met, want: elsewhere.String()},
		"nobody was met":   {args: "-retry-join=consul", request: agent.Request{Peers: []string{"other"}}},
		"a name in a file": {args: `-hcl=retry_join=["consul"]`, peers: met},
		"only addresses":   {args: "-retry-join=10.0.0.9", peers: met},
		"Consul starts later": {
			args:    "-retry-join=consul",
			request: agent.Request{StartsLater: true, Nameservers: []string{"10.0.0.53:53"}},
			peers:   met,
		},
	} {
		if got := agent.Settle(decided(t, c.args, c.request, nil), c.peers).JoinsFirst; got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhatMayBeOverwritten(t *testing.T) {
	text := func(g agent.Generated) string { return string(g.Bytes()) }
	addresses := text(agent.Generated{RetryJoin: []string{"10.0.0.2:8301"}, RetryInterval: "2s"})
	recorded := func(content string) string {
		record, _ := json.Marshal(agent.Record{Format: 1, SHA256: []string{"older", agent.Digest([]byte(content))}})
		return string(record)
	}
	for name, c := range map[string]struct {
		args, old, record string
		request           agent.Request
		ours              bool
	}{
		"only a key": {old: `{"encrypt": "` + keyA + `"}`},
		"another key than ours": {
			old:     text(agent.Generated{Encrypt: secret.New(keyA)}),
			request: agent.Request{GossipKey: new(secret.New(keyB))},
		},
		"our key": {
			old:     text(agent.Generated{Encrypt: secret.New(keyA)}),
			request: agent.Request{GossipKey: new(secret.New(keyA))},
			ours:    true,
		},
		"recorded": {
			old:    text(agent.Generated{Encrypt: secret.New(keyA)}),
			record: recorded(text(agent.Generated{Encrypt: secret.New(keyA)})),
			ours:   true,
		},
		"edited since it was recorded": {old: text(agent.Generated{Encrypt: secret.New(keyA)}), record: recorded("{}")},
		"other settings":               {old: `{"ui": true}`},
		"HCL":                          {old: `encrypt = "x"`},
		"empty":                        {old: "", ours: true},
		"names that we would drop":     {old: text(agent.Generated{RetryJoin: []string{"consul"}})},
		"our names": {
			old:     text(agent.Generated{RetryJoin: []string{"consul"}}),
			request: agent.Request{Peers: []string{"consul"}},
			ours:    true,
		},
		"a server's addresses":            {args: "-server", old: addresses, ours: true},
		"addresses that a person wrote":   {args: "-server", old: `{"retry_join": ["10.0.0.2:8301"]}`},
		"addresses, which no client gets": {old: addresses},
		"an interval of the user's":       {old: text(agent.Generated{RetryInterval: "1m"})},
	} {
		c.request.Out = "/etc/out.json"
		disk := files{"/etc/out.json": c.old, "/etc/.out.json.consul-init": c.record}
		if got := decided(t, c.args, c.request, disk).Writing; got.NotOurs == c.ours {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestWhatAFailedWriteFallsBackOn(t *testing.T) {
	const out, ring = "/data/consul-init/agent.json", "/data/serf/local.keyring"
	withKey := agent.Request{GossipKey: new(secret.New(keyA))}
	withPeer := agent.Request{Peers: []string{"consul"}}
	for name, c := range map[string]struct {
		args    string
		request agent.Request
		disk    files
		want    agent.Fallback
	}{
		"only tuning":                    {want: agent.WithoutConfig},
		"only tuning, and old addresses": {disk: files{out: `{"retry_join": ["10.0.0.9:8301"]}`}, want: agent.WithoutConfig},
		"a key that is nowhere":          {request: withKey},
		"a key in the old file": {
			request: withKey,
			disk:    files{out: `{"encrypt": "` + keyA + `"}`},
			want:    agent.KeepOldConfig,
		},
		"another key in the old file":       {request: withKey, disk: files{out: `{"encrypt": "` + keyB + `"}`}},
		"a key in the keyring":              {request: withKey, disk: files{ring: `["` + keyB + `"]`}, want: agent.WithoutConfig},
		"a server that lacks a WAN keyring": {args: "-server", request: withKey, disk: files{ring: `["` + keyB + `"]`}},
		"peers that are nowhere":            {request: withPeer},
		"peers in the snapshot":             {request: withPeer, disk: remembers, want: agent.WithoutConfig},
		"peers in the old file": {
			request: withPeer,
			disk:    files{out: `{"retry_join": ["consul"]}`},
			want:    agent.KeepOldConfig,
		},
		"a file that the container will ask": {request: agent.Request{StartsLater: true}},
		"the same, with an old one": {
			request: agent.Request{StartsLater: true},
			disk:    files{out: "{}"},
			want:    agent.KeepOldConfig,
		},
	} {
		if got := decided(t, c.args, c.request, c.disk).Writing.Fallback; got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestSeveralKeys(t *testing.T) {
	list := agent.Request{GossipKey: new(secret.New(keyA + "\n" + keyB))}
	second := agent.Peers{Survey: &agent.Survey{KeyInUse: 1}}
	for name, c := range map[string]struct {
		args    string
		disk    files
		peers   agent.Peers
		encrypt string
		ring    int
	}{
		"no peer":                 {encrypt: keyA, ring: 2},
		"the peers use the other": {peers: second, encrypt: keyB, ring: 2},
		"no keyring file":         {args: "-disable-keyring-file", peers: second, encrypt: keyB},
		"a keyring is kept":       {disk: files{"/data/serf/local.keyring": `["` + keyB + `"]`}, encrypt: keyB},
	} {
		start := agent.Settle(decided(t, c.args, list, c.disk), c.peers)
		primaryIsWrong := len(start.NewKeyring) > 0 && start.NewKeyring[0].Base64() != c.encrypt
		if start.Generated.Encrypt.Reveal() != c.encrypt || len(start.NewKeyring) != c.ring || primaryIsWrong {
			t.Errorf("%s: got %v", name, start.NewKeyring)
		}
	}
}
