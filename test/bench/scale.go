//go:build linux

package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["scale"] = scale }

// scale starts many gates at once against one real CoreDNS, and counts its queries.
func scale(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("scale", flag.ExitOnError)
	gates := flags.Int("gates", 200, "gates that start at once")
	_ = flags.Parse(args) // it exits on an error
	if err := need("coredns"); err != nil {
		return err
	}
	return withNet(func(network *rig.Net) error {
		h, err := network.AddHost("worker")
		if err != nil {
			return err
		}
		log, err := startCoreDNS(h)
		if err != nil {
			return err
		}
		// Both names need the search list, as the Helm chart's does.
		healthy, err := startGates(tools, h, log, *gates, "consul-server.infra.svc", "peers are steady")
		if err != nil {
			return err
		}
		outage, err := startGates(tools, h, log, *gates, "missing.infra.svc", "starting all the same")
		if err != nil {
			return err
		}
		printRates(*gates, healthy, outage)
		return assertQueries(tools, h, *gates, len(healthy))
	})
}

// printRates takes the time of each query, with healthy DNS and in an outage.
func printRates(gates int, healthy, outage []time.Duration) {
	// Between these times every pause has widened, and no gate has timed out.
	const from, to = 8 * time.Second, 18 * time.Second
	settled := slices.DeleteFunc(slices.Clone(outage), func(at time.Duration) bool { return at < from || at >= to })
	settledRate := float64(len(settled)) / (to - from).Seconds()

	row := func(name string, queries []time.Duration, rate string) {
		perAgent := float64(len(queries)) / float64(gates)
		printRow(name, fmt.Sprintf("%.1f", perAgent), fmt.Sprint(peak(queries, time.Second)), rate)
	}
	printHeader("DNS", "Queries per agent", "Peak in one second", "Settled rate")
	row("healthy", healthy, "none: the gates are open")
	row("20 s outage", outage, fmt.Sprintf("%.0f a second", settledRate))

	fmt.Println()
	fmt.Printf("- In an outage the rate settles at %.2f of its peak.\n", settledRate/float64(peak(outage, time.Second)))
	bunching := float64(peak(settled, 100*time.Millisecond)) / (settledRate / 10)
	fmt.Printf("- The busiest 100 ms then has %.1f times the mean; gates in lockstep would give 7.5.\n", bunching)
}

// assertQueries wants about the expected number of queries with healthy DNS, and a large answer to be read whole.
func assertQueries(tools rig.Tools, h *rig.Host, gates, queries int) error {
	check, err := h.Start(rig.Command(tools.ConsulInit, "check",
		"--", "-data-dir="+dataDir(h), "-bind="+h.Addr.String(), "-retry-join=large"))
	if err != nil {
		return err
	}
	whole := check.State().Success() && check.Logged(fmt.Sprintf("large: %d other agents", largeRecords))

	// A first round costs 8 queries and a wildcard probe, and each of the 9 others 2.
	// A busy machine loses some, and walking the search list in every round would cost 80.
	due := gates * (8 + 1 + 9*2)
	if !whole || queries < due/2 || queries > 2*due {
		return fmt.Errorf("%d queries where %d were due, or an incomplete answer:\n%s", queries, due, check.Output())
	}
	return nil
}

// startGates returns the time of each query. Every gate must log want.
func startGates(tools rig.Tools, h *rig.Host, log *queryLog, gates int, name, want string) ([]time.Duration, error) {
	var all []*rig.Process
	for i := range gates {
		// Each stops itself, so that one round of signals starts them all together.
		p, err := h.Start(rig.Command("sh", "-c", `kill -STOP $$; exec "$@"`, "sh",
			tools.ConsulInit, "prepare", "--skip=address", "--min-peers=1", "--timeout=20s",
			"--", "-bind="+h.Addr.String(), "-retry-join="+name, fmt.Sprint("-node=worker-", i),
			"-data-dir="+filepath.Join(h.Dir, name, fmt.Sprint(i))))
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	err := rig.Until(time.Minute, func() error {
		if slices.ContainsFunc(all, func(p *rig.Process) bool { return !isStopped(p) }) {
			return errors.New("the gates do not get ready")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	log.reset()
	for _, p := range all {
		p.Signal(syscall.SIGCONT)
	}
	for _, p := range all {
		if !p.State().Success() || !p.Logged(want) {
			return nil, fmt.Errorf("a gate did not log %q:\n%s", want, p.Output())
		}
	}
	return log.reset(), nil
}

func isStopped(p *rig.Process) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	return bytes.Contains(status, []byte("(stopped)"))
}

// peak returns the most of the sorted times that fit in one window.
func peak(times []time.Duration, window time.Duration) int {
	most := 0
	for i, at := range times {
		end, _ := slices.BinarySearch(times, at+window)
		most = max(most, end-i)
	}
	return most
}
