package agent

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/host/secret"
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
	remembers = files{"/data/serf/local.snapshot": "alive: peer 10.0.0.2:8301\n"}
	here      = netip.AddrPortFrom(machinetest.Addr, 8301)
	elsewhere = netip.MustParseAddrPort("10.0.0.2:8301")
)

func decided(t *testing.T, args string, request Request, disk files) Local {
	t.Helper()
	request.Command = strings.Fields("-data-dir=/data " + args)
	facts, err := Observe(machinetest.New(disk), request)
	if err != nil {
		t.Fatal(err)
	}
	return Decide(facts)
}

func TestPolicy(t *testing.T) {
	const s, server, never = time.Second, "-server -bootstrap-expect=3", Never
	type numbers struct {
		need                              int
		chance, patience, blind, deadline time.Duration
		failsBlind, failsSighted          bool
	}
	run, minutes := Request{FollowUpCommand: []string{"self"}}, 300*s
	for _, c := range []struct {
		args    string
		request Request
		disk    files
		want    numbers
	}{
		{args: server, request: run, want: numbers{2, s, 5 * s, never, minutes, true, false}},
		{args: "-server", want: numbers{1, s, 5 * s, never, minutes, true, false}},
		{args: "-server -bootstrap", want: numbers{0, never, never, never, minutes, true, false}},
		{args: server + " -retry-join=10.0.0.2 -join=10.0.0.3", want: numbers{0, never, never, never, minutes, true, false}},
		{args: server, request: Request{Timeout: 5 * s}, want: numbers{2, s, 5 * s, never, 5 * s, true, false}},
		{args: server, request: Request{Streak: 3, Interval: s}, want: numbers{2, 6 * s, 6 * s, never, minutes, true, false}},
		{args: server, request: Request{MinPeers: new(4)}, want: numbers{4, never, never, never, minutes, true, false}},
		{args: server, request: Request{OnTimeout: "start"}, want: numbers{2, s, 5 * s, never, minutes, false, false}},
		{args: server, disk: raftState, request: run, want: numbers{1, s, 2 * s, 2 * s, minutes, false, false}},
		{args: server, disk: raftState, want: numbers{1, s, 2 * s, 20 * s, minutes, false, false}},
		{args: server, disk: raftState, request: Request{Timeout: 60 * s, OnTimeout: "fail"}, want: numbers{1, s, never, never, 60 * s, true, true}},
		{args: server + " -join=10.0.0.1", disk: raftState, want: numbers{0, never, never, never, minutes, false, false}},
		{want: numbers{1, s, 8 * s, 8 * s, minutes, false, false}},
		{disk: remembers, want: numbers{0, never, never, never, minutes, false, false}},
		{args: "-join=10.0.0.2", want: numbers{0, never, 20 * s, 20 * s, minutes, false, false}},
		{request: Request{MinPeers: new(0)}, want: numbers{0, never, never, never, minutes, false, false}},
	} {
		p := decided(t, "-retry-join=consul "+c.args, c.request, c.disk).Policy
		if got := (numbers{p.Streak.Need, p.ProofAfter, p.Patience, p.BlindPatience, p.Timeout, p.FailsBlind, p.FailsSighted}); got != c.want || !p.Asks {
			t.Errorf("%q with %+v gives %+v", c.args, c.request, p)
		}
	}
	for _, l := range []Local{
		decided(t, "-retry-join=consul", Request{Disable: true}, nil),
		decided(t, "-retry-join=consul", Request{Skip: []string{"peers"}}, nil),
		decided(t, "-retry-join=consul -config-dir="+machine.Placeholder("a-variable"), Request{}, nil),
	} {
		if l.Policy.Asks || l.Policy.Waits {
			t.Errorf("%+v asks or waits", l.Request)
		}
	}
}

func sighting(id string, addr netip.AddrPort, state gossip.State, answer gossip.Presence) Peers {
	member := gossip.Member{Name: "worker-1", Addr: addr, State: state}.WithTags("id", id)
	return Peers{Survey: &Survey{Namesake: &ProbedMember{member, answer}}}
}

