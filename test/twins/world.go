//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/test/rig"
)

// withoutExtras leaves out what takes CPU and has no part in a start.
const withoutExtras = "-hcl=connect { enabled = false }\nports { dns = -1 }"

// world is where one twin plays a scenario.
type world struct {
	scenario
	// step is the one that is being played.
	step
	zone *zone
	*rig.Net
	tools rig.Tools
	dir   string
	// wrapped is set for the twin that uses consul-init.
	wrapped bool
	key     string
	// security is nil unless the scenario is secured.
	security *security
	// abort ends the twin when the rig itself fails.
	abort context.CancelCauseFunc

	// serverAgents and clientAgents are meant to be one cluster.
	serverAgents, clientAgents []*agent
	// actors are those that the event starts, in order.
	actors     []*agent
	bystanders []bystander
	locks      []lock
	// stranger is a cluster of one that belongs to somebody else.
	stranger *agent
	everyone []*agent
	// script has the goroutines that play the event.
	script sync.WaitGroup

	// ours and theirs run in the cluster and in the stranger.
	ours, theirs traffic
	watches      *watches
}

func newWorld(s scenario, tools rig.Tools, wrapped bool, abort context.CancelCauseFunc) (*world, error) {
	dir, err := os.MkdirTemp("", "twin")
	if err != nil {
		return nil, err
	}
	network, err := rig.NewNet(dir)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	w := &world{scenario: s, zone: &zone{}, Net: network, tools: tools, dir: dir, wrapped: wrapped, key: rig.NewKey(32), abort: abort}
	if w.watches, err = listenForWatches(network.Hub); err != nil {
		network.Close()
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return w, nil
}

// close needs the traffic's context to have ended. It returns what the agents logged, and the traffic's history.
func (w *world) close() string {
	stopAll(syscall.SIGKILL, w.everyone...)
	w.ours.workers.Wait()
	w.theirs.workers.Wait()
	w.watches.Close()
	var logs strings.Builder
	for _, h := range w.Hosts {
		logs.WriteString(h.Logs())
	}
	fmt.Fprintf(&logs, "Our history:\n%v\nThe foreign cluster's:\n%v", &w.ours.history, &w.theirs.history)
	w.Close()
	os.RemoveAll(w.dir)
	return logs.String()
}

func (w *world) operations() int { return w.ours.history.len() + w.theirs.history.len() }

func (w *world) members() []*agent { return slices.Concat(w.serverAgents, w.clientAgents) }

// title names an agent by its place, which is the same in both twins.
func (w *world) title(a *agent) string {
	if place := slices.Index(w.serverAgents, a); place >= 0 {
		return fmt.Sprint("server ", place)
	}
	if slices.Contains(w.clientAgents, a) || a == w.stranger {
		return a.name
	}
	return "the namesake"
}

// addAgent makes an agent that belongs to no cluster yet. secured may be nil.
func (w *world) addAgent(name string, server bool, secured *security) (*agent, error) {
	number := len(w.everyone)
	a := &agent{
		name: name, server: server, service: fmt.Sprint("service-", number),
		machineID: uuid.NewString(), volume: filepath.Join(w.dir, fmt.Sprint("volume-", number)),
	}
	w.everyone = append(w.everyone, a)
	// Connections that outlast a poll, and no gzip, keep the looks cheap.
	transport := &http.Transport{IdleConnTimeout: 5 * pollEvery, DisableCompression: true}
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return w.Hub.Dial(ctx, network, a.addr.Load().String())
	}
	a.flags = []string{"-data-dir=" + a.data(), "-client=0.0.0.0", rig.QuietAndQuick, "-hcl=skip_leave_on_interrupt = false", withoutExtras}
	if secured != nil {
		a.api = rig.NewAPI("agent:8500", secured.client(transport))
		a.flags = append(a.flags, secured.flags(a)...)
	} else {
		a.api = rig.NewAPI("agent:8500", transport)
		a.flags = append(a.flags, fmt.Sprintf("-hcl=service { name = %q }", a.service), w.watches.flag(a))
	}
	return a, errors.Join(a.writeMachineID(), w.place(a))
}

// place gives a a new host.
func (w *world) place(a *agent) (err error) {
	if a.host, err = w.AddHost(a.name); err == nil {
		a.addr.Store(new(netip.AddrPortFrom(a.host.Addr, 8500)))
	}
	return err
}

// addConfigured makes an agent with the settings of the scenario's cluster.
func (w *world) addConfigured(name string, server bool) (*agent, error) {
	a, err := w.addAgent(name, server, w.security)
	if server {
		a.flags = append(a.flags, "-server", fmt.Sprint("-bootstrap-expect=", w.servers))
	}
	if w.encrypted {
		a.flags = append(a.flags, "-encrypt="+w.key)
	}
	switch w.identity {
	case defaultIDs:
	case hostIDs:
		a.flags = append(a.flags, "-disable-host-node-id=false")
	case configuredIDs:
		a.flags = append(a.flags, "-node-id="+a.machineID)
	}
	return a, err
}

func (w *world) addMember(server bool) (*agent, error) {
	group, role := &w.clientAgents, "client-"
	if server {
		group, role = &w.serverAgents, "server-"
	}
	a, err := w.addConfigured(fmt.Sprint(role, len(*group)), server)
	*group = append(*group, a)
	return a, err
}

func (w *world) start(a *agent, wrapped bool, flags ...string) {
	argv := slices.Concat([]string{w.tools.Consul, "agent"}, a.flags, flags)
	commands := [][]string{argv}
	switch out := filepath.Join(a.volume, "agent.json"); {
	case !wrapped:
	case w.launch == withRun:
		commands = [][]string{slices.Concat([]string{w.tools.ConsulInit, "run", "--"}, argv)}
	default:
		commands = [][]string{slices.Concat([]string{w.tools.ConsulInit, "prepare", "--out", out, "--"}, argv), append(argv, "-config-file="+out)}
	}
	z, addr := w.zone, a.host.Addr
	a.supervise(commands, w.killedAfter, func() { w.watches.forgetSince(a, time.Now().Add(-snapshotLag)) }, func() { z.flapAnew(addr) }, w.abort)
	// One watch outlives all the agent's runs on a host. It finds the agent by itself.
	if wrapped && w.watched && a.watchedOn != a.host {
		a.watchedOn = a.host
		if _, err := a.host.Start(rig.Command(w.tools.ConsulInit, "watch", "--interval=4s")); err != nil {
			w.abort(err)
		}
	}
}

func clientsOf(agents []*agent) (clients []rig.API) {
	for _, a := range agents {
		clients = append(clients, a.api)
	}
	return clients
}
