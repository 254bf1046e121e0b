package gate

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

var (
	answerNamed = map[string]PeerStatus{
		"silent": Silent, "closed": Closed, "foreign": Foreign, "refuses": RefusesKey,
		"stranger": Stranger, "lossy": AnswersLost, "unsure": Unsure, "waiting": Waiting, "ours": Ours,
	}
	ruleNames = [...]string{"nothing", "streak", "proof", "patience", "veto", "deadline", "empty disk"}
)

// subject is an agent, and how consul-init was called for it.
type subject struct {
	args    string
	disk    map[string]string
	request agent.Request
}

const threeServers = "-server -bootstrap-expect=3"

var (
	newServer = subject{args: threeServers}
	voter     = subject{args: threeServers, disk: map[string]string{"/data/raft/snapshots/1/meta.json": "{}"}}
	client    = subject{}
)

func (s subject) with(args string) subject {
	s.args += " " + args
	return s
}

func (s subject) under(request agent.Request) subject {
	s.request = request
	return s
}

func (s subject) policy() agent.Policy { return s.local().Policy }

func (s subject) local() agent.Local {
	s.request.Command = strings.Fields("-data-dir=/data -retry-join=consul " + s.args)
	s.request.FollowUpCommand = []string{"self"}
	facts, err := onhost.ReadFacts(machinetest.New(s.disk), s.request)
	if err != nil {
		panic(err)
	}
	return agent.Decide(facts)
}

func addrOf(name string) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 1, name[0]}), 8301)
}

// roundOf takes "self", and a letter for each other agent.
func roundOf(names ...string) *dnswait.Round {
	var result dnswait.Result
	for _, name := range names {
		if name == "self" {
			result.Self = true
		} else {
			result.Others = append(result.Others, addrOf(name))
		}
	}
	if len(names) == 0 {
		result.Err = errors.New("no such name")
	}
	return &dnswait.Round{Results: []dnswait.Result{result}, Others: result.Others}
}

// play makes a round every 50 ms. From each line's time on, DNS gives what it
// says or its replies are "lost", a peer answers so, an empty disk "holds" the server or "frees" it, or the
// cluster "needs" it. Any other peer is closed.
func play(t *testing.T, policy agent.Policy, transcript string) string {
	t.Helper()
	state := Begin(policy, false)
	lines := strings.Split(transcript, ";")
	round := roundOf()
	peers := map[netip.AddrPort]PeerStatus{}
	var e Event
	for at := time.Duration(0); at < time.Hour; at += 50 * time.Millisecond {
		for _, line := range lines {
			words := strings.Fields(line)
			switch from, err := time.ParseDuration(words[0]); {
			case err != nil:
				t.Fatal(err)
			case from != at:
			case words[1] == "dns":
				round = roundOf(words[2:]...)
			case words[1] == "lost":
				round = &dnswait.Round{Results: []dnswait.Result{{Err: os.ErrDeadlineExceeded}}}
			case words[1] == "holds":
				e.Election.Reason = election.VotersAway
			case words[1] == "frees":
				e.Election.Reason = election.MayStart
			case words[1] == "needs":
				e.IsNeeded = true
			default:
				peers[addrOf(words[1])] = answerNamed[words[2]]
			}
		}
		for _, peer := range round.Others {
			if _, told := peers[peer]; !told {
				peers[peer] = Closed
			}
		}
		var decision Decision
		e.At = at
		e.Round = round
		e.Answers = peers
		state, decision = Step(state, e)
		switch {
		case decision.Opens:
			return fmt.Sprintf("%s opens at %v", ruleNames[decision.Rule], at)
		case decision.Fails:
			return fmt.Sprintf("%s fails at %v", ruleNames[decision.Rule], at)
		}
	}
	return "it never ends"
}

