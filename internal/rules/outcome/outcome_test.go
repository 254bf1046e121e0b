package outcome

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

var (
	now       = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	limited   = &consulapi.StatusError{Code: 429, Text: "rate limit exceeded"}
	errNoPath = errors.New("no path to the datacenter")
	nodeWrite = []consulapi.Permission{{Resource: "node", Access: "write", Name: "web"}}
	remote    = netip.MustParseAddrPort("10.1.0.1:8302")
)

const (
	withACLs    = `acl { enabled = true, default_policy = "deny" }`
	persistence = `acl { enable_token_persistence = true }`
	secondary   = withACLs + `, primary_datacenter = "dc0"`
)

// working returns the facts of a client called web in a healthy cluster. settings is HCL.
func working(t *testing.T, settings string) Facts {
	t.Helper()
	config := agentconfig.Load(machinetest.New(nil), []string{"-node=web", "-hcl=" + settings}, func(string) bool { return false })
	if config.Incomplete() {
		t.Fatal(config.FileProblems)
	}

	f := Facts{
		Agent: agent.Local{Facts: agent.Facts{Config: config}},
		Pool:  Pool{Alive: true, Others: 3, Servers: 3, ReachedBy: []string{"server-0"}},
		Raft:  Raft{Leaders: []string{"server-0"}, Tolerance: finding.OK("1 may fail"), ToleranceKnown: true},
		Trials: Trials{
			Read:               Attempt{State: Works},
			Tried:              true,
			At:                 now,
			ServersEnforceACLs: config.ACLsEnabled(),
			Registration:       Registration{Node: consulapi.NodeByAgent, ShownAll: true},
			DNS:                DNS{Addr: netip.MustParseAddrPort("127.0.0.1:8600"), Name: "consul.service.consul."},
		},
	}
	if config.IsSecondary() {
		f.Datacenters.V = []Datacenter{{Name: "dc0", There: Attempt{State: Works}}}
		f.Replication.V.LastSuccess = now.Add(-5 * time.Minute)
	}
	return f
}

// row is one case of one outcome.
type row struct {
	name, settings string
	change         func(*Facts)
	want           State
	// finds is the status and code of its finding, if it has one. says is in the line or in that finding.
	finds, says string
}

func judgeRows(t *testing.T, name Name, rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			facts := working(t, r.settings)
			if r.change != nil {
				r.change(&facts)
			}
			results := Judge(facts)
			got := results[slices.IndexFunc(results, func(result Result) bool { return result.Name == name })]

			var finds string
			text := got.Message
			for _, f := range got.Findings {
				finds += string(f.Status) + " " + string(f.Code)
				text += "\n" + f.Message + "\n" + f.Hint
			}
			if got.State != r.want || finds != r.finds || !strings.Contains(text, r.says) {
				t.Errorf("got %s, with the finding %q:\n%s", got.State, finds, text)
			}
		})
	}
}

func TestAnOutageFailsOnlyTheLeader(t *testing.T) {
	facts := working(t, secondary)
	facts.Raft = Raft{Leaderless: true}
	facts.Trials = Trials{Read: Attempt{State: Fails, Err: consulapi.ErrNoAnswer}}

	for _, result := range Judge(facts) {
		if fails := result.State == Fails; fails != (result.Name == Leader) {
			t.Errorf("%s %s: %s", result.Name, result.State, result.Message)
		}
	}
}

func TestAPeersTextCannotForgeALine(t *testing.T) {
	facts := working(t, "")
	facts.Failed = []string{"a\nleader  works"}
	if line := Judge(facts)[0].Message; strings.Contains(line, "\n") {
		t.Errorf("got %q", line)
	}
}

