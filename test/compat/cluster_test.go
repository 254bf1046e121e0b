//go:build linux

package compat

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	peer       = "consul-server"
	defaultOut = "data/consul-init/agent.json"
	otherOut   = "shared/generated.json"
	keyFile    = "--gossip-key-file=gossip.key"
)

var (
	gossipKey  = base64.StdEncoding.EncodeToString([]byte("a key for fixtures, not a secret"))
	storedPair = &api.KVPair{Key: "kept", Value: []byte("across releases")}
	joins      = []string{"-retry-join=" + peer, "-encrypt=" + gossipKey}
)

// agents are started the same way by a release, and by today's binary. With
// another out they use prepare, as an initContainer would.
var agents = []struct {
	name, out   string
	flags, args []string
}{
	{"server", defaultOut, []string{keyFile}, []string{"-server", "-bootstrap-expect=1"}},
	{"client", defaultOut, nil, joins},
	{"healed-clone", defaultOut, nil, joins},
	{"key-file-and-peer", defaultOut, []string{keyFile, "--peer=" + peer}, nil},
	{"other-out", otherOut, []string{"--out=" + otherOut}, joins},
	{"other-out-with-key", otherOut, []string{"--out=" + otherOut, keyFile, "--peer=" + peer}, nil},
}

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
	for _, a := range agents {
		h, err := c.AddHost(a.name)
		if err != nil {
			return nil, err
		}
		c.hosts[a.name] = h
		if err := os.WriteFile(filepath.Join(h.Dir, "gossip.key"), []byte(gossipKey+"\n"), 0o600); err != nil {
			return nil, err
		}
	}
	c.DNS.Serve(rig.Records(peer+rig.Domain, c.hosts["server"].Addr))
	return c, nil
}

// start returns once the cluster is healthy.
func (c *cluster) start() error {
	for _, a := range agents {
		h := c.hosts[a.name]
		argv := slices.Concat([]string{tools.Consul, "agent", "-data-dir=data", "-client=0.0.0.0", rig.QuietAndQuick}, a.args)
		if a.out == defaultOut {
			argv = slices.Concat([]string{tools.ConsulInit, "run"}, a.flags, []string{"--"}, argv)
		} else {
			argv = slices.Insert(argv, 2, "-config-file="+a.out)
			if err := finish(h, slices.Concat([]string{tools.ConsulInit, "prepare"}, a.flags, []string{"--"}, argv)...); err != nil {
				return err
			}
		}
		p, err := launch(h, argv)
		if err != nil {
			return err
		}
		c.running = append(c.running, p)
		if a.name == "server" {
			if err := rig.Until(90*time.Second, func() error { _, _, err := c.Agent(h).KV().Get("any", nil); return err }); err != nil {
				return err
			}
		}
	}
	all := c.Agents(c.Hosts...)
	return rig.Until(90*time.Second, func() error { return rig.Healthy(all...) })
}

func launch(h *rig.Host, argv []string) (*rig.Process, error) {
	cmd := rig.Command(argv...)
	cmd.Dir = h.Dir
	return h.Start(cmd)
}

func finish(h *rig.Host, argv ...string) error {
	p, err := launch(h, argv)
	if err == nil && !p.State().Success() {
		err = fmt.Errorf("on %s: %v\n%s", h.Name, p.State(), p.Output())
	}
	return err
}

func hostFixture(release, name string) string {
	return filepath.Join("testdata", release, "hosts", name)
}

func recordHosts(release string) error {
	c, err := newCluster(filepath.Join(os.TempDir(), "record"))
	if err != nil {
		return err
	}
	defer c.Close()
	if err := finish(c.hosts["healed-clone"], tools.ConsulInit, "prepare", "--", "-data-dir=data", "-node=golden-image"); err != nil {
		return err
	}
	if err := c.start(); err != nil {
		return err
	}
	if _, err := c.Agent(c.hosts["server"]).KV().Put(storedPair, nil); err != nil {
		return err
	}
	// The clients leave, and the server keeps its vote.
	for _, p := range slices.Backward(c.running) {
		p.Signal(syscall.SIGTERM)
		p.State()
	}
	// This is a page of Consul's prose, which it writes again.
	err = os.Remove(filepath.Join(c.hosts["server"].Dir, "data/raft/peers.info"))
	for name, h := range c.hosts {
		for _, rigs := range []string{"hosts", "resolv.conf", "gossip.key"} {
			err = errors.Join(err, os.Remove(filepath.Join(h.Dir, rigs)))
		}
		err = errors.Join(err, os.CopyFS(hostFixture(release, name), os.DirFS(h.Dir)))
	}
	return err
}
