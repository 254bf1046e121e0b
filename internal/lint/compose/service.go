package compose

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
)

// service is a service's definitions, each overriding those before it.
type service []yamltree.Node

// all returns what each definition has under a key, for the keys that are merged.
func (s service) all(path ...string) (nodes []yamltree.Node) {
	for _, layer := range s {
		switch node := layer.Get(path...); {
		case node.Tag() == "!reset":
			nodes = nil
		case node.Tag() == "!override":
			nodes = []yamltree.Node{node}
		case node.Exists():
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// last returns the value that counts, for the keys that are replaced and not merged.
func (s service) last(path ...string) yamltree.Node {
	if nodes := s.all(path...); len(nodes) > 0 {
		return nodes[len(nodes)-1]
	}
	return yamltree.Node{}
}

func (s service) items(key string) (items []yamltree.Node) {
	for _, node := range s.all(key) {
		items = append(items, oneOrMany(node)...)
	}
	return items
}

// defaultGossipPort is Consul's port for LAN gossip. Other hosts can join a service that publishes it.
const defaultGossipPort = 8301

func (p *project) addWorkload(name string, s service) {
	// A service with no image and no build only overrides a file that was not given.
	if !s.last("image").Exists() && !s.last("build").Exists() {
		return
	}

	c := p.container(name, s)
	w := &workload.Workload{
		Subject:    "service " + name,
		At:         c.At,
		Containers: []*workload.Container{c},
		Hostname:   p.text(s.last("hostname")),
		Network:    p.network(name),
	}
	w.Replicas, w.ReplicasAt = p.replicas(s)
	w.Exposed = w.Network.Attachment == workload.HostNetwork ||
		slices.ContainsFunc(w.Network.Published, func(port workload.Port) bool { return port.Covers(defaultGossipPort) })
	for _, profile := range s.items("profiles") {
		w.Profiles = append(w.Profiles, p.text(profile).Value)
	}

	// Swarm spreads its services over hosts, each with volumes and ports of its own.
	if s.isForSwarm() {
		for i := range c.Mounts {
			c.Mounts[i].Storage = ""
		}
		for i := range w.Network.Published {
			w.Network.Published[i].Host = 0
		}
	}
	p.Workloads = append(p.Workloads, w)
}

func (s service) isForSwarm() bool {
	return s.last("deploy", "placement").Exists() ||
		s.last("deploy", "mode").Exists() ||
		s.last("deploy", "replicas").Exists()
}

func (p *project) replicas(s service) (int, workload.Place) {
	node := cmp.Or(s.last("deploy", "replicas"), s.last("scale"))
	if s.last("deploy", "mode").String() == "global" {
		return workload.OnEveryNode, workload.Place{}
	}
	return workload.ParseReplicas(p.text(node).Value), node.At()
}
