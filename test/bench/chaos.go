//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func init() { benchmarks["chaos"] = chaos }

// cell is one contender's runs in one scenario.
type cell struct {
	scenario  scenario
	contender contender
	runs      int
	// times has an entry for each run that formed a cluster.
	times []time.Duration
}

func chaos(tools rig.Tools, args []string) error {
	flags := flag.NewFlagSet("chaos", flag.ExitOnError)
	runs := flags.Int("runs", 9, "runs of each contender in each scenario")
	seed := flags.Uint64("seed", 1, "seed of the first run")
	timeout := flags.Duration("timeout", 100*time.Second, "time after which a run has failed")
	parallel := flags.Int("parallel", 20, "clusters at once")
	stagger := flags.Duration("stagger", time.Second, "least time between two starts, which keeps them from competing for CPU")
	only := flags.String("only", "", "regular expression for SCENARIO/CONTENDER")
	ourFlags := flags.String("flags", "", "flags for consul-init, to try other settings")
	chart := flags.String("svg", "", "file for the chart")
	_ = flags.Parse(args) // it exits on an error
	selected, err := regexp.Compile(*only)
	if err := errors.Join(err, need("wait4x", "getent")); err != nil {
		return err
	}

	var table [][]*cell
	var jobs []func() error
	var mu sync.Mutex
	for _, s := range scenarios() {
		var row []*cell
		for _, c := range contenders(tools, strings.Fields(*ourFlags)) {
			result := &cell{scenario: s, contender: c}
			row = append(row, result)
			if selected.MatchString(s.name + "/" + c.name) {
				result.runs = *runs
			}
			for run := range uint64(result.runs) {
				jobs = append(jobs, func() error {
					took, err := play(tools, result, *seed+run, *timeout)
					mu.Lock()
					defer mu.Unlock()
					if err == nil {
						result.times = append(result.times, took)
					} else if !errors.Is(err, errNotFormed) {
						return err
					}
					return nil
				})
			}
		}
		table = append(table, row)
	}
	rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
	if err := runStaggered(jobs, *parallel, *stagger); err != nil {
		return err
	}

	fmt.Printf("Consul %s, %d CPUs, %d runs from seed %d, limit %v. Runs that formed, then median / worst seconds.\n\n",
		tools.ConsulVersion(), runtime.NumCPU(), *runs, *seed, *timeout)
	printChaos(table)
	if *chart != "" {
		if err := os.WriteFile(*chart, drawChart(table), 0o644); err != nil {
			return err
		}
	}
	return assertOutcomes(slices.Concat(table...))
}

// play gives every contender the same faults for the same seed.
func play(tools rig.Tools, c *cell, seed uint64, timeout time.Duration) (took time.Duration, err error) {
	err = withNet(func(network *rig.Net) error {
		t := &trial{
			Net: network, tools: tools, contender: c.contender, random: rand.New(rand.NewPCG(seed, 1)),
			timeout: timeout, key: rig.NewKey(32), running: map[*rig.Host]*rig.Process{},
		}
		servers, err := t.addServers()
		if err != nil {
			return err
		}
		t.DNS.Serve(listing(servers))
		err = c.scenario.play(t, servers)
		took = time.Since(t.began)
		if err != nil && c.contender.name == ourName {
			fmt.Fprintf(os.Stderr, "%s, seed %d: %v\n", c.scenario.name, seed, err)
			for _, h := range t.Hosts {
				fmt.Fprint(os.Stderr, h.Logs())
			}
		}
		return err
	})
	return took, err
}

func runStaggered(jobs []func() error, parallel int, stagger time.Duration) error {
	slots, errs := make(chan struct{}, max(parallel, 1)), make([]error, len(jobs))
	var wg sync.WaitGroup
	for i, job := range jobs {
		slots <- struct{}{}
		if i%25 == 0 {
			fmt.Fprintf(os.Stderr, "starting cluster %d of %d\n", i+1, len(jobs))
		}
		wg.Go(func() {
			errs[i] = job()
			<-slots
		})
		time.Sleep(stagger)
	}
	wg.Wait()
	return errors.Join(errs...)
}

// assertOutcomes judges no time.
func assertOutcomes(cells []*cell) (err error) {
	for _, c := range cells {
		mustForm := c.contender.name == ourName || c.scenario.name == "healthy"
		if mustForm && len(c.times) < c.runs || c.contender.name == plainName && c.scenario.breaksPlain && len(c.times) > 0 {
			err = errors.Join(err, fmt.Errorf("%s: %s formed %d of %d clusters", c.scenario.name, c.contender.name, len(c.times), c.runs))
		}
	}
	return err
}
