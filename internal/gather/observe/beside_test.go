package observe

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// agentWith reads the settings of a client called local.
func agentWith(t *testing.T, flags ...string) running.Instance {
	t.Helper()
	command := []string{"consul", "agent", "-node=local", "-bind=127.0.0.1", "-data-dir=" + t.TempDir()}
	local, err := Find(append(command, flags...), nil)
	must(t, err)
	return local
}

// hangUp serves a port that closes each connection at once.
func hangUp(t *testing.T) netip.AddrPort {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
	return netip.MustParseAddrPort(listener.Addr().String())
}

// serveAPI plays the HTTP API of a client that knows no server.
func serveAPI(t *testing.T) *httptest.Server {
	t.Helper()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Consul-Token") != "" {
			t.Errorf("%s got a token, though the API has not answered as Consul does", r.URL.Path)
		}
		http.Error(w, "No known Consul servers", http.StatusInternalServerError)
	}))
	t.Cleanup(api.Close)
	t.Setenv("CONSUL_HTTP_ADDR", api.URL)
	t.Setenv("CONSUL_HTTP_TOKEN", "the-operators-token")
	return api
}

// serfTags gives a member its tags in serf's encoding, and does nothing else.
type serfTags map[string]string

func (tags serfTags) NodeMeta(int) []byte        { return msgp.AppendMapStrStr([]byte{255}, tags) }
func (serfTags) NotifyMsg([]byte)                {}
func (serfTags) GetBroadcasts(int, int) [][]byte { return nil }
func (serfTags) LocalState(bool) []byte          { return nil }
func (serfTags) MergeRemoteState([]byte, bool)   {}

type peer struct {
	*memberlist.Memberlist
	addr netip.AddrPort
}

// startPeer never probes by itself, so it goes on listing a member that has stopped.
func startPeer(t *testing.T, name string, tags serfTags, key []byte) peer {
	t.Helper()
	config := memberlist.DefaultLANConfig()
	config.Name = name
	config.BindAddr = "127.0.0.1"
	config.BindPort = 0
	config.LogOutput = io.Discard
	config.ProbeInterval = time.Hour
	config.Delegate = tags
	config.SecretKey = key
	member, err := memberlist.Create(config)
	must(t, err)
	t.Cleanup(func() { _ = member.Shutdown() })
	return peer{Memberlist: member, addr: netip.MustParseAddrPort(member.LocalNode().Address())}
}

func startClient(t *testing.T, name string, key []byte) peer {
	t.Helper()
	return startPeer(t, name, serfTags{"role": "node", "dc": "dc1"}, key)
}

func startServer(t *testing.T, name string) peer {
	t.Helper()
	return startPeer(t, name, serfTags{"role": "consul", "dc": "dc1", "port": fmt.Sprint(hangUp(t).Port())}, nil)
}

// join returns once p lists other.
func (p peer) join(t *testing.T, other peer) {
	t.Helper()
	_, err := p.Join([]string{other.addr.String()})
	must(t, err)
}

func (p peer) portFlag() string { return fmt.Sprint("-serf-lan-port=", p.addr.Port()) }

func anotherKey() []byte { return []byte("0123456789abcdef") }

