//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["restart"] = restart }

// restart kills agents of a healthy cluster, and starts them at new addresses.
func restart(tools rig.Tools, args []string) error {
	c := contest{tools: tools, title: "Seconds to come back at a new address", timeout: 100 * time.Second, parallel: 12}
	flags := flag.NewFlagSet("restart", flag.ExitOnError)
	c.addFlags(flags)
	ourFlags := flags.String("flags", "", "flags for consul-init, to try other settings")
	gently := flags.Bool("sigterm", false, "stop agents with SIGTERM, which lets them leave, and not with SIGKILL")
	crowd := flags.Int("clients", 10, "clients that move at once; 0 leaves those scenarios out")
	_ = flags.Parse(args) // it exits on an error

	brief := outage{signal: syscall.SIGKILL, length: time.Second, unplugs: true}
	if *gently {
		brief.signal = syscall.SIGTERM
	}
	long := brief
	long.length = 15 * time.Second
	wiping := brief
	wiping.wipes = true
	lossy := brief
	lossy.lossPercent = 30
	memberThenVoter := []string{"a member", "a voter"}
	allServerLaps := []string{"a leader", "the client has given the old ones up", "then its write", "all agree"}
	c.scenarios = []scenario{
		{name: "client, down 1 s", play: brief.ofClients(1), laps: clientLaps},
		{name: "client, down 1 s, old address refuses", play: brief.refusing().ofClient},
		{name: "client, down 15 s", play: long.ofClient},
		{name: "client, wiped", play: wiping.ofClients(1), laps: clientLaps},
		{name: "client, wiped, old address refuses", play: wiping.refusing().ofClient},
		{name: "client, 30% packet loss", play: lossy.ofClients(1), laps: clientLaps},
		{name: "auto_encrypt client, down 1 s", play: brief.ofAutoEncryptClient},
		{name: "wiped client and the leader, default raft timing", play: wiping.ofClientAndLeader},
		{name: "server, down 1 s", play: brief.ofFollower, laps: memberThenVoter},
		{name: "server, down 15 s", play: long.ofFollower, laps: memberThenVoter},
		{name: "server, wiped", play: wiping.ofFollower, laps: memberThenVoter},
		{name: "all servers", play: brief.ofAllServers, laps: allServerLaps},
		{name: "all servers, old addresses refuse", play: brief.refusing().ofAllServers, laps: allServerLaps},
	}
	if *crowd > 0 {
		name := fmt.Sprint(*crowd, " clients")
		c.scenarios = append(c.scenarios, []scenario{
			{name: name, play: brief.ofClients(*crowd), laps: clientLaps},
			{name: name + ", old addresses refuse", play: brief.refusing().ofClients(*crowd), laps: clientLaps},
			{name: name + ", wiped", play: wiping.ofClients(*crowd), laps: clientLaps},
			{name: name + ", wiped, old addresses refuse", play: wiping.refusing().ofClients(*crowd), laps: clientLaps},
		}...)
	}
	c.contenders = []contender{
		plainConsul(),
		quickRetry(),
		withFlags("leave_on_terminate", "-hcl=leave_on_terminate = true"),
		consulInit(tools, strings.Fields(*ourFlags)),
	}
	return c.run()
}

// outage ends agents, and brings them back as a rescheduled pod comes back.
type outage struct {
	signal         syscall.Signal
	length         time.Duration
	wipes, unplugs bool
	lossPercent    int
}

// refusing leaves the old hosts on the network, so that they refuse connections and are not silent.
func (o outage) refusing() outage {
	o.unplugs = false
	return o
}

func (o outage) ofClient(t *trial, servers []*rig.Host) error {
	client, err := t.formWithClient(servers)
	if err != nil {
		return err
	}
	moved, err := o.move(t, client)
	if err != nil {
		return err
	}
	return t.join(servers, moved[0])
}

// ofAutoEncryptClient has a client that may not ask the servers' RPC port before it runs.
func (o outage) ofAutoEncryptClient(t *trial, servers []*rig.Host) error {
	if err := writeCertificates(t.Hub.Dir, "bench"); err != nil {
		return err
	}
	file := func(name string) string { return filepath.Join(t.Hub.Dir, name) }
	verifies := fmt.Sprintf("-hcl=ca_file = %q\nverify_outgoing = true\nverify_server_hostname = true", file("ca.pem"))
	t.serverFlags = []string{
		verifies,
		fmt.Sprintf("-hcl=cert_file = %q\nkey_file = %q", file("cert.pem"), file("key.pem")),
		"-hcl=verify_incoming_rpc = true\nauto_encrypt { allow_tls = true }",
	}
	t.clientFlags = []string{verifies, "-hcl=auto_encrypt { tls = true }"}
	return o.ofClient(t, servers)
}

