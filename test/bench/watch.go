//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["watch"] = watch }

// watch lets `watch` look without a pause beside a healthy client, and works out what a look costs.
func watch(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("watch", flag.ExitOnError)
	looks := flags.Int("looks", 10000, "looks to make")
	_ = flags.Parse(args) // it exits on an error
	return withThreeServers(tools, func(c threeServers) error {
		h, err := c.network.AddHost("worker-1")
		if err != nil {
			return err
		}
		agent, err := h.Start(rig.Command(tools.Consul, "agent", "-client=0.0.0.0", "-retry-join="+serviceName,
			"-encrypt="+c.key, "-data-dir="+dataDir(h), "-hcl=disable_update_check=true"))
		if err != nil {
			return err
		}
		if err := awaitCluster(c.network, append(c.hosts, h)...); err != nil {
			return err
		}
		return measureWatch(tools, h, agent, *looks)
	})
}

func measureWatch(tools rig.Tools, h *rig.Host, agent *rig.Process, looks int) error {
	idle, err := countPackets(agent, func() error {
		time.Sleep(3 * time.Second)
		return nil
	})
	if err != nil {
		return err
	}

	var p *rig.Process
	var done int
	watched, err := countPackets(agent, func() (err error) {
		p, err = h.Start(rig.Command(tools.ConsulInit, "watch", "--interval=1ms", "--listen=:9501", "--log-level=debug"))
		if err != nil {
			return err
		}
		done, err = printResident(p, looks)
		return err
	})
	if err != nil {
		return err
	}

	p.Signal(syscall.SIGTERM)
	perLook := cpuTime(p) / time.Duration(max(done, 1))
	fmt.Printf("\nCPU: %s a look, or %.4f%% of a core at one in 30 s.\n", milliseconds(perLook), 100*perLook.Seconds()/30)
	fmt.Printf("Packets that leave the host: %.1f a second with watch, and %.1f without.\n", watched.rate(), idle.rate())

	// A look beside a healthy client sends nothing. Twice the idle rate allows for the agent's own gossip.
	extra := float64(watched.sent) - 2*idle.rate()*watched.took.Seconds()
	if extra > float64(done)/2 {
		return fmt.Errorf("%d looks sent %d packets:\n%.2000s", done, watched.sent, p.Output())
	}
	return nil
}

// printResident prints the memory of a watch after a tenth, half and all of its looks. It returns how many were made.
func printResident(p *rig.Process, looks int) (int, error) {
	printHeader("Looks", "Resident")
	done := 0
	for _, mark := range []int{looks / 10, looks / 2, looks} {
		for done < mark {
			select {
			case <-p.Done():
				return done, fmt.Errorf("watch ended after %d looks:\n%.2000s", done, p.Output())
			case <-time.After(200 * time.Millisecond):
				done = strings.Count(p.Output(), "looking")
			}
		}
		kibibytes, err := procNumber(fmt.Sprintf("/proc/%d/status", p.PID()), "VmRSS:", 0)
		if err != nil {
			return done, err
		}
		printRow(strconv.Itoa(done), mebibytes(kibibytes<<10))
	}
	return done, nil
}

// packetCount is what a host sent in a stretch of time.
type packetCount struct {
	sent int64
	took time.Duration
}

func (c packetCount) rate() float64 { return float64(c.sent) / c.took.Seconds() }

// countPackets counts those that leave the host of p while during runs.
func countPackets(p *rig.Process, during func() error) (packetCount, error) {
	const sentColumn = 9
	devices := fmt.Sprintf("/proc/%d/net/dev", p.PID())
	before, beforeErr := procNumber(devices, "eth0:", sentColumn)
	started := time.Now()
	if err := during(); err != nil {
		return packetCount{}, err
	}
	after, afterErr := procNumber(devices, "eth0:", sentColumn)
	return packetCount{sent: after - before, took: time.Since(started)}, errors.Join(beforeErr, afterErr)
}

// procNumber reads one of the numbers after a label in a file under /proc.
func procNumber(path, label string, index int) (int64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), label)
	fields := strings.Fields(rest)
	if index >= len(fields) {
		return 0, fmt.Errorf("%s has no figure after %s", path, label)
	}
	return strconv.ParseInt(fields[index], 10, 64)
}
