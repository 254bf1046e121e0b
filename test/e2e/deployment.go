//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// Settings are the content of a JSON config file, or of a block in it.
type Settings = map[string]any

// Deployment is a cluster for doctor to look at. Its agents are plain Consul by default, since
// `run` would prevent most of the faults. Like pods, they all have their files
// at the same paths, and serve HTTP on loopback alone.
type Deployment struct {
	*World
	// CA is set for a cluster with TLS, a gossip key and default-deny ACLs.
	// Each agent has a token for itself, and none for its callers.
	CA   *Node
	Home string
	Key  string
	Pods []*Pod
	// BehindRun starts the agents through `consul-init run`.
	BehindRun bool
	// cutOff are the agents that a partition keeps from the rest.
	cutOff []*Pod
	// RepeatsFor is how long a step that says to repeat a command is repeated.
	RepeatsFor time.Duration
}

// NewDeployment returns a deployment with no pod. A secure one has TLS, a gossip key and ACLs.
func NewDeployment(w *World, secure bool) *Deployment {
	w.T.Helper()
	d := &Deployment{World: w, RepeatsFor: Patience, Home: filepath.Join(w.Hub.Dir, "consul")}
	Must(w.T, os.Mkdir(d.Home, 0o755))
	if secure {
		d.Key = rig.NewKey(32)
		d.CA = w.Bare("ca").Launch(Tools.Consul, "tls", "ca", "create").Exits(0)
	}
	return d
}

// AddPod adds a pod whose own settings override the usual ones. It does not start it.
func (d *Deployment) AddPod(name string, own Settings) *Pod {
	d.T.Helper()
	p := &Pod{Node: d.Bare(name), Deployment: d, Settings: Settings{
		"data_dir": d.Home + "/data", "retry_join": []string{Service}, "retry_interval": "1s",
		"autopilot": Settings{"server_stabilization_time": "1s"}, "performance": Settings{"leave_drain_time": "1ms"},
	}}
	Must(d.T, p.Do(func() error { return syscall.Mount(p.Dir, d.Home, "", syscall.MS_BIND, "") }))
	// A relative path, which doctor must read from the agent's directory.
	p.Args = []string{"-config-file=agent.json", rig.QuietAndQuick}
	if d.CA != nil {
		maps.Copy(p.Settings, Settings{
			"encrypt":                d.Key,
			"ca_file":                d.CA.Path("consul-agent-ca.pem"),
			"cert_file":              d.Home + "/cert.pem",
			"key_file":               d.Home + "/key.pem",
			"verify_incoming":        true,
			"verify_outgoing":        true,
			"verify_server_hostname": true,
			"primary_datacenter":     "dc1",
			"acl": Settings{
				"enabled":        true,
				"default_policy": "deny",
				"tokens":         Settings{"master": ManagementToken, "agent": ManagementToken},
			},
		})
		role := "client"
		if own["server"] == true {
			role = "server"
		}
		p.Certify(role, time.Now().AddDate(1, 0, 0))
	}
	maps.Copy(p.Settings, own)
	d.Pods = append(d.Pods, p)
	return p
}

// AddServers adds count servers that expect each other.
func (d *Deployment) AddServers(prefix string, count int) (servers []*Pod) {
	for i := range count {
		servers = append(servers, d.AddPod(fmt.Sprint(prefix, "-", i), Settings{
			"server":           true,
			"bootstrap_expect": count,
		}))
	}
	return servers
}

// NodesOf returns the node of each pod.
func NodesOf(pods ...*Pod) (nodes []*Node) {
	for _, p := range pods {
		nodes = append(nodes, p.Node)
	}
	return nodes
}

// PublishPods makes Service resolve to pods.
func (d *Deployment) PublishPods(pods ...*Pod) { d.Publish(NodesOf(pods...)...) }

// Start starts each pod's agent with its present settings, and waits until all are up.
func (d *Deployment) Start(pods ...*Pod) {
	d.T.Helper()
	if d.BehindRun {
		d.startBehindRun(pods)
		return
	}
	for _, p := range pods {
		p.Configure().Plain()
	}
	for _, p := range pods {
		p.WaitUp()
	}
}

// startBehindRun does not insist that the agents come up, since consul-init may hold one back or refuse it.
func (d *Deployment) startBehindRun(pods []*Pod) {
	for _, p := range pods {
		p.Configure().Run(p.RunFlags...)
	}
	_ = rig.Until(10*time.Second, func() error {
		for _, p := range pods {
			if p.IsUp() && !p.HasStarted() && !p.Logged("waiting for the voter") {
				return errors.New("it is still at the gate")
			}
		}
		return nil
	})
}

// FormedOf returns a healthy cluster that holds one key.
func (d *Deployment) FormedOf(prefix string, count int) []*Pod {
	d.T.Helper()
	return d.Form(prefix, d.AddServers(prefix, count))
}

// Form starts servers, and stores the key "kept" once they are a healthy cluster.
func (d *Deployment) Form(prefix string, servers []*Pod) []*Pod {
	d.T.Helper()
	d.PublishPods(servers...)
	d.Start(servers...)
	d.WaitHealthyPods(servers...)
	servers[0].Shell("consul kv put kept of-" + prefix).Exits(0)
	for _, s := range servers {
		s.Marker = "of-" + prefix
		d.RepeatUntil(0, func() *Node { return s.Shell("consul kv get -stale kept") })
	}
	return servers
}

// bin has the two programs under their usual names.
func (d *Deployment) bin() string {
	for name, program := range map[string]string{"consul": Tools.Consul, "consul-init": Tools.ConsulInit} {
		dir := filepath.Join(d.Hub.Dir, "bin")
		err := errors.Join(os.MkdirAll(dir, 0o755), os.Symlink(program, filepath.Join(dir, name)))
		if !errors.Is(err, os.ErrExist) {
			Must(d.T, err)
		}
	}
	return filepath.Join(d.Hub.Dir, "bin")
}

// WaitHealthyPods waits until pods are one healthy cluster.
func (d *Deployment) WaitHealthyPods(pods ...*Pod) {
	d.T.Helper()
	var agents []rig.API
	for _, p := range pods {
		agents = append(agents, p.AdminAPI())
	}
	d.UntilSlowly("the cluster is healthy", func() error { return rig.Healthy(agents...) })
}

// Running returns the pods whose agents run.
func (d *Deployment) Running() (pods []*Pod) {
	for _, p := range d.Pods {
		if p.IsUp() {
			pods = append(pods, p)
		}
	}
	return pods
}

// Partition cuts some agents off from all the others.
func (d *Deployment) Partition(some ...*Pod) {
	d.cutOff = append(d.cutOff, some...)
	for _, p := range some {
		for _, other := range d.Pods {
			if !slices.Contains(some, other) {
				Must(d.T, errors.Join(p.Drop(rig.Filter{From: other.Addr}), other.Drop(rig.Filter{From: p.Addr})))
			}
		}
	}
}

// EndPartition reconnects all pods, and reports whether any was cut off.
func (d *Deployment) EndPartition() (wasBroken bool) {
	if len(d.cutOff) == 0 {
		return false
	}
	for _, p := range d.Pods {
		Must(d.T, p.DropNothing())
	}
	d.cutOff = nil
	return true
}
