//go:build linux

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/consul-init/consul-init/test/rig"
)

// recordHosts runs a cluster with the binary under test, and copies what it stored to testdata.
func recordHosts(release string) error {
	c, err := newCluster(filepath.Join(os.TempDir(), "record"))
	if err != nil {
		return err
	}
	defer c.Close()

	// This host's disk looks like a copy of an image that ran under another name.
	err = finish(c.hosts["healed-clone"], tools.ConsulInit, "prepare", "--", "-data-dir=data", "-node=golden-image")
	if err != nil {
		return err
	}
	if err := c.start(); err != nil {
		return err
	}
	if err := c.storeRetiredServer(); err != nil {
		return err
	}
	if _, err := c.Agent(c.hosts["server"]).KV().Put(storedPair, nil); err != nil {
		return err
	}

	// The clients leave, and the server keeps its vote.
	for _, p := range slices.Backward(c.running) {
		terminate(p)
	}
	return c.copyHosts(release)
}

// storeRetiredServer leaves in each servers.json a server that has left, which
// a later watch can know only from that file.
func (c *cluster) storeRetiredServer() error {
	remaining := c.Agents(c.Hosts...)
	retired, err := c.addWatchedServer("retired")
	if err != nil {
		return err
	}
	terminate(retired)

	return rig.Until(timeout, func() error {
		state, err := rig.Survey(remaining...)
		if err != nil {
			return err
		}
		if len(state.Leftovers) > 0 {
			return fmt.Errorf("raft still lists %v", state.Leftovers)
		}
		return nil
	})
}

func terminate(p *rig.Process) {
	p.Signal(syscall.SIGTERM)
	<-p.Done()
}

func (c *cluster) copyHosts(release string) error {
	// This is a page of Consul's prose, which it writes again.
	if err := os.Remove(filepath.Join(c.hosts["server"].Dir, "data/raft/peers.info")); err != nil {
		return err
	}
	for name, h := range c.hosts {
		// Each new cluster writes these itself.
		for _, file := range []string{"hosts", "resolv.conf", "gossip.key"} {
			if err := os.Remove(filepath.Join(h.Dir, file)); err != nil {
				return err
			}
		}
		if err := os.CopyFS(hostFixture(release, name), os.DirFS(h.Dir)); err != nil {
			return err
		}
	}
	return nil
}