// ofClientAndLeader leaves the leader down.
func (o outage) ofClientAndLeader(t *trial, servers []*rig.Host) error {
	t.serverFlags = []string{"-hcl=performance { raft_multiplier = 5 }"}
	client, err := t.formWithClient(servers)
	if err != nil {
		return err
	}
	leader, err := t.Agent(client).Status().Leader()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(servers, func(h *rig.Host) bool { return leader == h.Addr.String()+":8300" })
	t.running[servers[i]].Kill()
	moved, err := o.move(t, client)
	if err != nil {
		return err
	}
	return t.join(slices.Delete(servers, i, i+1), moved[0])
}

func (o outage) ofFollower(t *trial, servers []*rig.Host) error {
	client, err := t.formWithClient(servers)
	if err != nil {
		return err
	}
	leader, err := t.Agent(client).Status().Leader()
	if err != nil {
		return err
	}
	follower := slices.IndexFunc(servers, func(h *rig.Host) bool { return leader != h.Addr.String()+":8300" })
	moved, err := o.move(t, servers[follower])
	if err != nil {
		return err
	}
	servers[follower] = moved[0]
	t.DNS.Serve(listing(servers))
	if err := t.start(moved, asServer...); err != nil {
		return err
	}
	agents := t.Agents(append(servers, client)...)
	if err := t.lap(t.began, func() error { return rig.Joined(agents...) }); err != nil {
		return err
	}
	return t.lap(t.began, func() error { return rig.Healthy(agents...) })
}

func (o outage) ofAllServers(t *trial, servers []*rig.Host) error {
	client, err := t.formWithClient(servers)
	if err != nil {
		return err
	}
	moved, err := o.move(t, servers...)
	if err != nil {
		return err
	}
	t.DNS.Serve(listing(moved))
	if err := t.start(moved, asServer...); err != nil {
		return err
	}
	agents := t.Agents(append(moved, client)...)
	if err := t.lap(t.began, func() error { return anyKnowsALeader(agents[:len(moved)]) }); err != nil {
		return err
	}
	if err := t.lap(t.began, func() error { return hasGivenUp(t.Agent(client), servers) }); err != nil {
		return err
	}
	if err := t.lap(time.Now(), func() error { return write(agents[len(moved)]) }); err != nil {
		return err
	}
	return t.lap(t.began, func() error { return rig.Healthy(agents...) })
}

// move returns the hosts that take the place of old, once the outage has passed.
func (o outage) move(t *trial, old ...*rig.Host) ([]*rig.Host, error) {
	for _, h := range old {
		t.running[h].Signal(o.signal)
	}
	for _, h := range old {
		<-t.running[h].Done()
	}

	back := time.After(o.length)
	var moved []*rig.Host
	for _, h := range old {
		next, err := t.AddHost(h.Name)
		if err != nil {
			return nil, err
		}
		if o.unplugs {
			if err := h.Unplug(); err != nil {
				return nil, err
			}
		}
		if !o.wipes {
			if err := os.Rename(dataDir(h), dataDir(next)); err != nil {
				return nil, err
			}
		}
		moved = append(moved, next)
	}
	<-back
	return moved, nil
}

// formWithClient returns the client of a healthy cluster whose gossip has died down.
func (t *trial) formWithClient(servers []*rig.Host) (*rig.Host, error) {
	client, err := t.addClient(servers)
	t.letGossipDieDown()
	return client, err
}

// letGossipDieDown pauses for a random time, so that the outage meets Consul's timers at a different point in each run.
func (t *trial) letGossipDieDown() { time.Sleep(t.between(2*time.Second, 3*time.Second)) }

func anyKnowsALeader(agents []rig.API) error {
	for _, agent := range agents {
		if leader, _ := agent.Status().Leader(); leader != "" {
			return nil
		}
	}
	return errors.New("no leader")
}

// write gives up quickly, because the client may have sent the call to a server's old address.
func write(agent rig.API) error {
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	_, err := agent.KV().Put(&api.KVPair{Key: "written"}, new(api.WriteOptions).WithContext(ctx))
	return err
}
