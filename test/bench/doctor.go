//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["doctor"] = doctor }

// doctor times `doctor` beside one of three real servers.
func doctor(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("doctor", flag.ExitOnError)
	runs := flags.Int("runs", 7, "runs in each state")
	size := flags.Int("members", 5000, "members of the large cluster")
	_ = flags.Parse(args) // it exits on an error
	if *runs < 1 {
		return errors.New("-runs must be at least 1")
	}

	printHeader("Cluster", "Median", "Slowest", "CPU", "Memory")
	if err := withThreeServers(tools, func(c threeServers) error { return c.timeSmall(*runs) }); err != nil {
		return err
	}
	if err := withThreeServers(tools, func(c threeServers) error { return c.timeServices(*runs) }); err != nil {
		return err
	}
	for _, members := range []int{*size / 10, *size} {
		if err := withThreeServers(tools, func(c threeServers) error { return c.timeLarge(*runs, members) }); err != nil {
			return err
		}
	}
	return nil
}

func (c threeServers) timeSmall(runs int) error {
	if _, err := c.time(c.hosts[0], "Healthy", runs, "1 may fail"); err != nil {
		return err
	}
	for _, p := range c.processes[1:] {
		p.Signal(syscall.SIGSTOP)
	}
	_, err := c.time(c.hosts[0], "Every peer hangs", runs, "could not check")
	return err
}

func (c threeServers) timeLarge(runs, members int) error {
	if err := c.fill(members); err != nil {
		return err
	}
	// The made-up members answer no probe, so Consul soon counts a few as failed.
	want := fmt.Sprintf("among (%s) live members", strings.Join(countsNear(members), "|"))
	_, err := c.time(c.hosts[0], fmt.Sprint(members, " members"), runs, want)
	return err
}

func countsNear(members int) []string {
	var counts []string
	for count := members - 20; count <= members; count++ {
		counts = append(counts, strconv.Itoa(count))
	}
	return counts
}

type threeServers struct {
	tools     rig.Tools
	network   *rig.Net
	key       string
	hosts     []*rig.Host
	processes []*rig.Process
}

// withThreeServers gives each server args beside the usual ones.
func withThreeServers(tools rig.Tools, body func(threeServers) error, args ...string) error {
	return withNet(func(network *rig.Net) error {
		hosts, err := addServers(network)
		if err != nil {
			return err
		}
		c := threeServers{tools: tools, network: network, key: rig.NewKey(32), hosts: hosts}
		network.DNS.Serve(rig.Records(serviceName, rig.Addrs(c.hosts...)...))
		for _, h := range c.hosts {
			// The made-up members come in plain text. Replies are still encrypted.
			ofServers := []string{"-server", "-bootstrap-expect=3", "-hcl=encrypt_verify_incoming=false"}
			p, err := c.startAgent(h, append(ofServers, args...)...)
			if err != nil {
				return err
			}
			c.processes = append(c.processes, p)
		}
		if err := awaitCluster(network, hosts...); err != nil {
			return err
		}
		return body(c)
	})
}

func (c threeServers) startAgent(h *rig.Host, args ...string) (*rig.Process, error) {
	usual := []string{
		c.tools.Consul, "agent", "-client=0.0.0.0", "-log-level=err", "-retry-join=" + serviceName, "-retry-interval=1s",
		"-encrypt=" + c.key, "-data-dir=" + dataDir(h), "-hcl=disable_update_check=true",
	}
	return h.Start(rig.Command(append(usual, args...)...))
}

// addClient returns once the client is a member.
func (c threeServers) addClient(args ...string) (*rig.Host, error) {
	h, err := c.network.AddHost("worker-1")
	if err != nil {
		return nil, err
	}
	if _, err := c.startAgent(h, args...); err != nil {
		return nil, err
	}
	return h, awaitCluster(c.network, append(slices.Clone(c.hosts), h)...)
}

func awaitCluster(network *rig.Net, hosts ...*rig.Host) error {
	agents := network.Agents(hosts...)
	return rig.Until(time.Minute, func() error { return rig.Healthy(agents...) })
}

// fill tells each server of made-up clients, at addresses that have no route.
func (c threeServers) fill(members int) error {
	const batch = 100
	for _, h := range c.hosts {
		conn, err := h.Dial(context.Background(), "udp", "127.0.0.1:8301")
		if err != nil {
			return err
		}
		defer conn.Close()
		for first := len(c.hosts); first < members; first += batch {
			end := min(first+batch, members)
			// A batch that did not arrive whole is sent again.
			err := rig.Poll(time.Minute, 20*time.Millisecond, func() error {
				for i := first; i < end; i++ {
					name := fmt.Sprintf("worker-%d.eu-central-1.compute.internal", i)
					_, _ = conn.Write(aliveMessage(name, madeUpAddr(i))) // the count below shows a failure
				}
				return hasMembers(c.network.Agent(h), end)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func hasMembers(agent rig.API, want int) error {
	var self struct {
		Stats struct {
			LAN struct {
				Members int `json:",string"`
			} `json:"serf_lan"`
		}
	}
	if _, err := agent.Raw().Query("/v1/agent/self", &self, nil); err != nil {
		return err
	}
	if self.Stats.LAN.Members < want {
		return fmt.Errorf("a server took %d of %d members", self.Stats.LAN.Members, want)
	}
	return nil
}

// time prints one row for doctor on h, and returns its median CPU time. Each run must print a match of want.
func (c threeServers) time(h *rig.Host, state string, runs int, want string) (time.Duration, error) {
	var wall, cpu []time.Duration
	var resident []int64
	report := filepath.Join(h.Dir, "peak")
	for range runs {
		start := time.Now()
		p, err := h.Start(rig.Command(underTime(report, c.tools.ConsulInit, "doctor")...))
		if err != nil {
			return 0, err
		}
		<-p.Done()
		wall = append(wall, time.Since(start))
		cpu = append(cpu, cpuTime(p))

		if !regexp.MustCompile(want).MatchString(p.Output()) {
			return 0, fmt.Errorf("doctor did not say %q:\n%s", want, p.Output())
		}
		peak, err := readPeak(report)
		if err != nil {
			return 0, err
		}
		resident = append(resident, peak)
	}
	printRow(state, milliseconds(median(wall)), milliseconds(slices.Max(wall)),
		milliseconds(median(cpu)), mebibytes(median(resident)))
	return median(cpu), nil
}
