//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/test/rig"
)

// world is where one twin plays a scenario.
type world struct {
	scenario
	*rig.Net
	tools rig.Tools
	dir   string
	// wrapped is set for the twin that uses consul-init.
	wrapped bool
	key     string
	// abort ends the twin when the rig itself fails.
	abort context.CancelCauseFunc

	// serverAgents and clientAgents are meant to be one cluster.
	serverAgents, clientAgents []*agent
	// actors are those that the event starts, in order.
	actors []*agent
	// stranger is a cluster of one that belongs to somebody else.
	stranger *agent
	everyone []*agent
	// script has the goroutines that play the event.
	script sync.WaitGroup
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
	return &world{scenario: s, Net: network, tools: tools, dir: dir, wrapped: wrapped, key: rig.NewKey(32), abort: abort}, nil
}

// close needs the script's context to have ended. It returns what the agents logged.
func (w *world) close() string {
	w.script.Wait()
	stopAll(syscall.SIGKILL, w.everyone...)
	var logs strings.Builder
	for _, h := range w.Hosts {
		logs.WriteString(h.Logs())
	}
	w.Close()
	os.RemoveAll(w.dir)
	return logs.String()
}

func (w *world) members() []*agent { return slices.Concat(w.serverAgents, w.clientAgents) }

// addAgent makes an agent that belongs to no cluster yet.
func (w *world) addAgent(name string, server bool) (*agent, error) {
	number := len(w.everyone)
	a := &agent{
		name: name, server: server, service: fmt.Sprint("service-", number),
		machineID: uuid.NewString(), volume: filepath.Join(w.dir, fmt.Sprint("volume-", number)),
	}
	a.flags = []string{"-data-dir=" + a.data(), "-client=0.0.0.0", rig.QuietAndQuick, fmt.Sprintf("-hcl=service { name = %q }", a.service)}
	w.everyone = append(w.everyone, a)
	return a, errors.Join(a.writeMachineID(), w.place(a))
}

// place gives a a new host.
func (w *world) place(a *agent) (err error) {
	if a.host, err = w.AddHost(a.name); err == nil {
		// Connections that outlast a poll, and no gzip, keep the looks cheap.
		transport := &http.Transport{DialContext: w.Hub.Dial, IdleConnTimeout: 5 * pollEvery, DisableCompression: true}
		a.api = rig.NewAgent(a.host.Addr.String()+":8500", transport)
	}
	return err
}

// addConfigured makes an agent with the settings of the scenario's cluster.
func (w *world) addConfigured(name string, server bool) (*agent, error) {
	a, err := w.addAgent(name, server)
	if server {
		a.flags = append(a.flags, "-server", fmt.Sprint("-bootstrap-expect=", w.servers))
	}
	if w.stop == leaves {
		a.flags = append(a.flags, "-hcl=leave_on_terminate = true")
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
	if wrapped {
		argv = slices.Concat([]string{w.tools.ConsulInit, "run", "--"}, argv)
	}
	a.supervise(argv, w.abort)
}

func clientsOf(agents []*agent) (clients []rig.Agent) {
	for _, a := range agents {
		clients = append(clients, a.api)
	}
	return clients
}