func TestIdentityAndHandover(t *testing.T) {
	gone := func(id string) Peers { return sighting(id, elsewhere, gossip.Alive, gossip.Absent) }
	live := func(id string) Peers { return sighting(id, elsewhere, gossip.Alive, gossip.Present) }
	unsure := func(id string) Peers { return sighting(id, elsewhere, gossip.Alive, gossip.Unknown) }
	autoID := decided(t, "", Request{}, nil).LikelyID()
	stored, derive := files{"/data/node-id": someID}, Request{NodeIDMode: nodeid.ModeDerive}
	for name, c := range map[string]struct {
		args     string
		request  Request
		disk     files
		peers    Peers
		origin   nodeid.Origin
		handover bool
	}{
		"alone":                         {origin: "derived"},
		"gone":                          {peers: gone(someID), origin: "derived", handover: true},
		"gone, with no tags left":       {peers: gone(""), origin: "derived", handover: true},
		"gone, but an ID is stored":     {disk: stored, peers: gone(derivedID), origin: "file", handover: true},
		"gone, in derive mode":          {request: derive, peers: gone(someID), origin: "derived", handover: true},
		"gone, and a server":            {args: "-server", peers: gone(someID), origin: "random", handover: true},
		"gone, with the handover off":   {request: Request{NoHandover: true}, peers: gone(someID), origin: "derived"},
		"left":                          {peers: sighting(someID, elsewhere, gossip.Left, gossip.Absent), origin: "derived"},
		"gone from our own address":     {peers: sighting(someID, here, gossip.Alive, gossip.Absent), origin: "derived", handover: true},
		"the same node again":           {peers: sighting(autoID, here, gossip.Alive, gossip.Absent), origin: "derived"},
		"Consul will draw another ID":   {request: Request{NodeIDMode: nodeid.ModeOff}, peers: sighting(someID, here, gossip.Alive, gossip.Absent), origin: "consul", handover: true},
		"a wiped server at its address": {args: "-server", peers: sighting(someID, here, gossip.Alive, gossip.Absent), origin: "random", handover: true},
		"live, with another ID":         {peers: live(someID), origin: "derived"},
		"live, with the derived ID":     {peers: live(autoID), origin: "random"},
		"live, in derive mode":          {args: "-server", request: derive, peers: live(derivedID), origin: "random"},
		"live, with the stored ID":      {disk: stored, peers: live(someID), origin: "random"},
		"live, with a voter's ID":       {args: "-server", disk: files{"/data/node-id": someID, "/data/raft/snapshots/1/meta.json": ""}, peers: live(someID), origin: "file"},
		"unknown, with the derived ID":  {peers: unsure(autoID), origin: "random"},
		"unknown, with another ID":      {peers: unsure(someID), origin: "derived"},
		"unknown, with the stored ID":   {disk: stored, peers: unsure(someID), origin: "file"},
		"disabled, with a stored ID":    {request: Request{Disable: true}, disk: stored, origin: "file"},
		"disabled":                      {request: Request{Disable: true}, origin: "consul"},
	} {
		start := Settle(decided(t, c.args, c.request, c.disk), c.peers)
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
		request Request
		met     []netip.AddrPort
		want    []netip.AddrPort
	}{
		"nobody answered": {args: "-server -encrypt=" + keyA},
		"one answered":    {args: "-server", met: listed[1:], want: listed[1:]},
		"a literal entry": {args: "-server -retry-join=10.0.0.3", met: listed, want: listed[:1]},
		"a client":        {met: listed[1:], want: listed[1:]},
		"prepare":         {args: "-server", met: listed, request: Request{StartsLater: true}},
		"--nameserver":    {request: Request{Nameservers: []string{"10.0.0.53"}}, want: listed},
	} {
		peers := Peers{Round: dnswait.Round{Others: listed}, Listed: listed, Met: c.met}
		if got := Settle(decided(t, c.args, c.request, nil), peers).Generated.RetryJoin; fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestThePeerThatTakesTheHandoverIsJoinedFirst(t *testing.T) {
	server, client := netip.MustParseAddrPort("10.0.0.3:8301"), netip.MustParseAddrPort("10.0.0.4:8301")
	ownData := files{"/data/node-id": someID, "/data/serf/local.snapshot": "alive: worker-1 10.0.0.2:8301\nalive: client 10.0.0.4:8301\n"}
	for name, c := range map[string]struct {
		disk      files
		met, want []netip.AddrPort
	}{
		"from the snapshot":    {ownData, []netip.AddrPort{server}, []netip.AddrPort{client, server}},
		"from the entries":     {nil, []netip.AddrPort{server, client}, []netip.AddrPort{client, server}},
		"not known to be ours": {nil, []netip.AddrPort{server}, []netip.AddrPort{server}},
	} {
		peers := sighting(someID, elsewhere, gossip.Dead, gossip.Absent)
		peers.Met, peers.Survey.List.V.From = c.met, client
		if got := Settle(decided(t, "-server", Request{}, c.disk), peers).Generated.RetryJoin; fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAddressesFromAProgram(t *testing.T) {
	request := Request{Peers: []string{"exec=discover addrs secret=hunter2", "consul"}, StartsLater: true}
	for name, c := range map[string]struct {
		args  string
		peers Peers
		want  string
	}{
		"listed":             {peers: Peers{Listed: []netip.AddrPort{elsewhere}}, want: "[10.0.0.2:8301 consul]"},
		"only itself":        {peers: Peers{ListedSelf: true}, want: "[10.0.0.1:8301 consul]"},
		"Consul has its own": {args: "-retry-join=provider=none", peers: Peers{Listed: []netip.AddrPort{elsewhere}}, want: "[consul]"},
	} {
		if got := Settle(decided(t, c.args, request, nil), c.peers).Generated.RetryJoin; fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhoGetsAFollowUpAndWhoAShortRetry(t *testing.T) {
	const server = "-server -bootstrap-expect=3"
	shows := func(names ...string) Peers {
		list := gossip.List{From: elsewhere}
		for _, name := range names {
			list.Members = append(list.Members, gossip.Member{Name: name}.WithTags("role", "consul"))
		}
		return Peers{Met: []netip.AddrPort{elsewhere}, Survey: &Survey{List: Fact[gossip.List]{V: list}}}
	}
	for name, c := range map[string]struct {
		args     string
		disk     files
		peers    Peers
		prepares bool
		followUp bool
		interval string
	}{
		"no member list":                {args: server, followUp: true},
		"too few servers":               {args: server, peers: shows("a", "worker-1"), followUp: true},
		"all the servers":               {args: server, peers: shows("a", "b"), interval: "2s"},
		"all the servers, and has data": {args: server, disk: raftState, peers: shows("a", "b")},
		"a single server":               {args: "-server -bootstrap", interval: "2s"},
		"prepare":                       {args: server, prepares: true, interval: "2s"},
		"a client that met nobody":      {followUp: true},
		"one with an event watch":       {args: `-hcl=watches=[{type="event",args=["true"]}]`, followUp: true, interval: "5s"},
		"a client that met a peer":      {peers: shows("a"), interval: "5s"},
		"a client whose -join answered": {args: "-join=10.0.0.2", peers: shows("a")},
		"a client under prepare":        {prepares: true, interval: "5s"},
		"a client that has a pool":      {disk: remembers},
		"a client that lists itself":    {peers: Peers{ListedSelf: true}, followUp: true},
	} {
		request := Request{FollowUpCommand: []string{"self"}, StartsLater: c.prepares}
		if s := Settle(decided(t, "-retry-join=consul "+c.args, request, c.disk), c.peers); s.FollowUp != c.followUp || s.Generated.RetryInterval != c.interval {
			t.Errorf("%s: the follow-up is %v, and the interval %q", name, s.FollowUp, s.Generated.RetryInterval)
		}
	}
}

func TestAnAddressGoesAheadOfTheNamesInFlags(t *testing.T) {
	met := Peers{Met: []netip.AddrPort{elsewhere}}
	for name, c := range map[string]struct {
		args    string
		request Request
		peers   Peers
		want    string
	}{
		"a name in a flag":    {args: "-retry-join=consul", peers: met, want: elsewhere.String()},
		"nobody was met":      {args: "-retry-join=consul", request: Request{Peers: []string{"other"}}},
		"a name in a file":    {args: `-hcl=retry_join=["consul"]`, peers: met},
		"only addresses":      {args: "-retry-join=10.0.0.9", peers: met},
		"Consul starts later": {args: "-retry-join=consul", request: Request{StartsLater: true, Nameservers: []string{"10.0.0.53:53"}}, peers: met},
	} {
		if got := Settle(decided(t, c.args, c.request, nil), c.peers).JoinsFirst; got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhatMayBeOverwritten(t *testing.T) {
	text := func(g Generated) string { return string(g.Bytes()) }
	addresses := text(Generated{RetryJoin: []string{"10.0.0.2:8301"}, RetryInterval: "2s"})
	recorded := func(content string) string {
		record, _ := json.Marshal(Record{Format: 1, SHA256: []string{"older", Digest([]byte(content))}})
		return string(record)
	}
	for name, c := range map[string]struct {
		args, old, record string
		request           Request
		ours              bool
	}{
		"only a key":                      {old: `{"encrypt": "` + keyA + `"}`},
		"another key than ours":           {old: text(Generated{Encrypt: secret.New(keyA)}), request: Request{GossipKey: new(secret.New(keyB))}},
		"our key":                         {old: text(Generated{Encrypt: secret.New(keyA)}), request: Request{GossipKey: new(secret.New(keyA))}, ours: true},
		"recorded":                        {old: text(Generated{Encrypt: secret.New(keyA)}), record: recorded(text(Generated{Encrypt: secret.New(keyA)})), ours: true},
		"edited since it was recorded":    {old: text(Generated{Encrypt: secret.New(keyA)}), record: recorded("{}")},
		"other settings":                  {old: `{"ui": true}`},
		"HCL":                             {old: `encrypt = "x"`},
		"empty":                           {old: "", ours: true},
		"names that we would drop":        {old: text(Generated{RetryJoin: []string{"consul"}})},
		"our names":                       {old: text(Generated{RetryJoin: []string{"consul"}}), request: Request{Peers: []string{"consul"}}, ours: true},
		"a server's addresses":            {args: "-server", old: addresses, ours: true},
		"addresses that a person wrote":   {args: "-server", old: `{"retry_join": ["10.0.0.2:8301"]}`},
		"addresses, which no client gets": {old: addresses},
		"an interval of the user's":       {old: text(Generated{RetryInterval: "1m"})},
	} {
		c.request.Out = "/etc/out.json"
		if got := decided(t, c.args, c.request, files{"/etc/out.json": c.old, "/etc/.out.json.consul-init": c.record}).Writing; got.NotOurs == c.ours {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestWhatAFailedWriteFallsBackOn(t *testing.T) {
	const out, ring = "/data/consul-init/agent.json", "/data/serf/local.keyring"
	withKey, withPeer := Request{GossipKey: new(secret.New(keyA))}, Request{Peers: []string{"consul"}}
	for name, c := range map[string]struct {
		args    string
		request Request
		disk    files
		want    Fallback
	}{
		"only tuning":                        {want: WithoutConfig},
		"only tuning, and old addresses":     {disk: files{out: `{"retry_join": ["10.0.0.9:8301"]}`}, want: WithoutConfig},
		"a key that is nowhere":              {request: withKey},
		"a key in the old file":              {request: withKey, disk: files{out: `{"encrypt": "` + keyA + `"}`}, want: KeepOldConfig},
		"another key in the old file":        {request: withKey, disk: files{out: `{"encrypt": "` + keyB + `"}`}},
		"a key in the keyring":               {request: withKey, disk: files{ring: `["` + keyB + `"]`}, want: WithoutConfig},
		"a server that lacks a WAN keyring":  {args: "-server", request: withKey, disk: files{ring: `["` + keyB + `"]`}},
		"peers that are nowhere":             {request: withPeer},
		"peers in the snapshot":              {request: withPeer, disk: remembers, want: WithoutConfig},
		"peers in the old file":              {request: withPeer, disk: files{out: `{"retry_join": ["consul"]}`}, want: KeepOldConfig},
		"a file that the container will ask": {request: Request{StartsLater: true}},
		"the same, with an old one":          {request: Request{StartsLater: true}, disk: files{out: "{}"}, want: KeepOldConfig},
	} {
		if got := decided(t, c.args, c.request, c.disk).Writing.Fallback; got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestSeveralKeys(t *testing.T) {
	list := Request{GossipKey: new(secret.New(keyA + "\n" + keyB))}
	second := Peers{Survey: &Survey{KeyInUse: 1}}
	for name, c := range map[string]struct {
		args    string
		disk    files
		peers   Peers
		encrypt string
		ring    int
	}{
		"no peer":                 {encrypt: keyA, ring: 2},
		"the peers use the other": {peers: second, encrypt: keyB, ring: 2},
		"no keyring file":         {args: "-disable-keyring-file", peers: second, encrypt: keyB},
		"a keyring is kept":       {disk: files{"/data/serf/local.keyring": `["` + keyB + `"]`}, encrypt: keyB},
	} {
		start := Settle(decided(t, c.args, list, c.disk), c.peers)
		if start.Generated.Encrypt.Reveal() != c.encrypt || len(start.NewKeyring) != c.ring || c.ring > 0 && start.NewKeyring[0].Base64() != c.encrypt {
			t.Errorf("%s: got %v", name, start.NewKeyring)
		}
	}
}
