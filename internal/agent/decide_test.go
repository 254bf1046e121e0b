package agent

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/gossip"
	"github.com/consul-init/consul-init/internal/machine"
	"github.com/consul-init/consul-init/internal/machine/machinetest"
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
	const s, server = time.Second, "-server -bootstrap-expect=3"
	for _, c := range []struct {
		args    string
		request Request
		disk    files
		want    Policy
	}{
		{args: server, want: Policy{Role: NewServer, Waits: true, Need: 2, Lenient: true, Timeout: 300 * s, Patience: 20 * s, FailsOnTimeout: true}},
		{args: server, request: Request{FollowUpCommand: []string{"self"}}, want: Policy{Role: NewServer, Waits: true, Need: 2, Lenient: true, Timeout: 300 * s, Patience: 10 * s, FailsOnTimeout: true}},
		{args: "-server", want: Policy{Role: NewServer, Waits: true, Need: 1, Lenient: true, Timeout: 300 * s, Patience: 20 * s, FailsOnTimeout: true}},
		{args: "-server -bootstrap", want: Policy{Role: NewServer, Lenient: true, Timeout: 300 * s, Patience: 20 * s, FailsOnTimeout: true}},
		{args: server + " -retry-join=10.0.0.2 -join=10.0.0.3", want: Policy{Role: NewServer, Need: 2, Lenient: true, Timeout: 300 * s, Patience: 20 * s, FailsOnTimeout: true, JoinsOnce: true}},
		{args: server + " -retry-join=provider=aws", want: Policy{Role: NewServer, Waits: true, Need: 2, Lenient: true, Timeout: 20 * s, Patience: 20 * s}},
		{args: server, request: Request{Timeout: 5 * s}, want: Policy{Role: NewServer, Waits: true, Need: 2, Timeout: 5 * s, Patience: 5 * s, FailsOnTimeout: true}},
		{args: server, request: Request{MinPeers: new(4)}, want: Policy{Role: NewServer, Waits: true, Need: 4, Insists: true, Timeout: 300 * s, FailsOnTimeout: true}},
		{args: server, disk: raftState, request: Request{Timeout: time.Hour}, want: Policy{Role: ServerWithState, Waits: true, Need: 1, Timeout: 20 * s}},
		{args: server, disk: raftState, request: Request{Timeout: 60 * s, OnTimeout: "fail"}, want: Policy{Role: ServerWithState, Waits: true, Need: 1, Timeout: 60 * s, FailsOnTimeout: true}},
		{args: server + " -join=10.0.0.1", disk: raftState, request: Request{FollowUpCommand: []string{"self"}}, want: Policy{Role: ServerWithState, Need: 1, Timeout: 20 * s, JoinsOnce: true, LeavesItToFollowUp: true}},
		{args: server + " -join=10.0.0.1", disk: raftState, want: Policy{Role: ServerWithState, Waits: true, Need: 1, Timeout: 20 * s, JoinsOnce: true}},
		{want: Policy{Waits: true, Need: 1, Timeout: 20 * s, Settles: 10 * s}},
		{request: Request{StartsLater: true}, want: Policy{Waits: true, Need: 1, Timeout: 20 * s}},
		{disk: remembers, want: Policy{Timeout: 20 * s, Settles: 10 * s}},
		{request: Request{MinPeers: new(0)}, want: Policy{Insists: true, Timeout: 20 * s}},
	} {
		c.want.Asks = true
		if r := c.request; r.MinPeers == nil && r.Timeout == 0 {
			c.want.LongEnough = 2 * s
		}
		if got := decided(t, "-retry-join=consul "+c.args, c.request, c.disk).Policy; got != c.want {
			t.Errorf("%q with %+v gives %+v", c.args, c.request, got)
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

func sighting(id string, addr netip.AddrPort, state gossip.State, answer gossip.Answer) Peers {
	member := gossip.Member{Name: "worker-1", Addr: addr, State: state}.WithTags("id", id)
	return Peers{Survey: &Survey{Namesake: &Sighting{member, answer}}}
}

func TestIdentityAndHandover(t *testing.T) {
	gone := func(id string) Peers { return sighting(id, elsewhere, gossip.Alive, gossip.Absent) }
	live := func(id string) Peers { return sighting(id, elsewhere, gossip.Alive, gossip.Present) }
	unsure := func(id string) Peers { return sighting(id, elsewhere, gossip.Alive, gossip.Unknown) }
	stored, derive := files{"/data/node-id": someID}, Request{NodeIDMode: nodeid.ModeDerive}
	for name, c := range map[string]struct {
		args     string
		request  Request
		disk     files
		peers    Peers
		origin   nodeid.Origin
		handover bool
	}{
		"alone":                           {origin: "derived"},
		"gone":                            {peers: gone(someID), origin: "adopted", handover: true},
		"gone, with no tags left":         {peers: gone(""), origin: "derived", handover: true},
		"gone, but an ID is stored":       {disk: stored, peers: gone(derivedID), origin: "file", handover: true},
		"gone, in derive mode":            {request: derive, peers: gone(someID), origin: "derived", handover: true},
		"gone, and a server":              {args: "-server", peers: gone(someID), origin: "random", handover: true},
		"gone, with the handover off":     {request: Request{NoHandover: true}, peers: gone(someID), origin: "adopted"},
		"left":                            {peers: sighting(someID, elsewhere, gossip.Left, gossip.Absent), origin: "adopted"},
		"gone from our own address":       {peers: sighting(someID, here, gossip.Alive, gossip.Absent), origin: "adopted"},
		"a wiped server at its address":   {args: "-server", peers: sighting(someID, here, gossip.Alive, gossip.Absent), origin: "random", handover: true},
		"live, with another ID":           {peers: live(someID), origin: "derived"},
		"live, with the derived ID":       {peers: live(derivedID), origin: "random"},
		"live, in derive mode":            {args: "-server", request: derive, peers: live(derivedID), origin: "random"},
		"live, with the stored ID":        {disk: stored, peers: live(someID), origin: "random"},
		"live, with a voter's ID":         {args: "-server", disk: files{"/data/node-id": someID, "/data/raft/snapshots/1/meta.json": ""}, peers: live(someID), origin: "file"},
		"unknown, with the derived ID":    {peers: unsure(derivedID), origin: "random"},
		"unknown, with another ID":        {peers: unsure(someID), origin: "derived"},
		"unknown, with the stored ID":     {disk: stored, peers: unsure(someID), origin: "file"},
		"no member seen in 20 s":          {peers: Peers{GaveUp: true}, origin: "random"},
		"no member seen, in derive mode":  {request: derive, peers: Peers{GaveUp: true}, origin: "derived"},
		"no member seen in a short while": {request: Request{Timeout: time.Second}, peers: Peers{GaveUp: true}, origin: "derived"},
		"disabled, with a stored ID":      {request: Request{Disable: true}, disk: stored, origin: "file"},
		"disabled":                        {request: Request{Disable: true}, origin: "consul"},
	} {
		start := Settle(decided(t, c.args, c.request, c.disk), c.peers)
		if start.Identity.Origin != c.origin || (start.Handover != nil) != c.handover {
			t.Errorf("%s: the ID is %+v, and the handover %v", name, start.Identity, start.Handover)
		}
	}
}

func TestAddressesThatAreWritten(t *testing.T) {
	other := netip.MustParseAddrPort("10.0.0.3:8301")
	round := dnswait.Round{Results: []dnswait.Result{{Peer: dnswait.Peer{Host: "consul"}, Others: []netip.AddrPort{elsewhere, other}}}}
	answered := &Survey{List: Fact[gossip.List]{V: gossip.List{From: other}}}
	both := []string{elsewhere.String(), other.String()}
	for name, c := range map[string]struct {
		args    string
		request Request
		survey  *Survey
		want    []string
	}{
		"encrypted":                     {args: "-server -encrypt=" + keyA, want: both},
		"encrypted, one is foreign":     {args: "-server -encrypt=" + keyA, survey: &Survey{Foreign: []gossip.List{{From: other}}}, want: both[:1]},
		"a key that is not insisted on": {args: "-server -hcl=encrypt_verify_outgoing=false -encrypt=" + keyA},
		"plain text":                    {args: "-server"},
		"plain text, one answered":      {args: "-server", survey: answered, want: both[1:]},
		"a client":                      {args: "-encrypt=" + keyA},
		"prepare":                       {args: "-server -encrypt=" + keyA, request: Request{StartsLater: true}},
		"--nameserver":                  {request: Request{Nameservers: []string{"10.0.0.53"}}, want: both},
	} {
		if got := Settle(decided(t, c.args, c.request, nil), Peers{Round: round, Survey: c.survey}).Generated.RetryJoin; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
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
		"another key than ours":           {old: text(Generated{Encrypt: keyA}), request: Request{GossipKey: new(keyB)}},
		"our key":                         {old: text(Generated{Encrypt: keyA}), request: Request{GossipKey: new(keyA)}, ours: true},
		"recorded":                        {old: text(Generated{Encrypt: keyA}), record: recorded(text(Generated{Encrypt: keyA})), ours: true},
		"edited since it was recorded":    {old: text(Generated{Encrypt: keyA}), record: recorded("{}")},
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
	withKey, withPeer := Request{GossipKey: new(keyA)}, Request{Peers: []string{"consul"}}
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
	list := Request{GossipKey: new(keyA + "\n" + keyB)}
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
		if start.Generated.Encrypt != c.encrypt || len(start.NewKeyring) != c.ring || c.ring > 0 && start.NewKeyring[0].Base64() != c.encrypt {
			t.Errorf("%s: got %v", name, start.NewKeyring)
		}
	}
}