func TestMember(t *testing.T) {
	judgeRows(t, Member, []row{
		{name: "reached", want: Works, says: "by server-0"},
		{name: "reached by some", change: func(f *Facts) { f.Pool.NotReachedBy = []string{"server-1"} }, want: Works},
		{
			name:   "reached by none",
			change: func(f *Facts) { f.Pool.ReachedBy, f.Pool.NotReachedBy = nil, f.Pool.ReachedBy },
			want:   Fails, finds: "fail not-member", says: "this agent's log",
		},
		{name: "nobody would ping", change: func(f *Facts) { f.Pool.ReachedBy = nil }, want: NotTried},
		{name: "no gossip", change: func(f *Facts) { f.Pool.Alive = false }, want: Fails, finds: "fail not-member"},
		{name: "held back", change: func(f *Facts) { f.Pool = Pool{Waiting: true} }, want: NotTried},
		{name: "its name is another's", change: func(f *Facts) { f.Pool.HeldAt = remote }, want: Fails, finds: "fail not-member"},
		{name: "no server", change: func(f *Facts) { f.Pool.Servers = 0 }, want: Fails, finds: "fail not-member"},
		{name: "a cluster of one", change: func(f *Facts) { f.Pool = Pool{Alive: true, Servers: 1} }, want: Works},
		{
			name: "alone, and expecting others", settings: "bootstrap_expect = 3",
			change: func(f *Facts) { f.Pool = Pool{Alive: true, Servers: 1} },
			want:   Fails, finds: "fail not-member",
		},
		{
			name:   "others have failed",
			change: func(f *Facts) { f.Failed = []string{"a", "b", "c", "d", "e"} },
			want:   Works, says: "5 failed members: a, b, c and 2 more",
		},
	})
}

func TestLeader(t *testing.T) {
	refused := Attempt{State: NotTried, Err: limited}
	judgeRows(t, Leader, []row{
		{name: "serves a read", want: Works, says: "server-0"},
		{name: "rate limit", change: func(f *Facts) { f.Read = refused }, want: NotTried, says: "rate limit"},
		{
			name:   "is named, and serves none",
			change: func(f *Facts) { f.Read = Attempt{State: Fails, Err: consulapi.ErrNoAnswer} },
			want:   Fails, finds: "fail no-leader", says: "log",
		},
		{
			name: "a refusal does not hide that there is none",
			change: func(f *Facts) {
				f.Read = refused
				f.Raft = Raft{Leaderless: true}
			},
			want: Fails, finds: "fail no-leader",
		},
		{name: "two of them", change: func(f *Facts) { f.Raft.Leaders = []string{"a", "b"} }, want: Fails, finds: "fail no-leader"},
	})
}

func TestFaultTolerance(t *testing.T) {
	none := finding.Fail(finding.NoFaultTolerance, "", "one more stops the cluster")
	judgeRows(t, FaultTolerance, []row{
		{name: "one may fail", want: Works},
		{name: "none may", change: func(f *Facts) { f.Raft.Tolerance = none }, want: Fails},
		{name: "a server is silent", change: func(f *Facts) { f.Raft.ToleranceKnown = false }, want: NotTried},
		{name: "none was asked", change: func(f *Facts) { f.Raft = Raft{} }, want: NotTried},
	})
}

func TestRegistered(t *testing.T) {
	is := func(r Registration) func(*Facts) { return func(f *Facts) { f.Registration = r } }
	shop := []string{"the service shop"}
	noToken := &Refusal{Denied: nodeWrite}
	const byAgent, byLeader = consulapi.NodeByAgent, consulapi.NodeByLeader

	judgeRows(t, "registered", []row{
		{name: "all is there", want: Works},
		{
			name:   "a service is not, for no known cause",
			change: is(Registration{Node: byAgent, ShownAll: true, Unsynced: shop, Uptime: time.Hour}),
			want:   Fails, finds: "fail not-registered", says: "this agent's log",
		},
		{
			name:   "a sync has had no time",
			change: is(Registration{Node: byLeader, ShownAll: true, Unsynced: shop, Uptime: time.Second}),
			want:   NotTried, says: "just started",
		},
		{
			name:   "the catalog keeps a service that the agent has dropped",
			change: is(Registration{Node: byAgent, ShownAll: true, Leftovers: shop, Uptime: time.Hour}),
			want:   Fails, finds: "fail not-deregistered", says: "still has the service shop",
		},
		{
			name:   "a sync has had no time to remove it",
			change: is(Registration{Node: byAgent, ShownAll: true, Leftovers: shop, Uptime: time.Second}),
			want:   NotTried, says: "just started",
		},
		{
			name: "its token is the recovery token", settings: `acl { tokens { default = "abc", agent_recovery = "abc" } }`,
			change: is(Registration{OwnToken: &Refusal{Token: "the default token", Denied: nodeWrite}}),
			want:   Fails, finds: "fail acl-token-denied", says: "the default token is also the recovery token",
		},
		{
			name: "the servers do not take it for one", settings: `acl { tokens { default = "abc", agent_recovery = "abc" } }`,
			want: Works,
		},
		{name: "only the leader has written the node", change: is(Registration{Node: byLeader}), want: Fails, finds: "fail not-registered"},
		{name: "the node is absent", change: is(Registration{ShownAll: true}), want: Fails, finds: "fail not-registered"},
		{name: "the node is hidden", change: is(Registration{Problem: "set a token"}), want: NotTried, says: "set a token"},
		{name: "the services are hidden", change: is(Registration{Node: byAgent}), want: NotTried},
		{
			name:   "a token that may not write needs no time to fail",
			change: is(Registration{Uptime: time.Second, OwnToken: &Refusal{Token: "the agent token", Denied: nodeWrite}}),
			want:   Fails, finds: "fail acl-token-denied", says: "the agent token lacks node:write for web",
		},
		{
			name:   "the token was deleted after it had registered",
			change: is(Registration{Node: byAgent, ShownAll: true, OwnToken: &Refusal{Token: "the agent token", Unknown: true}}),
			want:   Fails, finds: "fail acl-token-unknown",
		},
		{
			name:   "a service has no token",
			change: is(Registration{Node: byAgent, OtherTokens: []Refusal{*noToken}}),
			want:   Fails, finds: "fail acl-token-missing",
		},
		{
			name:   "no token, and not registered",
			change: is(Registration{Node: byLeader, ShownAll: true, OwnToken: noToken}),
			want:   Fails, finds: "fail acl-token-missing",
		},
		{
			name:   "a token in memory alone",
			change: is(Registration{Node: byAgent, ShownAll: true, OwnToken: noToken}),
			want:   Works, finds: "warn acl-token-missing", says: "lost at each restart",
		},
		{
			name:   "no token to be seen, and none to read the catalog with",
			change: is(Registration{OwnToken: noToken}),
			want:   NotTried, finds: "fail acl-token-missing",
		},
		{
			name: "no token, though one would be on disk", settings: persistence,
			change: is(Registration{OwnToken: noToken}),
			want:   Fails, finds: "fail acl-token-missing",
		},
		{
			name: "a token is not blamed for a silent primary", settings: secondary,
			change: func(f *Facts) {
				f.Datacenters.V = nil
				f.Registration.OwnToken = &Refusal{Token: "the agent token", Unknown: true}
			},
			want: NotTried,
		},
	})
}

