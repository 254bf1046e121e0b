//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// watchFollowUp gives two new servers a name that lists only the asker. One
// starts, and leaves its follow-up behind. The other is told to keep waiting.
func watchFollowUp(tools rig.Tools, network *rig.Net, window time.Duration) error {
	started, err := network.AddHost("server-0")
	if err != nil {
		return err
	}
	waiting, err := network.AddHost("server-1")
	if err != nil {
		return err
	}
	queries := map[netip.Addr]*atomic.Int64{started.Addr: {}, waiting.Addr: {}}
	network.DNS.Serve(func(q rig.Query) rig.Reply {
		queries[q.From].Add(1)
		return rig.OnlySelf(serviceName)(q)
	})
	start := func(h *rig.Host, flags ...string) (*rig.Process, error) {
		agent := []string{tools.Consul, "agent", "-data-dir=" + dataDir(h), "-retry-join=" + serviceName, rig.QuietAndQuick}
		agent = append(agent, asServer...)
		return h.Start(rig.Command(consulInit(tools, flags).wrap(agent)...))
	}
	agent, err := start(started)
	if err != nil {
		return err
	}
	if _, err := start(waiting, "--min-peers=2"); err != nil {
		return err
	}

	// Consul asks no more once it has joined itself, so the queries that follow are the follow-up's.
	err = rig.Until(2*time.Minute, func() error {
		if !agent.Logged("Join cluster completed") && !agent.Logged("Join LAN completed") {
			return fmt.Errorf("the server has not joined itself:\n%s", agent.Output())
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, count := range queries {
		count.Store(0)
	}
	time.Sleep(window)

	printHeader("Process", "Peak resident", "Queries a second")
	for _, row := range []struct {
		name string
		host *rig.Host
	}{
		{name: "The follow-up", host: started},
		{name: "A waiting gate", host: waiting},
	} {
		resident, err := peakResident(row.host, tools.ConsulInit)
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", row.name, err, row.host.Logs())
		}
		rate := float64(queries[row.host.Addr].Load()) / window.Seconds()
		printRow(row.name, mebibytes(resident), fmt.Sprintf("%.1f", rate))
	}
	return nil
}

// peakResident finds the process on h that runs binary. The follow-up is no child of ours.
func peakResident(h *rig.Host, binary string) (int64, error) {
	program, err := os.Stat(binary)
	if err != nil {
		return 0, err
	}
	var network os.FileInfo
	err = h.Do(func() (err error) {
		network, err = os.Stat("/proc/thread-self/ns/net")
		return err
	})
	if err != nil {
		return 0, err
	}

	is := func(path string, want os.FileInfo) bool {
		info, err := os.Stat(path)
		return err == nil && os.SameFile(info, want)
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if is(process+"/ns/net", network) && is(process+"/exe", program) {
			kibibytes, err := procNumber(process+"/status", "VmHWM:", 0)
			return kibibytes << 10, err
		}
	}
	return 0, errors.New("it is not running")
}
