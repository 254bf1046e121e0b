//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["footprint"] = footprint }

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
	return withNet(func(network *rig.Net) error {
		server, fresh, err := serverAndFreshHost(tools, network)
		if err != nil {
			return err
		}
		const url = "http://127.0.0.1:8500/v1/status/leader"
		gated, alone, probe := ourCommands(tools.ConsulInit, "", fresh)
		rivalDNS := &subject{name: "`wait4x dns A`", argv: []string{"wait4x", "dns", "A", serviceName, "--quiet", "--", "true"}, binary: "wait4x"}
		rivalHTTP := &subject{name: "`wait4x http`", argv: []string{"wait4x", "http", url, "--quiet", "--expect-body-regex", `".+"`}, binary: "wait4x"}
		curl := &subject{name: "`curl \\| grep`", argv: []string{"sh", "-c", `curl -s ` + url + ` | grep -E '".+"'`}}
		starts, probes := []*subject{gated, alone, rivalDNS}, []*subject{probe, rivalHTTP, curl}
		pairs := [][2]*subject{{gated, rivalDNS}, {probe, rivalHTTP}, {probe, curl}}
		if *baseline != "" {
			oldGated, oldAlone, oldProbe := ourCommands(*baseline, "baseline ", fresh)
			starts, probes = append(starts, oldGated, oldAlone), append(probes, oldProbe)
			pairs = append(pairs, [][2]*subject{{gated, oldGated}, {alone, oldAlone}, {probe, oldProbe}}...)
		}
		if err := measure(fresh, *rounds, dataDir(fresh), starts...); err != nil {
			return err
		}
		if err := measure(server, *rounds, dataDir(fresh), probes...); err != nil {
			return err
		}
		printFootprints(slices.Concat(starts, probes))
		fmt.Println()
		printRatios(pairs)
		return nil
	})
}

// ourCommands lets `true` stand in for Consul, so that the figures end at the exec.
func ourCommands(binary, prefix string, fresh *rig.Host) (gated, alone, probe *subject) {
	run := []string{binary, "run", "--", "true", "agent", "-data-dir=" + dataDir(fresh)}
	return &subject{name: prefix + "`run`, healthy DNS", argv: append(slices.Clone(run), "-retry-join="+serviceName), binary: binary},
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

func printRatios(pairs [][2]*subject) {
	printHeader("Ratio of", "To", "Wall time", "CPU", "Peak resident", "Binary")
	for _, pair := range pairs {
		of, to, size := pair[0], pair[1], "none"
		if to.binary != "" {
			size = ratio(of.megabytes(), to.megabytes())
		}
		printRow(of.name, to.name, ratio(median(of.wall), median(to.wall)), ratio(median(of.cpu), median(to.cpu)),
			ratio(median(of.resident), median(to.resident)), size)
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
