package diagnosis

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func address(host, port int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(host)}), uint16(port))
}

var (
	lenient         finding.Standard
	defaultSettings = settings(`cert_file = "/tls/cert.pem", key_file = "/tls/key.pem"`)
)

// settings are those of an agent with the given config.
func settings(hcl string) *agent.Local {
	request := agent.Request{Command: []string{"-data-dir=/data", "-hcl=" + hcl}}
	facts, err := onhost.ReadFacts(machinetest.New(nil), request)
	if err != nil {
		panic(err)
	}
	return new(agent.Decide(facts))
}

// servers returns count servers, named s0, s1 and so on, that know nobody and hold nothing. s0 is the local agent.
func servers(count int) *Cluster {
	c := &Cluster{
		Now:   time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC),
		Stage: Running,
		Local: Local{DataDir: "/data", ClientEnv: []string{"CONSUL_HTTP_ADDR=http://10.0.0.0:8500"}},
	}
	for i := range count {
		m := Member{
			Name:       fmt.Sprint("s", i),
			ID:         fmt.Sprintf("00000000-0000-0000-0000-%012d", i),
			Datacenter: "dc1",
			Addr:       address(i, 8301),
			RaftAddr:   address(i, 8300),
			Alive:      true,
			Server:     true,
			Expect:     3,
			Version:    "1.14.11",
		}
		c.Agents = append(c.Agents, ObservedAgent{
			Member:   m,
			Settings: defaultSettings,
			Reach:    Answers,
			Servers:  []Member{m},
			Raft:     &consulapi.ServerStatus{},
		})
	}
	return c
}

// meet makes some of the agents one gossip pool.
func (c *Cluster) meet(some ...int) *Cluster {
	for _, i := range some {
		c.Agents[i].Servers = each(some, func(j int) Member { return c.Agents[j].Member })
		c.Agents[i].LiveMembers = len(some)
	}
	return c
}

// elect makes some of the agents one pool and one raft cluster, whose log ends at index. The first of them leads.
func (c *Cluster) elect(index uint64, some ...int) *Cluster {
	peers := each(some, func(i int) netip.AddrPort { return c.Agents[i].RaftAddr })
	for _, i := range some {
		c.Agents[i].Raft = &consulapi.ServerStatus{Leader: peers[0], Peers: peers, LastIndex: index}
		voter := consulapi.RaftServer{ID: c.Agents[i].ID, Address: c.Agents[i].RaftAddr.String(), Voter: true}
		c.RaftConfig = append(c.RaftConfig, voter)
	}
	return c.meet(some...)
}

// with applies a change to some of the agents.
func (c *Cluster) with(change func(*ObservedAgent), some ...int) *Cluster {
	for _, i := range some {
		change(&c.Agents[i])
	}
	return c
}

// and applies a change to the whole cluster.
func (c *Cluster) and(change func(*Cluster)) *Cluster {
	change(c)
	return c
}

func (c *Cluster) keeping(server string) *Cluster {
	c.Keep = server
	return c
}

func expecting(count int) func(*ObservedAgent) {
	return func(a *ObservedAgent) { a.Expect = count }
}

func inDatacenter(name string) func(*ObservedAgent) {
	return func(a *ObservedAgent) { a.Datacenter = name }
}

func bootstrapOnly(a *ObservedAgent) {
	a.Bootstrap = true
	a.Expect = 0
}

// silent makes an agent one that told nothing, and that gossip lists as failed.
func silent(reach Reach) func(*ObservedAgent) {
	return func(a *ObservedAgent) {
		*a = ObservedAgent{Member: a.Member, Settings: a.Settings, Reach: reach}
		a.Alive = false
	}
}

func leaderless(a *ObservedAgent) { a.Raft.Leader = netip.AddrPort{} }

func validUntil(year, day int) func(*ObservedAgent) {
	return func(a *ObservedAgent) {
		a.TLS.Chain = []*x509.Certificate{{NotAfter: time.Date(year, 1, day, 0, 0, 0, 0, time.UTC)}}
	}
}

func healthy() *Cluster { return servers(3).elect(40, 0, 1, 2) }

// lostVolumes has lost servers 1 and 2, and 3 and 4 stand in their place.
func lostVolumes() *Cluster {
	return servers(5).elect(40, 0, 1, 2).with(leaderless, 0).with(silent(Unreachable), 1, 2).meet(0, 3, 4)
}

// clientOf puts a client first, which knows only a server that is gone.
func clientOf(c *Cluster) *Cluster {
	old := Member{Name: "old", Server: true, Datacenter: "dc1", Addr: address(99, 8301), RaftAddr: address(99, 8300)}
	client := ObservedAgent{
		Member:   Member{Name: "web", Datacenter: "dc1", Addr: address(50, 8301)},
		Settings: defaultSettings,
		Reach:    Answers,
		Servers:  []Member{old},
	}
	c.Agents = slices.Concat([]ObservedAgent{client}, c.Agents, []ObservedAgent{{Member: old, Reach: Stopped}})
	c.JoinEntries = []Name{{Entry: "consul", Addrs: []netip.AddrPort{address(0, 8301)}}}
	return c
}

func text(t *testing.T, r Report, colour bool) string {
	var out strings.Builder
	if err := r.WriteText(&out, colour); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// reportOn returns the text that doctor would print.
func reportOn(t *testing.T, c *Cluster) string {
	return text(t, Diagnose(*c, lenient), false)
}

// returned has a server, s3, whose raft peers are all at addresses from long ago.
func returned() *Cluster {
	return servers(4).elect(40, 0, 1, 2).with(func(a *ObservedAgent) {
		oldPeers := []netip.AddrPort{address(70, 8300), address(71, 8300), address(72, 8300)}
		a.Raft = &consulapi.ServerStatus{Peers: oldPeers, LastIndex: 20}
	}, 3)
}
