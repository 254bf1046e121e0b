//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/consul-init/consul-init/test/pki"
	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["watch-servers"] = watchServers }

// watchServers measures what a watch beside each of three idle servers with TLS adds to their CPU time.
func watchServers(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("watch-servers", flag.ExitOnError)
	window := flags.Duration("window", 2*time.Minute, "how long each state is measured")
	_ = flags.Parse(args) // it exits on an error

	dir, err := os.MkdirTemp("", "tls")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	for name, content := range ca.Issue(pki.Spec{Name: "server.dc1.consul"}).Files(ca) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	withTLS := fmt.Sprintf("-hcl=verify_incoming = true, verify_server_hostname = true, ca_file = %q, cert_file = %q, key_file = %q",
		filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"))

	return withThreeServers(tools, func(c threeServers) error {
		idle, _, err := c.measureCPU(nil, *window)
		if err != nil {
			return err
		}
		printHeader("Interval", "A server, of a core", "Against idle", "Its watch, of a core")
		printRow("No watch", percent(idle), "", "")
		for _, interval := range []string{"30s", "4s"} {
			if err := c.printWatched(interval, *window, idle); err != nil {
				return err
			}
		}
		return nil
	}, withTLS)
}

func percent(share float64) string { return fmt.Sprintf("%.3f%%", 100*share) }

func (c threeServers) printWatched(interval string, window time.Duration, idle float64) error {
	var watches []*rig.Process
	for _, h := range c.hosts {
		p, err := h.Start(rig.Command(c.tools.ConsulInit, "watch", "--interval="+interval))
		if err != nil {
			return err
		}
		defer p.Kill()
		watches = append(watches, p)
	}

	server, watch, err := c.measureCPU(watches, window)
	if err != nil {
		return err
	}
	printRow(interval, percent(server), fmt.Sprintf("%+.0f%%", 100*(server/idle-1)), percent(watch))
	return nil
}

// measureCPU returns the share of a core that a server uses on average, and the same for a watch.
func (c threeServers) measureCPU(watches []*rig.Process, window time.Duration) (server, watch float64, err error) {
	// A start, and a first look that tries everything, are no part of the running cost.
	time.Sleep(5 * time.Second)
	serversBefore, err1 := usedCPU(c.processes)
	watchesBefore, err2 := usedCPU(watches)
	time.Sleep(window)
	serversAfter, err3 := usedCPU(c.processes)
	watchesAfter, err4 := usedCPU(watches)

	available := float64(window) * float64(len(c.hosts))
	server = float64(serversAfter-serversBefore) / available
	watch = float64(watchesAfter-watchesBefore) / available
	return server, watch, errors.Join(err1, err2, err3, err4)
}

// usedCPU adds up the time of all threads of running processes. The scheduler counts it in nanoseconds.
func usedCPU(processes []*rig.Process) (time.Duration, error) {
	var total time.Duration
	for _, p := range processes {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID())) // the pattern is valid
		if len(threads) == 0 {
			return 0, fmt.Errorf("a process has ended:\n%.2000s", p.Output())
		}
		for _, thread := range threads {
			used, err := procNumber(thread, "", 0)
			if err != nil {
				return 0, err
			}
			total += time.Duration(used)
		}
	}
	return total, nil
}