func TestUnsynced(t *testing.T) {
	local := consulapi.Registrations{
		Services: map[string]struct{}{"shop": {}, "cart": {}},
		Checks:   map[string]string{"disk": "critical", "ping": "passing", "new": "passing"},
	}
	catalog := consulapi.Registrations{
		Services: map[string]struct{}{"shop": {}, "consul": {}},
		Checks:   map[string]string{"disk": "passing", "ping": "passing", "serfHealth": "passing"},
	}
	want := []string{"the service cart", "the status critical of the check disk", "the check new"}
	if got := Unsynced(local, catalog); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLeftovers(t *testing.T) {
	local := consulapi.Registrations{
		Services: map[string]struct{}{"shop": {}, "new": {}},
		Checks:   map[string]string{"disk": "critical"},
	}
	catalog := consulapi.Registrations{
		Services: map[string]struct{}{"shop": {}, "cart": {}, "consul": {}},
		Checks:   map[string]string{"disk": "passing", "ping": "passing", "serfHealth": "passing"},
	}
	want := []string{"the service cart", "the check ping"}
	if got := Leftovers(local, catalog); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestDNS(t *testing.T) {
	notFound := func(f *Facts) { f.DNS.Err = ErrNoRecord }
	judgeRows(t, "dns", []row{
		{name: "found", want: Works},
		{name: "port off", change: func(f *Facts) { f.DNS = DNS{} }, want: NotTried, says: "off"},
		{name: "not found", change: notFound, want: Fails, finds: "fail dns-fails", says: "log"},
		{name: "no token for DNS", settings: withACLs, change: notFound, want: NotTried, says: "no token for DNS"},
		{
			name: "a token that cannot read", settings: withACLs + `, acl_token = "abc"`, change: notFound,
			want: Fails, finds: "fail dns-fails", says: "node:read",
		},
		{
			name: "the anonymous token may read services alone", settings: withACLs,
			change: func(f *Facts) {
				f.DNS.Err = ErrNoRecord
				f.DNS.MayReadService = true
			},
			want: Fails, finds: "fail dns-fails", says: "also needs node:read",
		},
		{
			name: "silence is no filter", settings: withACLs,
			change: func(f *Facts) { f.DNS.Err = consulapi.ErrNoAnswer },
			want:   Fails, finds: "fail dns-fails",
		},
		{
			name: "rate limit",
			change: func(f *Facts) {
				f.DNS.Err = errors.New("it answers SERVFAIL")
				f.DNS.HTTPErr = limited
			},
			want: NotTried,
		},
		{name: "asked too late", change: func(f *Facts) { f.DNS.Err = ErrNoTime }, want: NotTried},
	})
}

func TestOtherDatacenters(t *testing.T) {
	has := func(d Datacenter) func(*Facts) { return func(f *Facts) { f.Datacenters.V = []Datacenter{d} } }
	served := Attempt{State: Works}
	broken := Attempt{State: Fails, Err: errNoPath}

	judgeRows(t, "other-datacenters", []row{
		{name: "none", want: NotTried, says: "no other"},
		{name: "one answers", change: has(Datacenter{Name: "dc2", There: served, Back: served}), want: Works},
		{name: "one does not", change: has(Datacenter{Name: "dc2", There: broken}), want: Fails, finds: "fail wan-cut", says: "logs"},
		{name: "one way only", change: has(Datacenter{Name: "dc2", There: served, Back: broken}), want: Fails, finds: "fail wan-cut"},
		{name: "rate limit", change: has(Datacenter{Name: "dc2", There: Attempt{State: NotTried, Err: limited}}), want: NotTried},
		{
			name:   "each has joined itself",
			change: func(f *Facts) { f.WAN.Answering = []WANPeer{{Addr: remote, Datacenters: []string{"dc2"}}} },
			want:   Fails, finds: "fail wan-not-joined", says: "consul join -wan 10.1.0.1:8302",
		},
		{
			name:   "the entries give only our own",
			change: func(f *Facts) { f.WAN.Answering = []WANPeer{{Addr: remote, Datacenters: []string{"dc1"}}} },
			want:   NotTried,
		},
		{
			name:   "only another of our servers reaches one",
			change: func(f *Facts) { f.Missed = []MissedDatacenter{{Name: "dc2", Through: "server-1"}} },
			want:   Fails, finds: "fail wan-not-joined", says: "through server-1",
		},
		{name: "the entries lead nowhere", change: func(f *Facts) { f.WAN.Unknown = []string{"far"} }, want: Fails, finds: "fail wan-cut"},
		{
			name: "one entry of several leads nowhere", settings: secondary,
			change: func(f *Facts) { f.WAN.Unknown = []string{"far"} },
			want:   NotTried, says: "far",
		},
		{name: "two of one name", change: func(f *Facts) { f.WAN.Namesakes = []string{"far.dc1"} }, want: Fails, finds: "fail wan-cut"},
		{name: "no primary", settings: secondary, change: func(f *Facts) { f.Datacenters.V = nil }, want: Fails, finds: "fail wan-cut"},
	})
}

func TestReplication(t *testing.T) {
	is := func(status consulapi.Replication) func(*Facts) { return func(f *Facts) { f.Replication.V = status } }
	const failure = "fail replication-fails"
	recently := now.Add(-time.Minute)

	judgeRows(t, "replication", []row{
		{name: "the primary", settings: withACLs, want: NotTried},
		{
			name: "two primaries", settings: withACLs,
			change: func(f *Facts) { f.Datacenters.V = []Datacenter{{Name: "dc2", HasOtherPrimary: true}} },
			want:   Fails, finds: failure, says: "primary_datacenter",
		},
		{name: "recent", settings: secondary, want: Works},
		{
			name: "no token", settings: secondary, change: is(consulapi.Replication{}),
			want: Fails, finds: failure, says: "no replication token",
		},
		{
			name: "a token that allows nothing", settings: secondary,
			change: is(consulapi.Replication{LastError: now, LastErrorMessage: "Permission denied"}),
			want:   Fails, finds: failure, says: "Permission denied",
		},
		{
			name: "long ago", settings: secondary,
			change: is(consulapi.Replication{LastSuccess: now.Add(-16 * time.Minute)}),
			want:   Fails, finds: failure,
		},
		{
			name: "policies, and no tokens", settings: secondary,
			change: is(consulapi.Replication{ReplicationType: "tokens", LastSuccess: now, LastError: now}),
			want:   Fails, finds: failure, says: "never replicated tokens",
		},
		{
			name: "an error since", settings: secondary,
			change: is(consulapi.Replication{LastSuccess: recently, LastError: now}),
			want:   Works, finds: "warn replication-fails",
		},
		{
			name: "ACLs, and no CA", settings: secondary,
			change: func(f *Facts) { f.LacksSigningCA = true },
			want:   Works, finds: "warn replication-fails", says: "operator:write",
		},
		{name: "rate limit", settings: secondary, change: func(f *Facts) { f.Replication.Err = limited }, want: NotTried},
	})
}
