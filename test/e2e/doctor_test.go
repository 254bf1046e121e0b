//go:build linux

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/consul-init/consul-init/test/rig"
)

var everyWard = flag.Bool("every-ward", false, "build each broken cluster both plain and secured")

// TestDoctor builds each broken cluster, and heals it by the printed fix. To be
// quick it builds only one form of each, unless -every-ward is given.
func TestDoctor(t *testing.T) {
	t.Parallel()
	const plain, secure = "plain", "secured"
	for _, test := range []struct {
		name, usual string
		run         func(*ward)
	}{
		{"healthy", secure, healthyWard},
		{"each joined itself", plain, eachJoinedItself},
		{"two halves", secure, twoHalves},
		{"lost volumes", secure, lostVolumes},
		{"redeploy", plain, redeploy},
		{"the survivor had been removed", plain, removedSurvivor},
		{"all left", plain, allLeft},
		{"the leader left while a voter was down", plain, leftAlone},
		{"the seed lost its data", plain, wipedSeed},
		{"back with old peers", plain, backWithOldPeers},
		{"merely stopped", plain, merelyStopped},
		{"never started", plain, neverStarted},
		{"expectations differ", plain, expectationsDiffer},
		{"other datacenter", secure, otherDatacenter},
		{"other key", plain, otherKey},
		{"expired certificates", secure, expiredCertificates},
		{"UDP blocked", plain, udpBlocked},
		{"not yet a voter", secure, notYetAVoter},
		{"servers moved", plain, serversMoved},
		{"odd peers", plain, oddPeers},
		{"HTTPS only", secure, httpsOnly},
		{"certificate of a client", secure, certificateOfAClient},
	} {
		for _, form := range []string{plain, secure} {
			needsTLS := strings.Contains(test.name, "certificate") || strings.Contains(test.name, "HTTPS")
			if form == test.usual || *everyWard && !needsTLS {
				t.Run(test.name+"/"+form, func(t *testing.T) { test.run(newWard(newWorld(t), form == secure)) })
			}
		}
	}
}

func healthyWard(wd *ward) {
	servers := wd.formedOf("server", 3)
	client := wd.admit("worker-1", nil)
	wd.start(client)
	wd.well(wd.running()...)
	wd.ends(0, func() *node { return servers[1].doctor("--strict") }, "server-0  ", " leader ", " voter ", "leads 3 voters, among 4 live members; 1 may fail\n")
	wd.ends(0, func() *node { return client.doctor("--strict") }, "1 may fail")
	servers[0].doctor("--peers-json").exits(78, "peers.json is not the cure")

	var report struct {
		Schema            int
		OK                bool
		Findings, Servers []json.RawMessage
	}
	asJSON := servers[0].doctor("--format=json").exits(0).Output()
	if err := json.Unmarshal([]byte(asJSON), &report); err != nil || report.Schema != 1 || !report.OK || len(report.Servers) != 3 || len(report.Findings) == 0 {
		wd.t.Errorf("%v:\n%s", err, asJSON)
	}
	if strings.Contains(asJSON, managementToken) || wd.key != "" && strings.Contains(asJSON, wd.key) {
		wd.t.Error("a secret is shown")
	}
	wd.ends(0, func() *node {
		return servers[0].tool(nil, "doctor", "--", "consul", "agent", "-config-file=agent.json")
	}, "1 may fail")
	for _, p := range wd.running() {
		wd.ends(0, func() *node { return p.tool(nil, "probe", "--voter", probeTimeout) })
	}

	client.Kill()
	client.doctor().exits(69, "no Consul agent runs")
	client.tool(nil, "doctor", "--", "consul", "agent", "-config-file=agent.json").exits(69, "no agent answers")
}

