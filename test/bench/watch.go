//go:build linux

package main

import (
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
		agent, err := h.Start(rig.Command(tools.Consul, "agent", "-client=0.0.0.0", "-retry-join="+serviceName, "-encrypt="+c.key, "-data-dir="+dataDir(h), "-hcl=disable_update_check=true"))
		if err == nil {
			err = rig.Until(time.Minute, func() error { return rig.Healthy(c.network.Agents(append(c.hosts, h)...)...) })
		}
		if err != nil {
			return err
		}
		const idle = 3 * time.Second
		before := packetsSent(agent)
		time.Sleep(idle)
		idleRate := float64(packetsSent(agent)-before) / idle.Seconds()

		before, started := packetsSent(agent), time.Now()
		p, err := h.Start(rig.Command(tools.ConsulInit, "watch", "--interval=1ms", "--listen=:9501", "--log-level=debug"))
		if err != nil {
			return err
		}
		printHeader("Looks", "Resident")
		done := 0
		for _, mark := range []int{*looks / 10, *looks / 2, *looks} {
			for ; done < mark && p.Running(); done = strings.Count(p.Output(), "looking") {
				time.Sleep(200 * time.Millisecond)
			}
			printRow(strconv.Itoa(done), mebibytes(procNumber(p, "status", "VmRSS:", 0)<<10))
		}
		sent, took := packetsSent(agent)-before, time.Since(started)
		p.Signal(syscall.SIGTERM)
		perLook := (p.State().UserTime() + p.State().SystemTime()) / time.Duration(max(done, 1))
		fmt.Printf("\nCPU: %s a look, or %.4f%% of a core at one in 30 s.\n", milliseconds(perLook), 100*perLook.Seconds()/30)
		fmt.Printf("Packets that leave the host: %.1f a second with watch, and %.1f without.\n", float64(sent)/took.Seconds(), idleRate)
		if extra := float64(sent) - 2*idleRate*took.Seconds(); done < *looks || extra > float64(done)/2 {
			return fmt.Errorf("%d looks sent %d packets:\n%.2000s", done, sent, p.Output())
		}
		return nil
	})
}

func packetsSent(p *rig.Process) int64 { return procNumber(p, "net/dev", "eth0:", 9) }

// procNumber reads one of the numbers after a label in a file of a process.
func procNumber(p *rig.Process, file, label string, index int) int64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.PID(), file))
	_, rest, _ := strings.Cut(string(text), label)
	fields := append(strings.Fields(rest), make([]string, index+1)...)
	number, _ := strconv.ParseInt(fields[index], 10, 64)
	return number
}
