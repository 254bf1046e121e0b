package observe

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// host is a gossip address for tests that send nothing.
func host(n byte) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, n}), 8301)
}

func server(name string, n byte, state gossip.State, datacenter string) gossip.Member {
	return gossip.Member{Name: name, Addr: host(n), State: state}.WithTags("role", "consul", "port", "8300", "dc", datacenter)
}

func client(name string, n byte, state gossip.State, incarnation uint32) gossip.Member {
	return gossip.Member{Name: name, Addr: host(n), State: state, Incarnation: incarnation}.WithTags("role", "node", "dc", "dc1")
}

func namesOf(members []diagnosis.Member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	return strings.Join(names, " ")
}

func TestWhichServersOfAListAreAsked(t *testing.T) {
	list := gossip.List{From: host(3), Members: []gossip.Member{
		server("peer", 3, gossip.Alive, "dc1"),
		server("local", 9, gossip.Alive, "dc1"),
		server("alive", 2, gossip.Alive, "dc1"),
		server("dead", 4, gossip.Dead, "dc1"),
		server("left", 5, gossip.Left, "dc1"),
		server("far", 6, gossip.Alive, "dc2"),
		client("client", 7, gossip.Alive, 1),
	}}
	before := viewpoint{Local: agentWith(t).Local}
	beside := viewpoint{Local: before.Local, ownAddr: host(1)}

	summary := before.summarize(list)
	if got := namesOf(before.serversToAsk(summary)); got != "peer alive" || summary.namesake != nil {
		t.Errorf("before a start it asks %q, and the namesake is %v", got, summary.namesake)
	}

	summary = beside.summarize(list)
	if got := namesOf(beside.serversToAsk(summary)); got != "peer alive dead far local" {
		t.Errorf("beside an agent it asks %q", got)
	}
	if summary.self.Name != "peer" || summary.liveMembers != 5 || summary.namesake == nil || summary.namesake.Addr != host(9) {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestWhichMembersAreTraced(t *testing.T) {
	from := viewpoint{Local: agentWith(t).Local, ownAddr: host(1)}
	members := []gossip.Member{
		client("local", 1, gossip.Alive, 1),
		client("calm", 2, gossip.Alive, 1),
		client("accused", 3, gossip.Alive, 7),
		client("stopped", 4, gossip.Dead, 1),
		client("flapping", 5, gossip.Dead, 3),
		server("server", 6, gossip.Dead, "dc1"),
		server("left", 7, gossip.Left, "dc1"),
	}
	for source, want := range map[netip.AddrPort]string{host(1): "local server flapping accused calm", host(2): "server"} {
		var names []string
		for _, m := range from.membersToTrace(gossip.List{From: source, Members: members}) {
			names = append(names, m.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("from the list of %v: got %q, want %q", source, got, want)
		}
	}
}

func TestAServerThatOnlyRaftRemembers(t *testing.T) {
	o, cancel := newObserver(t.Context(), viewpoint{Local: agentWith(t).Local}, consulapi.RPC{})
	defer cancel()
	raftAddr := netip.AddrPortFrom(host(2).Addr(), 8300)
	o.gossipAnswers[host(2)] = &gossipAnswer{reach: diagnosis.Stopped}
	o.raftAnswers[raftAddr] = &raftAnswer{}

	if m, ok := o.memberAt(host(2), nil); !ok || !m.Server || m.RaftAddr != raftAddr {
		t.Errorf("got %+v, %v", m, ok)
	}
	atAnotherPort := diagnosis.Member{Addr: netip.AddrPortFrom(raftAddr.Addr(), 9301), RaftAddr: raftAddr}
	if m, ok := o.memberAt(host(2), []diagnosis.Member{atAnotherPort}); ok {
		t.Errorf("a wrong guess at its serf port counts as an agent: %+v", m)
	}
}

func TestATokenIsNotSentInPlainTextIfTheAgentMayUseTLS(t *testing.T) {
	local := agentWith(t, `-hcl=ca_file = "ca.pem"`).Local
	o, cancel := newObserver(t.Context(), viewpoint{Local: local, stage: diagnosis.DryRun}, consulapi.RPC{})
	defer cancel()

	_, err := o.askAboutToken([]diagnosis.Member{{RaftAddr: hangUp(t)}})
	if err == nil || !strings.Contains(err.Error(), "not sent in plain text") {
		t.Errorf("got %v", err)
	}
}
