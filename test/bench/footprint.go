//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["footprint"] = footprint }

// footprint compares the time, memory and size of `run` and `probe` with those of the usual alternatives.
func footprint(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("footprint", flag.ExitOnError)
	rounds := flags.Int("runs", 31, "runs of each command")
	baseline := flags.String("baseline", "", "another consul-init binary, to measure by turns with this one")
	_ = flags.Parse(args) // it exits on an error
	if err := errors.Join(uncache("wait4x"), need("curl", "grep", "time")); err != nil {
		return err
	}
	if *baseline != "" {
		if err := uncache(*baseline); err != nil {
			return fmt.Errorf("-baseline: %w", err)
		}
	}
	return withNet(func(network *rig.Net) error { return compareFootprints(tools, network, *rounds, *baseline) })
}

// comparison is one row of the table of ratios.
type comparison struct{ of, to *subject }

func compareFootprints(tools rig.Tools, network *rig.Net, rounds int, baseline string) error {
	server, fresh, err := serverAndFreshHost(tools, network)
	if err != nil {
		return err
	}

	const url = "http://127.0.0.1:8500/v1/status/leader"
	gated, alone, probe := ourCommands(tools.ConsulInit, "", fresh)
	wait4xDNS := &subject{
		name:   "`wait4x dns A`",
		argv:   []string{"wait4x", "dns", "A", serviceName, "--quiet", "--", "true"},
		binary: "wait4x",
	}
	wait4xHTTP := &subject{
		name:   "`wait4x http`",
		argv:   []string{"wait4x", "http", url, "--quiet", "--expect-body-regex", `".+"`},
		binary: "wait4x",
	}
	curl := &subject{name: "`curl \\| grep`", argv: []string{"sh", "-c", `curl -s ` + url + ` | grep -E '".+"'`}}
	starts := []*subject{gated, alone, wait4xDNS}
	probes := []*subject{probe, wait4xHTTP, curl}
	comparisons := []comparison{{of: gated, to: wait4xDNS}, {of: probe, to: wait4xHTTP}, {of: probe, to: curl}}
	if baseline != "" {
		oldGated, oldAlone, oldProbe := ourCommands(baseline, "baseline ", fresh)
		starts = append(starts, oldGated, oldAlone)
		probes = append(probes, oldProbe)
		comparisons = append(comparisons,
			comparison{of: gated, to: oldGated},
			comparison{of: alone, to: oldAlone},
			comparison{of: probe, to: oldProbe})
	}

	if err := measure(fresh, rounds, dataDir(fresh), starts...); err != nil {
		return err
	}
	if err := measure(server, rounds, dataDir(fresh), probes...); err != nil {
		return err
	}
	printFootprints(slices.Concat(starts, probes))
	fmt.Println()
	printRatios(comparisons)
	return nil
}

func ourCommands(binary, prefix string, fresh *rig.Host) (gated, alone, probe *subject) {
	run := []string{binary, "run", "--", noConsul, "agent", "-data-dir=" + dataDir(fresh)}
	runWithPeer := append(slices.Clone(run), "-retry-join="+serviceName)
	return &subject{name: prefix + "`run`, healthy DNS", argv: runWithPeer, binary: binary},
		&subject{name: prefix + "`run`, no peers", argv: run, binary: binary},
		&subject{name: prefix + "`probe`", argv: []string{binary, "probe"}, binary: binary}
}

func printFootprints(subjects []*subject) {
	printHeader("Command", "Wall time", "CPU", "Peak resident", "Binary")
	for _, s := range subjects {
		size := "shared libraries"
		if s.binary != "" {
			size = fmt.Sprintf("%.1f MB", s.megabytes())
		}
		printRow(s.name, milliseconds(median(s.wall)), milliseconds(median(s.cpu)), mebibytes(median(s.resident)), size)
	}
}

func printRatios(comparisons []comparison) {
	printHeader("Ratio of", "To", "Wall time", "CPU", "Peak resident", "Binary")
	for _, c := range comparisons {
		size := "none"
		if c.to.binary != "" {
			size = ratio(c.of.megabytes(), c.to.megabytes())
		}
		printRow(c.of.name, c.to.name,
			ratio(median(c.of.wall), median(c.to.wall)),
			ratio(median(c.of.cpu), median(c.to.cpu)),
			ratio(median(c.of.resident), median(c.to.resident)),
			size)
	}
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
	server, err = network.AddHost("server-0")
	if err != nil {
		return nil, nil, err
	}
	fresh, err = network.AddHost("worker-1")
	if err != nil {
		return nil, nil, err
	}
	network.DNS.Serve(listing([]*rig.Host{server}))
	_, err = server.Start(rig.Command(tools.Consul, "agent", "-server", "-bootstrap",
		"-client=0.0.0.0", "-data-dir="+dataDir(server), rig.QuietAndQuick))
	if err != nil {
		return nil, nil, err
	}
	return server, fresh, awaitCluster(network, server)
}
