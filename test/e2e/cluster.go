//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// Bare is a node with no agent flags at all.
func (w *World) Bare(name string) *Node {
	w.T.Helper()
	h, err := w.AddHost(name)
	Must(w.T, err)
	return &Node{Host: h, World: w, T: w.T, DataDir: filepath.Join(h.Dir, "data")}
}

// Node returns a node for an agent with args and no join entry. Nothing runs on it yet.
func (w *World) Node(name string, args ...string) *Node {
	n := w.Bare(name)
	n.Args = append([]string{"-data-dir=" + n.DataDir, "-client=0.0.0.0", rig.QuietAndQuick}, args...)
	return n
}

// Client returns a node for an agent that joins Service.
func (w *World) Client(name string, args ...string) *Node {
	return w.Node(name, append([]string{"-retry-join=" + Service}, args...)...)
}

// Servers returns the nodes for three servers that join Service and expect each other.
func (w *World) Servers(args ...string) (nodes []*Node) {
	for i := range 3 {
		nodes = append(nodes,
			w.Client(fmt.Sprint("server-", i), append([]string{"-server", "-bootstrap-expect=3"}, args...)...))
	}
	return nodes
}

// SoleServer starts a cluster of one with plain Consul, and publishes it.
func (w *World) SoleServer(args ...string) *Node {
	w.T.Helper()
	n := w.Node("server-0", append([]string{"-server", "-bootstrap"}, args...)...).Plain()
	w.Until("the server is in its catalog", func() error {
		if found, _, err := n.API().Catalog().Node(n.Name, nil); found == nil {
			return errors.Join(errors.New("not yet"), err)
		}
		return nil
	})
	w.Publish(n)
	return n
}

// Formed publishes and starts three servers, and waits until they are a healthy cluster.
func (w *World) Formed(start func(*Node), args ...string) []*Node {
	w.T.Helper()
	servers := w.Servers(args...)
	w.Publish(servers...)
	for _, n := range servers {
		start(n)
	}
	w.WaitHealthy(servers...)
	return servers
}

// Neighbour is another cluster with our datacenter's name, and data of its own.
func (w *World) Neighbour(args ...string) *Node {
	w.T.Helper()
	n := w.Node("neighbour", append([]string{"-server", "-bootstrap"}, args...)...).Plain()
	n.Stores("theirs")
	return n
}

// StoppedWithData returns three servers that have raft state, and no serf snapshot.
func (w *World) StoppedWithData(args ...string) []*Node {
	w.T.Helper()
	servers := w.Formed(UnderRun, args...)
	servers[0].Stores("ours")
	for _, n := range servers {
		n.Kill()
	}
	for _, n := range servers {
		Must(w.T, os.Remove(filepath.Join(n.DataDir, "serf/local.snapshot")))
	}
	return servers
}

// surveyPause spares the machine: a survey of a cluster takes several calls to each agent.
const surveyPause = 200 * time.Millisecond

// WaitHealthy waits until nodes are one healthy cluster, as rig.Healthy defines it.
func (w *World) WaitHealthy(nodes ...*Node) {
	w.T.Helper()
	agents := APIs(nodes)
	w.poll("the cluster is healthy", surveyPause, func() error { return rig.Healthy(agents...) })
}

// WaitJoined does not wait for autopilot to let a new server vote.
func (w *World) WaitJoined(nodes ...*Node) {
	w.T.Helper()
	agents := APIs(nodes)
	w.poll("all have joined", surveyPause, func() error { return rig.Joined(agents...) })
}

// APIs returns a client for the agent of each node.
func APIs(nodes []*Node) (agents []rig.API) {
	for _, n := range nodes {
		agents = append(agents, n.API())
	}
	return agents
}

// LeaderFirst sorts the leader to the front.
func (w *World) LeaderFirst(servers []*Node, others ...*Node) {
	w.T.Helper()
	var cluster rig.Cluster
	w.Until("there is a leader", func() (err error) {
		cluster, err = rig.Survey(APIs(slices.Concat(servers, others))...)
		return err
	})
	i := slices.IndexFunc(servers, func(n *Node) bool { return n.Name == cluster.Leader })
	servers[0], servers[i] = servers[i], servers[0]
}
