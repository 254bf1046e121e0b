package running

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Instance is a running agent's settings and keys.
type Instance struct {
	agent.Local
	place
}

// Find reads the agent that has the given command line. With none, it takes the
// command line and the directory of the one that runs here.
func Find(command []string) (Instance, error) {
	var a Instance
	if len(command) == 0 {
		p, err := only(Processes())
		if err != nil {
			return a, err
		}
		command, a.place = p.Command, p.place()
	}
	return a.read(command)
}

// With returns the agent as if it had more flags.
func (a Instance) With(flags []string) (Instance, error) {
	return a.read(slices.Concat(a.Command.With(), flags))
}

func (at place) read(command []string) (Instance, error) {
	a, m := Instance{place: at}, machine.Local()
	m.Disk = placedDisk{m.Disk, a.place}
	m.Files = m.Disk
	// Disable leaves the agent's ports and locks alone. With Out nowhere, the
	// generated config counts as any other file, as it does for Consul.
	facts, err := onhost.ReadFacts(m, agent.Request{Command: command, Disable: true, Out: filepath.Join(os.DevNull, "none.json")})
	if err != nil {
		return a, err
	}
	a.Local = agent.Decide(facts)
	return a, nil
}

func only(agents []Process) (Process, error) {
	const giveIt = "give its command line: consul-init doctor -- consul agent ARGS."
	switch len(agents) {
	case 0:
		return Process{}, exit.Errorf(exit.Unavailable,
			"If consul-init still holds it back, its log says why. If it runs, go to its host or container, or "+giveIt, "no Consul agent runs here")
	case 1:
		return agents[0], nil
	}
	var pids []string
	for _, p := range agents {
		pids = append(pids, fmt.Sprint(p.PID))
	}
	return Process{}, exit.Errorf(exit.Usage, "Choose one, and "+giveIt, "several Consul agents run here, with the PIDs %s", strings.Join(pids, ", "))
}

// ID returns the agent's node ID.
func (a Instance) ID() string { return strings.ToLower(cmp.Or(a.Config.NodeID.V, a.Disk.V.ID.V.ID)) }

// Gossip returns a client that speaks as the agent does.
func (a Instance) Gossip() gossip.Client { return contact.Gossip(a.Local) }

// RPC has the agent's TLS files as this process reaches them.
func (a Instance) RPC() (rpc consulapi.RPC) {
	if secure := contact.RPC(a.Local).TLS; secure != nil {
		rpc.TLS = new(secure.Under(a.Path))
	}
	return rpc
}

// API returns a client for the agent, or for the one that CONSUL_HTTP_ADDR names.
// It has the user's token, and never the agent's own: the agent does not send that to this port.
func (a Instance) API() (*consulapi.Client, error) { return consulapi.Local(a.Endpoint(a.Path)) }

// Endpoint is the agent's HTTP API, with its files at the paths that locate gives.
func (a Instance) Endpoint(locate func(string) string) consulapi.Endpoint {
	own := contact.OwnAPI(a.Local)
	if socket, is := strings.CutPrefix(own.URL, "unix://"); is {
		own.URL = "unix://" + locate(socket)
	}
	own.TLS = own.TLS.Under(locate)
	return own
}

// Raft returns the raft configuration in a server's own log, however old.
func (a Instance) Raft() ([]consulapi.RaftServer, error) {
	return raftlog.Servers(machine.Local().Disk, a.Path(a.Config.DataDir.V))
}

// place is where an agent's paths start. Its zero value is this process's own.
type place struct {
	// dir is the working directory, as the agent sees it.
	dir string
	// root leads to its files, if it is in another container.
	root string
}

// place is as much as this user may see of the process.
func (p Process) place() (at place) {
	at.dir, _ = os.Readlink(p.path("cwd"))
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	if theirs, err := os.Readlink(p.path("ns/mnt")); err == nil && theirs != ours {
		at.root = p.path("root")
	}
	return at
}

// Absolute returns a path of the agent's settings as a shell beside it needs it.
func (at place) Absolute(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	if at.dir == "" {
		at.dir, _ = os.Getwd()
	}
	return filepath.Join(at.dir, path)
}

// Path returns a path of the agent's settings as this process needs it.
func (at place) Path(path string) string {
	if path == "" {
		return ""
	}
	return at.root + at.Absolute(path)
}

// placedDisk reads files as the agent names them.
type placedDisk struct {
	machine.Disk
	at place
}

func (d placedDisk) Stat(path string) (fs.FileInfo, error) { return d.Disk.Stat(d.at.Path(path)) }
func (d placedDisk) Same(a, b string) bool                 { return d.Disk.Same(d.at.Path(a), d.at.Path(b)) }
func (d placedDisk) Room(path string) machine.Room         { return d.Disk.Room(d.at.Path(path)) }

func (d placedDisk) Resolve(path string) (string, error) {
	if d.at.root != "" {
		return path, nil // resolved, /proc/PID/root would lead to this container's own root
	}
	return d.Disk.Resolve(d.at.Path(path))
}

func (d placedDisk) ReadDir(path string) ([]fs.DirEntry, error) {
	return d.Disk.ReadDir(d.at.Path(path))
}

func (d placedDisk) ReadFile(path string, limit int64) ([]byte, error) {
	return d.Disk.ReadFile(d.at.Path(path), limit)
}
