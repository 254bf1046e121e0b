package agent_test

import (
	"net/netip"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/nodeid"
)

const fromHost = "-disable-host-node-id=false"

var hostWithID = files{"/sys/class/dmi/id/product_uuid": someID + "\n"}

func TestHostBasedIDIsKeptOnlyByTheAgentThatHadIt(t *testing.T) {
	const server = fromHost + " -server"
	hostBased := decided(t, fromHost, agent.Request{}, hostWithID).HostBasedID
	listed := func(role, id string, addr netip.AddrPort) *agent.ProbedMember {
		member := gossip.Member{Name: "worker-1", Addr: addr}.WithTags("id", id, "role", role)
		return &agent.ProbedMember{Member: member, Presence: gossip.Absent}
	}
	asClient := listed("node", hostBased, here)
	asServer := listed("consul", hostBased, here)
	withOther := agent.Fact[gossip.List]{V: gossip.List{Members: []gossip.Member{
		gossip.Member{Name: "worker-2", Addr: elsewhere}.WithTags("id", hostBased),
	}}}
	voter := agent.RaftEntry{Exists: true}

	for name, c := range map[string]struct {
		args   string
		mode   nodeid.Mode
		survey agent.Survey
		kept   bool
	}{
		"a client": {args: fromHost, survey: agent.Survey{Namesake: asClient}, kept: true},
		"a server": {args: server, survey: agent.Survey{Namesake: asServer, InRaft: voter}, kept: true},
		"a voter that only raft has": {
			args:   server,
			survey: agent.Survey{InRaft: agent.RaftEntry{Exists: true, ID: hostBased}},
			kept:   true,
		},
		"a voter of unknown ID":      {args: server, survey: agent.Survey{InRaft: voter}},
		"not at its raft address":    {args: server, survey: agent.Survey{Namesake: asServer}},
		"a new agent":                {args: fromHost},
		"Consul's default IDs":       {survey: agent.Survey{Namesake: asClient}},
		"random mode":                {args: fromHost, mode: nodeid.ModeRandom, survey: agent.Survey{Namesake: asClient}},
		"it had another ID":          {args: fromHost, survey: agent.Survey{Namesake: listed("node", someID, here)}},
		"a namesake elsewhere":       {args: fromHost, survey: agent.Survey{Namesake: listed("node", hostBased, elsewhere)}},
		"a client that was a server": {args: fromHost, survey: agent.Survey{Namesake: asServer}},
		"another member has it too":  {args: fromHost, survey: agent.Survey{Namesake: asClient, List: withOther}},
	} {
		start := agent.Settle(decided(t, c.args, agent.Request{NodeIDMode: c.mode}, hostWithID), agent.Peers{Survey: &c.survey})
		if kept := start.Identity.ID == hostBased; kept != c.kept {
			t.Errorf("%s: the ID is %+v", name, start.Identity)
		}
		if c.kept && (start.Handover != nil || start.Identity.IsNew()) {
			t.Errorf("%s: it is taken for a new node", name)
		}
	}
}

func TestAnIDThatIsLeftToConsulIsForeseenIfItComesFromTheHost(t *testing.T) {
	// Consul 1.14.11 and 1.7.3 both make this ID from someID.
	const hostBased = "1a127265-1470-740b-d362-c905a112c009"
	for args, want := range map[string]string{fromHost: hostBased, "": ""} {
		l := decided(t, args, agent.Request{NodeIDMode: nodeid.ModeOff}, hostWithID)
		if got := agent.Settle(l, agent.Peers{}).ForeseenID(); got != want {
			t.Errorf("%q gives %q", args, got)
		}
	}
}