func TestTranscripts(t *testing.T) {
	prepare, keyed := agent.Request{StartsLater: true}, "-encrypt=MDEyMzQ1Njc4OWFiY2RlZg=="
	for _, c := range []struct {
		name             string
		who              subject
		transcript, want string
	}{
		{"ten good rounds", newServer, "0s dns self a b", "streak opens at 450ms"},
		{"a bad round starts the count again", newServer, "0s dns a b; 400ms dns; 450ms dns a b", "streak opens at 900ms"},
		{"a running peer does not cut a streak short", voter, "0s dns a; 0s a ours", "streak opens at 450ms"},
		{"a bootstrap server needs nobody", subject{args: "-server -bootstrap"}, "0s dns", "streak opens at 0s"},
		{
			"nor does a client that remembers peers",
			subject{disk: map[string]string{"/data/serf/local.snapshot": "alive: a 10.0.0.2:8301\n"}},
			"0s dns",
			"streak opens at 0s",
		},
		{"a failed -join ends Consul", client.with("-join=consul"), "0s dns a; 5s a ours", "streak opens at 5s"},
		{
			"a former self under the host's ID would keep the name",
			client.with("-disable-host-node-id=false"),
			"0s dns a; 0s a foreign; 3s c ours",
			"streak opens at 3s",
		},

		{"one lookup and an answer", newServer, "0s dns a b; 0s a ours; 50ms dns", "proof opens at 1s"},
		{"too few for a streak", newServer, "0s dns a; 200ms a ours", "proof opens at 200ms"},
		{"two waiting servers", newServer, "0s dns a; 0s a waiting", "proof opens at 0s"},
		{
			"a peer is closed for a moment after its gate",
			newServer,
			"0s dns a b; 0s a waiting; 50ms dns; 500ms a closed",
			"proof opens at 1s",
		},
		{"a caller that answers", newServer, "30s c ours", "proof opens at 30s"},
		{"a caller that does not", newServer, "30s c closed", "deadline fails at 5m0s"},
		{"a waiting server is of no use to a client", client, "0s dns a; 0s a waiting; 50ms dns", "patience opens at 8s"},
		{"a pool that may be anybody's", voter, "0s dns a; 0s a unsure; 50ms dns", "patience opens at 2s"},

		{"a voter without DNS", voter, "0s dns", "patience opens at 2s"},
		{"the same with no follow-up", voter.under(prepare), "0s dns", "patience opens at 20s"},
		{"a new server that sees itself", newServer, "0s dns self", "patience opens at 5s"},
		{"a new server that saw somebody once", newServer, "0s dns a; 50ms dns", "patience opens at 5s"},
		{"ordered pods wait for the first", newServer.with("-node=consul-0"), "0s dns self", "patience opens at 0s"},
		{"which is as patient as any if it is not alone", newServer.with("-node=consul-0"), "0s dns self a", "patience opens at 5s"},
		{"a client without DNS", client, "0s dns", "patience opens at 8s"},
		{"the same with a -join that would end it", client.with("-join=consul"), "0s dns", "patience opens at 20s"},
		{"a late address", newServer, "1m dns self", "patience opens at 1m0s"},
		{
			"nobody would come back for a server that joined itself",
			newServer.under(prepare),
			"0s dns self; 25s dns self a b; 25s a ours",
			"proof opens at 25s",
		},
		{"but for the first pod", newServer.with("-node=consul-0").under(prepare), "0s dns self", "patience opens at 0s"},
		{
			"which the others may join, with no second try for 30 s",
			voter.with("-node=consul-0").under(prepare),
			"0s dns self",
			"patience opens at 0s",
		},
		{"a seed of any name, once a waiting server has called", voter.under(prepare), "0s dns self; 3s c waiting", "proof opens at 3s"},
		{
			"two that saw each other may both join only themselves",
			newServer.under(prepare),
			"0s dns self a; 0s a waiting; 50ms dns self",
			"deadline opens at 5m0s",
		},

		{"another cluster", voter, "0s dns a b; 0s a ours; 0s b stranger", "veto fails at 20s"},
		{"a stale record that goes", voter, "0s dns a; 0s a stranger; 15s dns b; 15s b ours", "streak opens at 15s"},
		{"a lost packet lifts no veto", voter, "0s dns a; 0s a stranger; 1s a silent; 2s a unsure", "veto fails at 20s"},
		{"a lost lookup is repeated", voter, "0s lost; 0s a ours; 3s dns a b; 3s b stranger", "veto fails at 23s"},
		{"but not for long", voter, "0s lost; 0s a ours", "proof opens at 5s"},
		{"even by a server that is needed", voter, "0s lost; 0s a waiting; 0s needs; 3s dns b; 3s b stranger", "veto fails at 23s"},
		{"or whose cluster may be down", voter, "0s lost", "patience opens at 5s"},
		{"but not by an agent that has no cluster to lose", newServer, "0s lost; 0s a ours", "proof opens at 1s"},
		{
			"--skip cluster lifts a veto",
			voter.under(agent.Request{Skip: []string{"cluster"}}),
			"0s dns a; 0s a stranger",
			"streak opens at 450ms",
		},
		{"Consul refuses another datacenter by itself", voter, "0s dns a; 0s a foreign", "streak opens at 450ms"},
		{"a wrong key", client.with(keyed), "0s dns a b; 0s a refuses; 0s b refuses", "veto fails at 20s"},
		{"the hold counts from the first refusal", newServer.with(keyed), "40s dns a; 40s a refuses; 45s dns b c", "patience opens at 45s"},
		{"one stranger among three", client.with(keyed), "0s dns a b c; 0s a refuses", "streak opens at 450ms"},
		{"our cluster calls", client.with(keyed), "0s dns a; 0s a refuses; 7s c ours", "streak opens at 7s"},
		{
			"a key from the keyring",
			subject{disk: map[string]string{"/data/serf/local.keyring": `["MDEyMzQ1Njc4OWFiY2RlZg=="]`}},
			"0s dns a; 0s a refuses",
			"streak opens at 450ms",
		},

		{"a peer in doubt is asked again", voter, "0s dns a b; 0s a ours; 0s b lossy; 9s b stranger", "veto fails at 29s"},
		{"until it turns out to be ours", voter, "0s dns a; 0s a lossy; 9s a ours", "streak opens at 9s"},
		{"or is gone", voter, "0s dns a; 0s a lossy; 9s a silent", "streak opens at 9s"},
		{"or the cluster needs the vote", voter, "0s dns a b; 0s a lossy; 9s needs", "streak opens at 9s"},
		{"which waits a little too", voter, "0s dns a b; 0s a lossy; 0s needs", "streak opens at 5s"},

		{"an empty disk holds a server", voter, "0s dns a b; 0s holds; 10m frees", "streak opens at 10m0s"},
		{"with no deadline", newServer, "0s dns; 0s holds", "it never ends"},
		{
			"but that of --on-timeout start",
			voter.under(agent.Request{OnTimeout: "start"}),
			"0s dns a; 0s holds",
			"empty disk opens at 5m0s",
		},
		{"or fail", voter.under(agent.Request{OnTimeout: "fail"}), "0s dns a; 0s holds", "empty disk fails at 5m0s"},
		{"a veto still counts", voter, "0s dns a; 0s holds; 0s a stranger", "veto fails at 20s"},

		{
			"dead addresses are no streak for a client",
			client,
			"0s dns a b; 0s a silent; 0s b silent; 4s dns c; 4s c ours",
			"streak opens at 4s",
		},
		{"it starts when its patience is over", client, "0s dns a; 0s a silent", "patience opens at 8s"},

		{"no name ever resolves", newServer, "0s dns", "deadline fails at 5m0s"},
		{"some address", newServer.under(prepare), "0s dns self", "deadline opens at 5m0s"},
		{
			"--min-peers leaves only the streak",
			newServer.under(agent.Request{MinPeers: new(2)}),
			"0s dns a; 0s a ours",
			"deadline opens at 5m0s",
		},
		{"--on-timeout fail takes patience away", voter.under(agent.Request{OnTimeout: "fail"}), "0s dns self", "deadline fails at 5m0s"},
		{
			"--on-timeout start",
			newServer.under(agent.Request{OnTimeout: "start", Timeout: time.Minute}),
			"0s dns",
			"deadline opens at 1m0s",
		},
		{
			"which does not beat a veto",
			voter.under(agent.Request{OnTimeout: "start", Timeout: time.Second}),
			"0s dns a; 0s a stranger",
			"veto fails at 1s",
		},
		{"a client always starts", client.under(agent.Request{Timeout: time.Second}), "0s dns", "deadline opens at 1s"},
	} {
		if got := play(t, c.who.policy(), c.transcript); got != c.want {
			t.Errorf("%s: %s, want that %s", c.name, got, c.want)
		}
	}
}

func TestTheGateHearsAListedPeerOutBeforeItOpens(t *testing.T) {
	state, decision := Step(Begin(voter.policy(), false), Event{At: time.Minute, Round: roundOf("a")})
	if decision.Opens {
		t.Fatal("it opens before the peer could turn out to be a stranger")
	}
	_, decision = Step(state, Event{At: time.Minute, Answers: map[netip.AddrPort]PeerStatus{addrOf("a"): Silent}})
	if !decision.Opens {
		t.Error("silence keeps it shut")
	}
}

func TestThePeersAreHeardAnewWhenAnEmptyDiskLetsGo(t *testing.T) {
	blank := map[netip.AddrPort]PeerStatus{addrOf("a"): Ours}
	held := election.Decision{Reason: election.VotersAway}
	state, _ := Step(Begin(voter.policy(), false), Event{Round: roundOf("a"), Answers: blank, Election: held})
	state, decision := Step(state, Event{At: time.Minute})
	if decision.Opens {
		t.Fatal("it opens on what the peer said while it was empty")
	}
	_, decision = Step(state, Event{At: time.Minute, Answers: blank})
	if !decision.Opens {
		t.Error("a fresh answer does not open it")
	}
}