func eachJoinedItself(wd *ward) {
	servers := wd.admitServers("server", 3)
	wd.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	wd.start(servers...)
	for _, s := range servers {
		s.logs("Synced with")
	}
	wd.list(servers...)
	printed := servers[0].diagnosed("cluster-split", "3 groups", "server-1 knows no other server")
	servers[0].tool(nil, "probe", probeTimeout).exits(1, "knows no leader", "consul-init doctor")
	waiting := servers[1].tool(nil, "wait").logs("the servers are in 3 groups")
	servers[0].cures(printed)
	waiting.exits(0, "has a leader")
}

func twoHalves(wd *ward) {
	halves := map[string][]*patient{"east": wd.formedOf("east", 2), "west": wd.formedOf("west", 2)}
	halves["west"][0].sh("for i in 1 2 3 4 5 6 7 8; do consul kv put more/$i; done").exits(0)
	wd.list(wd.patients...)
	printed := halves["east"][0].diagnosed("cluster-split", "east-0 and east-1 (led by east-", "west-0 and west-1 (led by west-", "last index", "take a snapshot", "1. DATA CAN BE LOST")
	halves["east"][0].cures(printed)
	_, kept, _ := strings.Cut(printed, "keep the data of ")
	halves["east"][0].sh("consul kv get kept").exits(0, "of-"+kept[:len("east")])
	for _, half := range halves {
		half[0].sh(fmt.Sprintf("consul snapshot inspect $(ls %s/*.snap %s/*.snap 2>/dev/null)", half[0].data, half[1].data)).exits(0)
	}
}

// recovers heals a cluster in which only holder has data.
func recovers(holder, asked *patient, gone ...*patient) {
	words := []string{holder.Name + " holds the data", "1. DATA CAN BE LOST"}
	for _, p := range gone {
		words = append(words, p.Addr.String()+":8300")
	}
	printed := asked.diagnosed("raft-stale-peers", words...)
	holder.w.ends(0, func() *node { return holder.doctor("--peers-json") }, holder.Addr.String()+":8300", strings.TrimSpace(holder.read("data/node-id")))
	asked.cures(printed)
	asked.sh("consul kv get kept").exits(0, "server")
}

func lostVolumes(wd *ward) {
	old := wd.formedOf("server", 3)
	servers := []*patient{old[0], old[1].movedTo("server-1", false), old[2].movedTo("server-2", false)}
	wd.list(servers...)
	must(wd.t, errors.Join(old[1].Unplug(), old[2].Unplug()))
	// While gossip still takes them for alive, the picture may change.
	if printed := old[0].doctor().exits(78).Output(); !holdsAll(printed, "run doctor again") || strings.Contains(printed, "not known") {
		wd.t.Errorf("it does not say when to ask again:\n%s", printed)
	}
	// Restarted, the survivor does not hold the two names for a minute.
	old[0].Kill()
	wd.start(servers...)
	recovers(old[0], old[0], old[1:]...)
}

func redeploy(wd *ward) {
	old := wd.formedOf("server", 3)
	servers := []*patient{old[0].movedTo("next-0", false), old[1].movedTo("next-1", true), old[2].movedTo("next-2", false)}
	wd.list(servers...)
	wd.start(servers...)
	recovers(servers[1], servers[0], old[0], old[2])
}

func merelyStopped(wd *ward) {
	servers := wd.formedOf("server", 3)
	each(nodesOf(servers[1:]...), (*node).Kill)
	printed := servers[0].diagnosed("too-few-servers", "needs 2 of the 3 voters", "if it has raft data, start the agent")
	if strings.Contains(printed, "peers.json") {
		wd.t.Error("recovery is advised")
	}
	servers[0].doctor("--peers-json").exits(78, "peers.json is not the cure")
	servers[0].cures(printed)
	for _, p := range servers {
		if !p.backups("raft-*").hold(p.founding) {
			wd.t.Errorf("no copy of the log of %s was made", p.Name)
		}
	}
}

// loses waits until raft has removed a server that is down.
func (p *patient) loses(gone *patient) {
	p.gets(0, "peers=$(consul operator raft list-peers); ! echo $peers | grep "+gone.Addr.String())
}

