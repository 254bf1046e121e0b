//go:build linux

package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func footprint(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("footprint", flag.ExitOnError)
	rounds := flags.Int("runs", 31, "runs of each command")
	_ = flags.Parse(args) // it exits on an error
	if err := need("wait4x", "curl", "grep", "time"); err != nil {
		return err
	}
	return withNet(func(network *rig.Net) error {
		server, fresh, err := serverAndFreshHost(tools, network)
		if err != nil {
			return err
		}
		const url = "http://127.0.0.1:8500/v1/status/leader"
		// `true` stands in for Consul, so that the figures end at the exec.
		run := []string{tools.ConsulInit, "run", "--", "true", "agent", "-data-dir=" + dataDir(fresh)}
		gated := &subject{name: "`run`, healthy DNS", argv: append(slices.Clone(run), "-retry-join="+serviceName), binary: tools.ConsulInit}
		alone := &subject{name: "`run`, no peers", argv: run, binary: tools.ConsulInit}
		rivalDNS := &subject{name: "`wait4x dns A`", argv: []string{"wait4x", "dns", "A", serviceName, "--quiet", "--", "true"}, binary: "wait4x"}
		probe := &subject{name: "`probe`", argv: []string{tools.ConsulInit, "probe"}, binary: tools.ConsulInit}
		rivalHTTP := &subject{name: "`wait4x http`", argv: []string{"wait4x", "http", url, "--quiet", "--expect-body-regex", `".+"`}, binary: "wait4x"}
		curl := &subject{name: "`curl \\| grep`", argv: []string{"sh", "-c", `curl -s ` + url + ` | grep -E '".+"'`}}
		if err := measure(fresh, *rounds, dataDir(fresh), gated, alone, rivalDNS); err != nil {
			return err
		}
		if err := measure(server, *rounds, dataDir(fresh), probe, rivalHTTP, curl); err != nil {
			return err
		}

		printHeader("Command", "Wall time", "CPU", "Peak resident", "Binary")
		for _, s := range []*subject{gated, alone, rivalDNS, probe, rivalHTTP, curl} {
			size := "shared libraries"
			if s.binary != "" {
				size = fmt.Sprintf("%.1f MB", s.megabytes())
			}
			printRow(s.name, milliseconds(median(s.wall)), milliseconds(median(s.cpu)), mebibytes(median(s.resident)), size)
		}
		fmt.Println()
		printGoal(median(gated.wall) < 1200*time.Millisecond, "under 1.2 s to exec with healthy DNS: %.2f s", median(gated.wall).Seconds())
		printGoal(median(alone.wall) < 20*time.Millisecond, "under 20 ms to exec with no peers: %s", milliseconds(median(alone.wall)))
		printGoal(median(gated.resident) < 15<<20, "under 15 MiB resident: %s", mebibytes(median(gated.resident)))
		printGoal(gated.megabytes() < 14, "the binary under 14 MB: %.1f MB", gated.megabytes())
		underHalf("binary size against wait4x", gated.megabytes(), rivalDNS.megabytes())
		for _, pair := range [][2]*subject{{gated, rivalDNS}, {probe, rivalHTTP}} {
			underHalf("CPU of "+pair[0].name+" against wait4x", median(pair[0].cpu), median(pair[1].cpu))
			underHalf("memory of "+pair[0].name+" against wait4x", median(pair[0].resident), median(pair[1].resident))
		}
		underHalf("CPU of `probe` against curl and grep", median(probe.cpu), median(curl.cpu))
		return nil
	})
}

func underHalf[T time.Duration | int64 | float64](what string, ours, theirs T) {
	ratio := float64(ours) / float64(theirs)
	printGoal(ratio < 0.5, "under half the %s: %.2f", what, ratio)
}

func (s *subject) megabytes() float64 {
	path, _ := exec.LookPath(s.binary)
	info, err := os.Stat(path)
	if err != nil {
		panic(err) // it has just been run
	}
	return float64(info.Size()) / 1e6
}

// serverAndFreshHost starts a cluster of one, so that there is a live peer to ask.
func serverAndFreshHost(tools rig.Tools, network *rig.Net) (server, fresh *rig.Host, err error) {
	if server, err = network.AddHost("server-0"); err != nil {
		return nil, nil, err
	}
	if fresh, err = network.AddHost("worker-1"); err != nil {
		return nil, nil, err
	}
	network.DNS.Serve(listing([]*rig.Host{server}))
	if _, err = server.Start(rig.Command(tools.Consul, "agent", "-server", "-bootstrap", "-client=0.0.0.0", "-data-dir="+dataDir(server), rig.QuietAndQuick)); err != nil {
		return nil, nil, err
	}
	return server, fresh, rig.Until(time.Minute, func() error { return rig.Healthy(network.Agent(server)) })
}
