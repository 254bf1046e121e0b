//go:build linux

package compat

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	peer        = "consul-server"
	defaultOut  = "data/consul-init/agent.json"
	otherOut    = "shared/generated.json"
	serversFile = "data/consul-init/servers.json"
	keyFile     = "--gossip-key-file=gossip.key"

	timeout = 90 * time.Second
)

var (
	gossipKey  = base64.StdEncoding.EncodeToString([]byte("a key for fixtures, not a secret"))
	storedPair = &api.KVPair{Key: "kept", Value: []byte("across releases")}
	joinArgs   = []string{"-retry-join=" + peer, "-encrypt=" + gossipKey}
)

// setup is how one agent is started, by a release and by today's binary alike.
type setup struct {
	name string
	// out is the generated config. With any but defaultOut the agent uses prepare, as an initContainer would.
	out string
	// flags are consul-init's, and args are Consul's.
	flags, args []string
}

var setups = []setup{
	{name: "server", out: defaultOut, flags: []string{keyFile}, args: []string{"-server", "-bootstrap-expect=1"}},
	{name: "client", out: defaultOut, args: joinArgs},
	{name: "healed-clone", out: defaultOut, args: joinArgs},
	{name: "key-file-and-peer", out: defaultOut, flags: []string{keyFile, "--peer=" + peer}},
	{name: "other-out", out: otherOut, flags: []string{"--out=" + otherOut}, args: joinArgs},
	{name: "other-out-with-key", out: otherOut, flags: []string{"--out=" + otherOut, keyFile, "--peer=" + peer}},
}

// cluster has a host for each of the setups.
type cluster struct {
	*rig.Net
	hosts   map[string]*rig.Host
	running []*rig.Process
}

func newCluster(dir string) (*cluster, error) {
	network, err := rig.NewNet(dir)
	if err != nil {
		return nil, err
	}
	c := &cluster{Net: network, hosts: map[string]*rig.Host{}}
	for _, s := range setups {
		h, err := c.AddHost(s.name)
		if err != nil {
			return nil, err
		}
		c.hosts[s.name] = h
		if err := os.WriteFile(filepath.Join(h.Dir, "gossip.key"), []byte(gossipKey+"\n"), 0o600); err != nil {
			return nil, err
		}
	}
	c.DNS.Serve(rig.Records(peer+rig.Domain, c.hosts["server"].Addr))
	return c, nil
}

// start returns once the cluster is healthy.
func (c *cluster) start() error {
	for _, s := range setups {
		h := c.hosts[s.name]
		p, err := s.start(h)
		if err != nil {
			return err
		}
		c.running = append(c.running, p)

		if s.name == "server" {
			if err := c.awaitLeader(h); err != nil {
				return err
			}
		}
	}
	all := c.Agents(c.Hosts...)
	return rig.Until(timeout, func() error { return rig.Healthy(all...) })
}

func (c *cluster) awaitLeader(h *rig.Host) error {
	agent := c.Agent(h)
	return rig.Until(timeout, func() error {
		_, _, err := agent.KV().Get("any", nil)
		return err
	})
}

func (s setup) start(h *rig.Host) (*rig.Process, error) {
	consul := []string{tools.Consul, "agent", "-data-dir=data", "-client=0.0.0.0", rig.QuietAndQuick}
	consul = append(consul, s.args...)
	if s.out == defaultOut {
		return launch(h, s.command("run", consul)...)
	}

	consul = slices.Insert(consul, 2, "-config-file="+s.out)
	if err := finish(h, s.command("prepare", consul)...); err != nil {
		return nil, err
	}
	return launch(h, consul...)
}

func (s setup) command(subcommand string, consul []string) []string {
	return slices.Concat([]string{tools.ConsulInit, subcommand}, s.flags, []string{"--"}, consul)
}

// addWatchedServer adds a server, which leaves on SIGTERM, to the running cluster.
// It runs a watch beside each other agent until that has stored the new server's ID.
func (c *cluster) addWatchedServer(name string) (*rig.Process, error) {
	h, err := c.AddHost(name)
	if err != nil {
		return nil, err
	}
	server, err := setup{
		name: name,
		out:  defaultOut,
		// The first server's ID is random, and servers.json tells the two kinds apart.
		flags: []string{"--node-id-mode=derive"},
		args:  append([]string{"-server", "-hcl=leave_on_terminate = true"}, joinArgs...),
	}.start(h)
	if err != nil {
		return nil, err
	}
	all := c.Agents(c.Hosts...)
	if err := rig.Until(timeout, func() error { return rig.Joined(all...) }); err != nil {
		return nil, err
	}

	id, err := c.Agent(h).NodeID()
	if err != nil {
		return nil, err
	}
	for _, other := range c.hosts {
		if err := watchUntilStored(other, id); err != nil {
			return nil, err
		}
	}
	return server, nil
}

func watchUntilStored(h *rig.Host, serverID string) error {
	watch, err := launch(h, tools.ConsulInit, "watch", "--interval=1s")
	if err != nil {
		return err
	}
	defer watch.Kill()

	return rig.Until(timeout, func() error {
		stored, err := os.ReadFile(filepath.Join(h.Dir, serversFile))
		if err != nil {
			return fmt.Errorf("%w\n%s", err, watch.Output())
		}
		if !strings.Contains(string(stored), serverID) {
			return fmt.Errorf("the watch on %s has not stored %s\n%s", h.Name, serverID, watch.Output())
		}
		return nil
	})
}

func launch(h *rig.Host, argv ...string) (*rig.Process, error) {
	cmd := rig.Command(argv...)
	cmd.Dir = h.Dir
	return h.Start(cmd)
}

// finish runs a command that must succeed.
func finish(h *rig.Host, argv ...string) error {
	p, err := launch(h, argv...)
	if err != nil {
		return err
	}
	if !p.State().Success() {
		return fmt.Errorf("on %s: %v\n%s", h.Name, p.State(), p.Output())
	}
	return nil
}

func hostFixture(release, name string) string {
	return filepath.Join("testdata", release, "hosts", name)
}
