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
	// isControl is set for a plain twin that starts each actor when consul-init does.
	isControl bool
	// starts are those of the wrapped twin in this step. Both twins share them.
	starts *starts
	key    string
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
	// foreign is a cluster of one that belongs to somebody else.
	foreign  *agent
	everyone []*agent
	// background has the goroutines that play the event.
	background sync.WaitGroup

	// ours and theirs run in the cluster and in the foreign one.
	ours, theirs traffic
	userEvents   *userEvents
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
	w := &world{
		scenario:   s,
		zone:       &zone{},
		Net:        network,
		tools:      tools,
		dir:        dir,
		wrapped:    wrapped,
		key:        rig.NewKey(32),
		abort:      abort,
		userEvents: newUserEvents(),
	}
	if err := w.userEvents.listen(network.Hub); err != nil {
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
	w.userEvents.Close()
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
	if slices.Contains(w.clientAgents, a) || a == w.foreign {
		return a.name
	}
	return "the namesake"
}

// addAgent makes an agent that belongs to no cluster yet. secured may be nil.
func (w *world) addAgent(name string, server bool, secured *security) (*agent, error) {
	number := len(w.everyone)
	a := &agent{
		name:      name,
		server:    server,
		service:   fmt.Sprint("service-", number),
		machineID: uuid.NewString(),
		volume:    filepath.Join(w.dir, fmt.Sprint("volume-", number)),
	}
	w.everyone = append(w.everyone, a)
	// Connections that outlast a poll, and no gzip, keep the looks cheap.
	transport := &http.Transport{IdleConnTimeout: 5 * pollEvery, DisableCompression: true}
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return w.Hub.Dial(ctx, network, a.addr.Load().String())
	}

	a.flags = []string{
		"-data-dir=" + a.data(),
		"-client=0.0.0.0",
		rig.QuietAndQuick,
		"-hcl=skip_leave_on_interrupt = false",
		withoutExtras,
	}
	if secured != nil {
		a.api = rig.NewAPI("agent:8500", secured.client(transport))
		a.flags = append(a.flags, secured.flags(a)...)
	} else {
		a.api = rig.NewAPI("agent:8500", transport)
		a.flags = append(a.flags, fmt.Sprintf("-hcl=service { name = %q }", a.service), w.userEvents.flag(a))
	}

	if err := a.createVolume(); err != nil {
		return nil, err
	}
	return a, w.place(a)
}

// place gives a a new host.
func (w *world) place(a *agent) error {
	host, err := w.AddHost(a.name)
	if err != nil {
		return err
	}
	a.host = host
	a.addr.Store(new(netip.AddrPortFrom(host.Addr, 8500)))
	return nil
}

// addConfigured makes an agent with the settings of the scenario's cluster.
func (w *world) addConfigured(name string, server bool) (*agent, error) {
	a, err := w.addAgent(name, server, w.security)
	if err != nil {
		return nil, err
	}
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
	return a, nil
}

func (w *world) addMember(server bool) (*agent, error) {
	group := &w.clientAgents
	prefix := "client-"
	if server {
		group = &w.serverAgents
		prefix = "server-"
	}
	a, err := w.addConfigured(fmt.Sprint(prefix, len(*group)), server)
	if err != nil {
		return nil, err
	}
	*group = append(*group, a)
	return a, nil
}

// start keeps a running until it is stopped, behind consul-init if wrapped.
func (w *world) start(a *agent, wrapped bool, flags ...string) {
	a.supervise(w.supervisionOf(a, wrapped, flags))
	if wrapped {
		w.startWatch(a)
	}
}

// startActor starts a for the event. The wrapped twin notes when Consul runs, and the control waits for that.
func (w *world) startActor(a *agent) {
	s := w.supervisionOf(a, w.wrapped, w.joinFlags())
	starts := w.starts
	title := w.title(a)
	switch {
	case w.wrapped:
		ruleEnds := w.ruleEnds()
		s.observe = func(process *rig.Process) { starts.observe(title, process, ruleEnds) }
	case w.isControl:
		z := w.zone
		addr := a.host.Addr
		s.awaitTurn = func(ctx context.Context) {
			starts.awaitExec(ctx, title, z.began)
			if w.launch == withPrepare {
				z.flapAnew(addr)
			}
		}
		if w.launch == withPrepare {
			s.killedAfter = 0 // in the other twin the kill is aimed at prepare
		}
	}
	a.supervise(s)
	if w.wrapped {
		w.startWatch(a)
	}
}

func (w *world) supervisionOf(a *agent, wrapped bool, flags []string) *supervision {
	z := w.zone
	addr := a.host.Addr
	return &supervision{
		commands:    w.commands(a, wrapped, flags),
		killedAfter: w.killedAfter,
		awaitTurn:   func(context.Context) {},
		observe:     func(*rig.Process) {},
		onKilled:    func() { w.userEvents.forgetSince(a, time.Now().Add(-snapshotLag)) },
		onPrepared:  func() { z.flapAnew(addr) },
		onError:     w.abort,
	}
}

func (w *world) startWatch(a *agent) {
	// One watch outlives all the agent's runs on a host. It finds the agent by itself.
	if w.watched && a.watchedOn != a.host {
		a.watchedOn = a.host
		if _, err := a.host.Start(rig.Command(w.tools.ConsulInit, "watch", "--interval=4s")); err != nil {
			w.abort(err)
		}
	}
}

// commands returns what starts a, in order.
func (w *world) commands(a *agent, wrapped bool, flags []string) [][]string {
	consul := slices.Concat([]string{w.tools.Consul, "agent"}, a.flags, flags)
	if !wrapped {
		return [][]string{consul}
	}
	if w.launch == withRun {
		return [][]string{slices.Concat([]string{w.tools.ConsulInit, "run", "--"}, consul)}
	}
	out := filepath.Join(a.volume, "agent.json")
	prepare := slices.Concat([]string{w.tools.ConsulInit, "prepare", "--out", out, "--"}, consul)
	return [][]string{prepare, append(consul, "-config-file="+out)}
}

func apisOf(agents []*agent) []rig.API {
	var apis []rig.API
	for _, a := range agents {
		apis = append(apis, a.api)
	}
	return apis
}