func removedSurvivor(wd *ward) {
	old := wd.formedOf("server", 3)
	old[2].Kill()
	old[0].loses(old[2])
	servers := []*patient{old[0].movedTo("next-0", false), old[1].movedTo("next-1", false), old[2]}
	// Its raft log may end before its removal, or with it.
	wd.list(servers...)
	wd.start(servers...)
	old[2].diagnosed("raft-stale-peers", "server-2 has heard from no leader since it started")
	recovers(old[2], old[2], old[:2]...)
}

func allLeft(wd *ward) {
	servers := wd.formedOf("server", 3)
	for i, s := range servers {
		s.gets(0, "consul kv put more")
		s.sh("consul leave")
		if s.exits(0); i < 2 {
			servers[2].loses(s)
		}
	}
	wd.start(servers[:2]...)
	// Which of the two has the newer log says where to ask.
	servers[0].gets(78, "consul-init doctor", servers[2].Addr.String())
	servers[1].cures(servers[1].diagnosed("too-few-servers", "nothing answers for "+servers[2].Addr.String()))
	servers[0].sh("consul kv get kept").exits(0, "of-server")
}

// leftAlone has the leader log its own removal, which the only other voter never gets.
func leftAlone(wd *ward) {
	servers := wd.admitServers("server", 3)
	for _, s := range servers {
		// With Consul's default timing, a leader outlasts its quorum by 2.5 s.
		s.args = append(s.args, "-hcl=performance { raft_multiplier = 5 }")
	}
	wd.form("server", servers)
	servers[2].sh("consul leave")
	servers[2].exits(0)
	leader, voter := servers[0], servers[1]
	leader.loses(servers[2])
	leader.gets(0, "consul kv put reaches-both")
	if leader.try("consul info | grep 'leader = true'") != nil {
		leader, voter = voter, leader
	}
	voter.Kill()
	_ = leader.client().Agent().Leave() // it may end before it answers
	leader.halt()
	for _, s := range servers {
		s.args = s.args[:len(s.args)-1]
	}
	wd.start(leader, voter)
	if oldConsul { // there the leaver stands once more, to commit its removal
		voter.gets(0, "consul kv put by-itself")
	} else {
		printed := voter.diagnosed("raft-stale-peers", "they disagree on who votes", "1. DATA CAN BE LOST", "Wait 15 s")
		voter.doctor("--peers-json").exits(78, leader.Name)
		wd.start(servers[2])
		voter.cures(printed)
	}
	voter.sh("consul kv get kept").exits(0, "of-server")
}

func wipedSeed(wd *ward) {
	servers := wd.formedOf("server", 3)
	seed := servers[0].movedTo("server-0", false)
	delete(seed.settings, "retry_join")
	wd.start(seed)
	seed.diagnosed("too-few-servers", "only server-0 can be seen from here", "run doctor beside one of them")
}

func backWithOldPeers(wd *ward) {
	old := wd.formedOf("server", 3)
	old[2].Kill()
	old[0].loses(old[2])
	servers := []*patient{old[0].movedTo("server-0", true), old[1].movedTo("server-1", true)}
	wd.list(servers...)
	wd.start(servers...)
	// Raft takes their new addresses only once a third server votes.
	servers = append(servers, wd.admit("server-3", settings{"server": true}))
	wd.start(servers[2])
	wd.well(servers...)
	back := old[2].movedTo("server-2", true)
	wd.list(back)
	wd.start(back)
	back.logs("Synced with")
	wd.list(append(servers, back)...)
	if printed := servers[0].diagnosed("cluster-split", "On server-2", "run doctor there"); strings.Contains(printed, "DATA CAN BE LOST") {
		wd.t.Error("it is taken for another cluster")
	}
	back.cures(back.diagnosed("cluster-split", "1. On server-2", "consul join"))
}

