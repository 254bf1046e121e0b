//go:build linux

package main

import (
	"errors"
	"flag"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["voter-restart"] = voterRestart }

// voterRestart times the restart of a follower at its address: in a healthy cluster, and while the other follower is frozen.
// Plain Consul's time until it answers is also how long a server is out of sight after consul-init has let it go.
func voterRestart(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("voter-restart", flag.ExitOnError)
	rounds := flags.Int("runs", 7, "restarts of each kind")
	baseline := flags.String("baseline", "", "another consul-init binary, to measure by turns with this one")
	_ = flags.Parse(args) // it exits on an error

	starters := []starter{{name: "Plain Consul"}, {name: "consul-init", prefix: []string{tools.ConsulInit, "run", "--"}}}
	if *baseline != "" {
		starters = append(starters, starter{name: "Baseline", prefix: []string{*baseline, "run", "--"}})
	}
	return withNet(func(network *rig.Net) error {
		c := voterCluster{Net: network, consul: tools.Consul, running: map[*rig.Host]*rig.Process{}}
		if err := c.form(); err != nil {
			return err
		}
		printHeader("Started by", "Until it answers", "The longest", "Until a write, with the other follower frozen")
		answers := map[string][]time.Duration{}
		writes := map[string][]time.Duration{}
		for range *rounds {
			for _, s := range starters {
				answered, err := c.restartFollower(s, false)
				if err != nil {
					return err
				}
				wrote, err := c.restartFollower(s, true)
				if err != nil {
					return err
				}
				answers[s.name] = append(answers[s.name], answered)
				writes[s.name] = append(writes[s.name], wrote)
			}
		}
		for _, s := range starters {
			longest := slices.Max(answers[s.name])
			printRow(s.name, milliseconds(median(answers[s.name])), milliseconds(longest), milliseconds(median(writes[s.name])))
		}
		return nil
	})
}

// starter is what stands in front of the agent's command.
type starter struct {
	name   string
	prefix []string
}

// voterCluster is three servers that join by address, so that no wait for DNS is measured.
type voterCluster struct {
	*rig.Net
	consul  string
	servers []*rig.Host
	running map[*rig.Host]*rig.Process
}

func (c *voterCluster) form() error {
	var err error
	c.servers, err = addServers(c.Net)
	if err != nil {
		return err
	}
	for _, h := range c.servers {
		if err := c.start(h, starter{}); err != nil {
			return err
		}
	}
	return nil
}

func (c *voterCluster) start(h *rig.Host, s starter) error {
	// At the default raft timing the leader outlasts a quick restart.
	command := slices.Concat(s.prefix, []string{
		c.consul, "agent", "-data-dir=" + dataDir(h), "-client=0.0.0.0", "-retry-interval=1s",
		"-hcl=disable_update_check = true, autopilot { cleanup_dead_servers = false }",
	}, asServer)
	for _, peer := range c.servers {
		command = append(command, "-retry-join="+peer.Addr.String())
	}
	p, err := h.Start(rig.Command(command...))
	c.running[h] = p
	return err
}

// restartFollower returns the time until the follower answers, or with frozen until the cluster takes a write again.
func (c *voterCluster) restartFollower(s starter, frozen bool) (time.Duration, error) {
	leader, followers, err := c.awaitHealthy()
	if err != nil {
		return 0, err
	}
	isBack := func() error {
		_, err := c.Agent(followers[0]).Status().Leader()
		return err
	}
	if frozen {
		other := c.running[followers[1]]
		other.Signal(syscall.SIGSTOP)
		defer other.Signal(syscall.SIGCONT)
		isBack = func() error {
			_, err := c.Agent(leader).KV().Put(&api.KVPair{Key: "written"}, nil)
			return err
		}
	}

	c.running[followers[0]].Kill()
	started := time.Now()
	if err := c.start(followers[0], s); err != nil {
		return 0, err
	}
	err = rig.Poll(time.Minute, 5*time.Millisecond, isBack)
	return time.Since(started), err
}

func (c *voterCluster) awaitHealthy() (leader *rig.Host, followers []*rig.Host, err error) {
	agents := c.Agents(c.servers...)
	var cluster rig.Cluster
	err = rig.Until(2*time.Minute, func() error {
		cluster, err = rig.Survey(agents...)
		return errors.Join(err, rig.Healthy(agents...))
	})
	for _, h := range c.servers {
		if h.Name == cluster.Leader {
			leader = h
		} else {
			followers = append(followers, h)
		}
	}
	return leader, followers, err
}
