package running

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Instance is a running agent's settings and keys.
type Instance struct {
	agent.Local
	place
	// RunID names this run of the agent. It is empty if the agent was given by its command line.
	RunID string
}

// Find reads the agent that has the given command line. With none, it takes the
// command line and the directory of the one that runs here.
func Find(command []string) (Instance, error) {
	if len(command) > 0 {
		return readInstance(command, place{})
	}
	return findAmong(Processes())
}

// findAmong reads the only one of processes. It does not guess which of several is meant.
func findAmong(processes []Process) (Instance, error) {
	const giveCommand = "give its command line: consul-init doctor -- consul agent ARGS."
	switch len(processes) {
	case 0:
		const fix = "If consul-init still holds it back, its log says why. If it runs, go to its host or container, or "
		return Instance{}, exit.Errorf(exit.Unavailable, fix+giveCommand, "no Consul agent runs here")
	case 1:
		instance, err := readInstance(processes[0].Command, processes[0].place())
		instance.RunID = process.RunID(processes[0].PID)
		return instance, err
	}

	var pids []string
	for _, p := range processes {
		pids = append(pids, strconv.Itoa(p.PID))
	}
	return Instance{}, exit.Errorf(exit.Usage, "Choose one, and "+giveCommand,
		"several Consul agents run here, with the PIDs %s", strings.Join(pids, ", "))
}

// With returns the agent as if it had more flags.
func (a Instance) With(flags []string) (Instance, error) {
	return readInstance(slices.Concat(a.Command.With(), flags), a.place)
}

// readInstance reads the settings and the data directory that command names, with its paths starting at at.
func readInstance(command []string, at place) (Instance, error) {
	return readRequest(agent.Request{Command: command}, at)
}

func readRequest(request agent.Request, at place) (Instance, error) {
	host := machine.Local()
	host.Disk = placedDisk{Disk: host.Disk, at: at}
	host.Files = host.Disk

	// The agent holds its ports and locks, so they must not be tried.
	request.Disable = true
	// No file is at this path, so the generated config is read like any other file, as Consul has read it.
	request.Out = filepath.Join(os.DevNull, "none.json")
	facts, err := onhost.ReadFacts(host, request)
	if err != nil {
		return Instance{place: at}, err
	}
	return Instance{Local: agent.Decide(facts), place: at}, nil
}

// ID returns the agent's node ID.
func (a Instance) ID() string { return strings.ToLower(cmp.Or(a.Config.NodeID.V, a.Disk.V.ID.V.ID)) }

// Gossip returns a client that speaks as the agent does.
func (a Instance) Gossip() gossip.Client { return contact.Gossip(a.Local) }

// RPC returns a client for the servers' RPC port, with the agent's TLS files.
func (a Instance) RPC() consulapi.RPC {
	files := contact.RPC(a.Local).TLS
	if files == nil {
		return consulapi.RPC{}
	}
	return consulapi.RPC{TLS: new(files.Under(a.Path))}
}

// API returns a client for the agent, or for the one that CONSUL_HTTP_ADDR names.
// It has the user's token, and never the agent's own: the agent does not send that to this port.
func (a Instance) API() (*consulapi.Client, error) { return consulapi.Local(a.Endpoint(a.Path)) }

// Endpoint is the agent's HTTP API, with its files at the paths that locate gives.
func (a Instance) Endpoint(locate func(string) string) consulapi.Endpoint {
	own := contact.OwnAPI(a.Local)
	if socket, isSocket := strings.CutPrefix(own.URL, "unix://"); isSocket {
		own.URL = "unix://" + locate(socket)
	}
	own.TLS = own.TLS.Under(locate)
	return own
}

// Raft returns the raft configuration in a server's own log, however old.
func (a Instance) Raft() ([]consulapi.RaftServer, error) {
	return raftlog.Servers(machine.Local().Disk, a.Path(a.Config.DataDir.V))
}