func neverStarted(wd *ward) {
	servers := wd.admitServers("server", 3)
	for _, s := range servers {
		s.settings["retry_join"] = []string{"server-0.consul", "server-1.consul", "server-2.consul"}
	}
	wd.DNS.Serve(rig.Names(map[string][]netip.Addr{"server-0.consul" + rig.Domain: {servers[0].Addr}, "server-1.consul" + rig.Domain: {servers[1].Addr}}))
	wd.start(servers[:2]...)
	servers[0].cures(servers[0].diagnosed("too-few-servers", "3 servers are expected", "server-2.consul does not resolve"))
}

// withOddOne starts three servers, the last with a setting of its own.
func (wd *ward) withOddOne(key string, value any) []*patient {
	servers := wd.admitServers("server", 3)
	if key == "encrypt" && wd.key == "" {
		wd.key = rig.NewKey(32)
		servers[0].settings[key], servers[1].settings[key] = wd.key, wd.key
	}
	servers[2].settings[key] = value
	wd.list(servers...)
	wd.start(servers...)
	return servers
}

func expectationsDiffer(wd *ward) {
	servers := wd.withOddOne("bootstrap_expect", 5)
	servers[0].cures(servers[0].diagnosed("expect-mismatch", "server-0 has 3, server-1 has 3 and server-2 has 5"))
}

func otherDatacenter(wd *ward) {
	servers := wd.withOddOne("datacenter", "dc2")
	words := fmt.Sprintf("server-2 (%v) is in datacenter dc2", servers[2].Addr)
	servers[2].diagnosed("datacenter-mismatch", words)
	servers[0].cures(servers[0].diagnosed("datacenter-mismatch", words))
}

func otherKey(wd *ward) {
	servers := wd.withOddOne("encrypt", rig.NewKey(32))
	servers[2].diagnosed("key-mismatch", "this agent, server-2")
	servers[0].cures(servers[0].diagnosed("key-mismatch", servers[2].Addr.String()+" does not share the gossip key"))
}

func expiredCertificates(wd *ward) {
	servers, expiry := wd.admitServers("server", 3), time.Now().AddDate(0, 0, -3)
	for _, s := range servers {
		s.certify("server", expiry)
	}
	wd.list(servers...)
	wd.start(servers...)
	date := " expired on " + expiry.UTC().Format(time.DateOnly)
	servers[0].cures(servers[0].diagnosed("tls-expiry", "server-0"+date, "server-1"+date, "server-2"+date))
}

func udpBlocked(wd *ward) {
	servers := wd.formedOf("server", 3)
	must(wd.t, servers[2].Drop(rig.Filter{Protocol: "udp", Port: 8301}))
	servers[0].cures(servers[0].diagnosed("udp-blocked", fmt.Sprintf("server-2 (%v) answers on port 8301 over TCP", servers[2].Addr)))
}

func notYetAVoter(wd *ward) {
	servers := wd.formedOf("server", 2)
	stabilize := func(after string) {
		servers[0].sh("consul operator autopilot set-config -server-stabilization-time=" + after).exits(0)
	}
	stabilize("1h")
	late := wd.admit("server-2", settings{"server": true})
	wd.start(late)
	printed := servers[0].diagnosed("no-fault-tolerance", "non-voter", "server-2 ("+late.Addr.String()+") does not vote yet", "Stop no other server now")
	wd.ends(1, func() *node { return late.tool(nil, "probe", "--voter", probeTimeout) }, "autopilot has not promoted it")
	stabilize("1s") // the hour is over
	servers[0].cures(printed)
	wd.ends(0, func() *node { return late.tool(nil, "probe", "--voter", probeTimeout) })
}

func serversMoved(wd *ward) {
	old := wd.formedOf("server", 3)
	client := wd.admit("worker-1", nil)
	wd.start(client)
	wd.well(wd.running()...)
	var servers []*patient
	for _, s := range old {
		servers = append(servers, s.movedTo(s.Name, true))
		// Serf may or may not have saved the client's address. With it they would find each other.
		must(wd.t, os.Remove(servers[len(servers)-1].path("data/serf/local.snapshot")))
	}
	wd.list(servers...)
	wd.start(servers...)
	wd.well(servers...)
	client.cures(client.diagnosed("no-servers", "it knows ", service+" gives "+servers[0].Addr.String()))
}