func TestBesideAsksTheJoinEntriesAndEveryServerThatTheyKnow(t *testing.T) {
	serveAPI(t)
	local := startClient(t, "local", nil)
	ours := startServer(t, "ours")
	stopped := startServer(t, "stopped")
	local.join(t, ours)
	local.join(t, stopped)

	// Only a join entry leads to the second pool, and only its client to its server.
	entry := startClient(t, "entry", nil)
	theirs := startServer(t, "theirs")
	entry.join(t, theirs)
	locked := startClient(t, "locked", anotherKey())
	noAgent := hangUp(t)
	must(t, stopped.Shutdown()) // last, so that none of the others is given its port

	flags := []string{local.portFlag()}
	for _, addr := range []netip.AddrPort{entry.addr, locked.addr, noAgent, local.addr} {
		flags = append(flags, "-retry-join="+addr.String())
	}
	cluster, err := Beside(t.Context(), agentWith(t, flags...))
	must(t, err)

	want := map[netip.AddrPort]string{
		local.addr:   "local: answers",
		ours.addr:    "ours: answers",
		stopped.addr: "stopped: stopped",
		entry.addr:   "entry: answers",
		theirs.addr:  "theirs: answers",
		locked.addr:  ": other key",
		noAgent:      ": garbled",
	}
	if len(cluster.Agents) != len(want) || cluster.Agents[0].Addr != local.addr {
		t.Fatalf("the agents are %+v", cluster.Agents)
	}
	for _, a := range cluster.Agents {
		if got := a.Name + ": " + string(a.Reach); got != want[a.Addr] {
			t.Errorf("%v: got %q, want %q", a.Addr, got, want[a.Addr])
		}
		if asked := a.RaftErr != nil; asked != a.Server {
			t.Errorf("%s: its RPC port was asked: %v", a.Name, asked)
		}
	}
	if got := namesOf(cluster.Agents[0].Servers); got != "ours stopped" {
		t.Errorf("the local agent lists %q", got)
	}
	if got := local.NumMembers(); got != 3 {
		t.Errorf("after the look the local agent has %d members", got)
	}
}

func TestBesideSaysWhyTheLocalAgentGivesNoList(t *testing.T) {
	serveAPI(t)
	for want, flag := range map[string]string{
		`is not called "local"`:        startClient(t, "another", nil).portFlag(),
		"does not take the gossip key": startClient(t, "local", anotherKey()).portFlag(),
		"no agent answers":             fmt.Sprint("-serf-lan-port=", hangUp(t).Port()),
	} {
		if _, err := Beside(t.Context(), agentWith(t, flag)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnAgentThatServesHTTPAndDoesNotGossipIsStillJudged(t *testing.T) {
	api := serveAPI(t)
	local := startClient(t, "local", nil)
	must(t, local.Shutdown())
	settings := agentWith(t, local.portFlag())

	cluster, err := Beside(t.Context(), settings)
	must(t, err)
	if own := cluster.Agents[0]; own.Name != "local" || own.Reach != diagnosis.Stopped {
		t.Errorf("the local agent is %+v", own)
	}

	api.Close()
	if _, err := Beside(t.Context(), settings); err == nil || !strings.Contains(err.Error(), "no agent answers") {
		t.Errorf("with no API either: %v", err)
	}
}

func TestBesideAsksTheLocalAgentAndItsServersHoweverManyJoinEntriesThereAre(t *testing.T) {
	serveAPI(t)
	local := startClient(t, "local", nil)
	local.join(t, startServer(t, "ours"))

	// The port is taken on 127.0.0.1 alone, so it refuses on the other loopback addresses.
	port := hangUp(t).Port()
	flags := []string{local.portFlag()}
	for i := range 1000 {
		flags = append(flags, fmt.Sprintf("-retry-join=127.1.%d.%d:%d", i/250, i%250+1, port))
	}
	cluster, err := Beside(t.Context(), agentWith(t, flags...))
	must(t, err)

	askedOurs := slices.ContainsFunc(cluster.Agents, func(a diagnosis.ObservedAgent) bool {
		return a.Name == "ours" && a.Reach == diagnosis.Answers
	})
	if cluster.Agents[0].Name != "local" || !askedOurs || cluster.Unasked != 1000-mostFromJoinEntries {
		t.Errorf("%d were not asked, and the agents are %+v", cluster.Unasked, cluster.Agents)
	}
}

func TestBesideWaitsForAProgramOrSaysThatItFailed(t *testing.T) {
	serveAPI(t)
	local := startClient(t, "local", nil)
	var peers []string
	for name, script := range map[string]string{"slow": "sleep 3; echo 127.1.0.1", "broken": "exit 1"} {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755))
		peers = append(peers, "exec="+path)
	}
	settings, err := withPeers(agentWith(t, local.portFlag()), peers)
	must(t, err)
	cluster, err := Beside(t.Context(), settings)
	must(t, err)

	var report strings.Builder
	must(t, diagnosis.Diagnose(cluster, finding.Standard{}).WriteText(&report, false))
	for _, want := range []string{"127.1.0.1:", "could not check the join entry exec=broken"} {
		if !strings.Contains(report.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &report)
		}
	}
}
