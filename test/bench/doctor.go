//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["doctor"] = doctor }

// doctor times `doctor` beside one of three real servers.
func doctor(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("doctor", flag.ExitOnError)
	runs := flags.Int("runs", 7, "runs in each state")
	size := flags.Int("members", 5000, "members of the large cluster")
	_ = flags.Parse(args) // it exits on an error
	printHeader("Cluster", "Median", "Slowest", "CPU", "Memory")
	if err := withThreeServers(tools, func(c threeServers) error {
		if err := c.time("Healthy", *runs, "1 may fail"); err != nil {
			return err
		}
		for _, p := range c.processes[1:] {
			p.Signal(syscall.SIGSTOP)
		}
		return c.time("Every peer hangs", *runs, "could not check")
	}); err != nil {
		return err
	}
	for _, members := range []int{*size / 10, *size} {
		if err := withThreeServers(tools, func(c threeServers) error {
			if err := c.fill(members); err != nil {
				return err
			}
			// The made-up members answer no probe, so Consul soon counts a few as failed.
			return c.time(fmt.Sprint(members, " members"), *runs, fmt.Sprintf("among (%s) live members", strings.Join(countsNear(members), "|")))
		}); err != nil {
			return err
		}
	}
	return nil
}

func countsNear(members int) (counts []string) {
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

func withThreeServers(tools rig.Tools, body func(threeServers) error) error {
	return withNet(func(network *rig.Net) error {
		c := threeServers{tools: tools, network: network, key: rig.NewKey(32)}
		for i := range 3 {
			h, err := network.AddHost(fmt.Sprint("server-", i))
			if err != nil {
				return err
			}
			c.hosts = append(c.hosts, h)
		}
		network.DNS.Serve(rig.Records(serviceName, rig.Addrs(c.hosts...)...))
		for _, h := range c.hosts {
			p, err := h.Start(rig.Command(tools.Consul, "agent", "-server", "-bootstrap-expect=3", "-client=0.0.0.0", "-log-level=err",
				"-retry-join="+serviceName, "-retry-interval=1s", "-encrypt="+c.key, "-data-dir="+dataDir(h), "-hcl=disable_update_check=true",
				// The made-up members come in plain text. Replies are still encrypted.
				"-hcl=encrypt_verify_incoming=false"))
			if err != nil {
				return err
			}
			c.processes = append(c.processes, p)
		}
		if err := rig.Until(time.Minute, func() error { return rig.Healthy(network.Agents(c.hosts...)...) }); err != nil {
			return err
		}
		return body(c)
	})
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
			if err := rig.Poll(time.Minute, 20*time.Millisecond, func() error {
				for i := first; i < end; i++ {
					name := fmt.Sprintf("worker-%d.eu-central-1.compute.internal", i)
					addr := netip.AddrFrom4([4]byte{10, 80, byte(i / 250), byte(1 + i%250)})
					_, _ = conn.Write(aliveMessage(name, uuid.NewSHA1(uuid.Nil, []byte(name)).String(), addr)) // the count below tells
				}
				return hasMembers(c.network.Agent(h), end)
			}); err != nil {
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
	if _, err := agent.Raw().Query("/v1/agent/self", &self, nil); err != nil || self.Stats.LAN.Members >= want {
		return err
	}
	return fmt.Errorf("a server took %d of %d members", self.Stats.LAN.Members, want)
}

// time prints one row. Each run must print a match of want.
func (c threeServers) time(state string, runs int, want string) error {
	var wall, cpu []time.Duration
	var resident []int64
	// A child of this process would start out with its peak.
	peak := filepath.Join(c.hosts[0].Dir, "peak")
	for range runs {
		start := time.Now()
		p, err := c.hosts[0].Start(rig.Command("time", "-o", peak, "-f", "%M", c.tools.ConsulInit, "doctor"))
		if err != nil {
			return err
		}
		ended := p.State()
		wall, cpu = append(wall, time.Since(start)), append(cpu, ended.UserTime()+ended.SystemTime())
		text, _ := os.ReadFile(peak)
		words := append([]string{""}, strings.Fields(string(text))...)
		kibibytes, _ := strconv.ParseInt(words[len(words)-1], 10, 64)
		if resident = append(resident, kibibytes<<10); !regexp.MustCompile(want).MatchString(p.Output()) {
			return fmt.Errorf("doctor did not say %q:\n%s", want, p.Output())
		}
	}
	if len(wall) == 0 {
		return errors.New("-runs must be at least 1")
	}
	printRow(state, milliseconds(median(wall)), milliseconds(slices.Max(wall)), milliseconds(median(cpu)), mebibytes(median(resident)))
	return nil
}