// oddPeers runs behind `run`, so that the key and the peers are in the generated config alone.
func oddPeers(wd *ward) {
	servers := wd.admitServers("server", 3)
	keyFile := servers[0].write("key", cmp.Or(wd.key, rig.NewKey(32)))
	wd.list(servers...)
	for _, s := range servers {
		delete(s.settings, "encrypt")
		delete(s.settings, "retry_join")
		s.settings["disable_keyring_file"] = true
		s.configure().run("--gossip-key-file="+keyFile, "--peer="+service, "--out="+s.path("run/agent.json"))
	}
	wd.well(servers...)

	babbler, mute := wd.admit("babbler", nil), wd.admit("mute", nil)
	mute.listen(8301)
	listener := babbler.listen(8301)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\nFAIL")
			conn.Close()
		}
	}()
	wd.list(wd.patients...)
	wd.ends(0, func() *node { return servers[0].doctor("--strict") }, "1 may fail",
		"could not check "+babbler.Addr.String()+": what answers", "could not check "+mute.Addr.String()+": it takes connections")

	wd.list(servers...)
	if !strings.Contains(servers[0].doctorOnATerminal(), "\x1b[") || strings.Contains(servers[0].doctorOnATerminal("NO_COLOR=1"), "\x1b") {
		wd.t.Error("a terminal gets colour unless NO_COLOR is set")
	}

	servers[1].Signal(syscall.SIGSTOP)
	servers[2].Signal(syscall.SIGSTOP)
	wd.ends(78, func() *node { return servers[0].doctor() }, "the cause is not known", "could not check server-2", "Do not recover")
	servers[2].doctor().exits(69, "gives no answer in time")
}

func (p *patient) doctorOnATerminal(env ...string) string {
	t := p.w.t
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	defer screen.Close()
	must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(t, err)
	cmd := p.beside(env...).command(tools.ConsulInit, "doctor")
	cmd.Stdout = terminal
	p.spawn(cmd)
	terminal.Close()
	shown, _ := io.ReadAll(screen) // it ends in an error once doctor has exited
	if !strings.Contains(string(shown), "SERVER") {
		t.Fatalf("the terminal shows %q", shown)
	}
	return string(shown)
}

// httpsOnly has no ACLs, so the fix is a command that must find its way to the agent.
func httpsOnly(wd *ward) {
	servers := wd.admitServers("server", 2)
	for _, s := range servers {
		delete(s.settings, "acl")
		s.settings["ports"] = settings{"http": -1, "https": 8501}
	}
	wd.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	wd.start(servers...)
	for _, s := range servers {
		s.logs("Synced with")
	}
	wd.list(servers...)
	wd.follow(servers[0].diagnosed("cluster-split", "env CONSUL_HTTP_ADDR=https://127.0.0.1:8501 ", "consul join"))
	wd.ends(0, func() *node { return servers[0].doctor() }, "leads 2 voters")
}

func certificateOfAClient(wd *ward) {
	servers := wd.admitServers("server", 3)
	servers[2].certify("client", time.Now().AddDate(1, 0, 0))
	wd.list(servers...)
	wd.start(servers...)
	servers[0].cures(servers[0].diagnosed("tls-rejected", "refuses the certificate of server-2", "client.dc1.consul", "server.dc1.consul"))
}

func TestDoctorBesideADevAgent(t *testing.T) {
	w := newWorld(t)
	n := w.bare("laptop").start(tools.Consul, "agent", "-dev", rig.QuietAndQuick)
	w.ends(0, func() *node { return n.tool(nil, "doctor", "--strict") }, "laptop leads 1 voter", "0 may fail\n")
}
