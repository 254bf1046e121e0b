//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// contest plays every scenario with every contender, on real clusters.
type contest struct {
	tools      rig.Tools
	title      string
	scenarios  []scenario
	contenders []contender

	runs, parallel   int
	seed             uint64
	timeout, stagger time.Duration
	only             *regexp.Regexp
	chart, logs      string
}

// scenario plays a fault on three servers, whose name resolves unless it says
// otherwise. It returns once the cluster is healthy.
type scenario struct {
	name string
	play func(t *trial, servers []*rig.Host) error
	// laps names the times that play takes with trial.lap. Without any, the time
	// runs from the last start until play returns.
	laps []string
	// breaksPlain is asserted, to show that the fault is really injected.
	breaksPlain bool
	// harmless is asserted too: every contender must get through.
	harmless bool
}

// cell is one contender's runs for one lap of a scenario.
type cell struct {
	row       string
	scenario  scenario
	contender string
	runs      int
	limit     time.Duration
	// times has an entry for each run that got there within the limit.
	times []time.Duration
}

// addFlags takes c's own values as the defaults.
func (c *contest) addFlags(flags *flag.FlagSet) {
	c.only = regexp.MustCompile("")
	flags.IntVar(&c.runs, "runs", 1, "runs of each contender in each scenario")
	flags.Uint64Var(&c.seed, "seed", 1, "seed of the first run")
	flags.DurationVar(&c.timeout, "timeout", c.timeout, "time after which a run has failed")
	flags.IntVar(&c.parallel, "parallel", c.parallel, "clusters at once; each takes about a twentieth of a CPU")
	flags.DurationVar(&c.stagger, "stagger", 750*time.Millisecond, "least time between two starts, which keeps them from competing for CPU")
	flags.TextVar(c.only, "only", regexp.MustCompile(""), "regular expression for SCENARIO/CONTENDER")
	flags.StringVar(&c.chart, "svg", "", "file for the chart")
	flags.StringVar(&c.logs, "logs", "", "directory for each run's logs, to see where the time goes")
}

func (c *contest) run() error {
	table, jobs := c.plan()
	if len(jobs) == 0 {
		return fmt.Errorf("-only %q and -runs %d leave nothing to run", c.only, c.runs)
	}
	rand.New(rand.NewPCG(c.seed, 0)).Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
	if err := runStaggered(jobs, c.parallel, c.stagger); err != nil {
		return err
	}
	fmt.Printf("Consul %s, %d CPUs, %d runs from seed %d, limit %v. Runs within the limit, then their median / worst seconds.\n\n",
		c.tools.ConsulVersion(), runtime.NumCPU(), c.runs, c.seed, c.timeout)
	printContest(table)
	if c.chart != "" {
		if err := os.WriteFile(c.chart, drawChart(c.title, table), 0o644); err != nil {
			return err
		}
	}
	return assertOutcomes(slices.Concat(table...))
}

// plan returns a row for each lap, and the jobs that fill them in.
func (c *contest) plan() (table [][]*cell, jobs []func() error) {
	var mu sync.Mutex
	for _, s := range c.scenarios {
		names, jobsBefore := s.rowNames(), len(jobs)
		rows := make([][]*cell, len(names))
		for column, who := range c.contenders {
			runs := 0
			if c.only.MatchString(s.name + "/" + who.name) {
				runs = c.runs
			}
			for lap, name := range names {
				rows[lap] = append(rows[lap], &cell{row: name, scenario: s, contender: who.name, runs: runs, limit: c.timeout})
			}
			for run := range uint64(runs) {
				jobs = append(jobs, func() error {
					laps, err := c.play(s, who, c.seed+run)
					mu.Lock()
					defer mu.Unlock()
					for lap, took := range laps {
						rows[lap][column].times = append(rows[lap][column].times, took)
					}
					if errors.Is(err, errOverLimit) {
						return nil
					}
					return err
				})
			}
		}
		if len(jobs) > jobsBefore {
			table = append(table, rows...)
		}
	}
	return table, jobs
}

func (s scenario) rowNames() (names []string) {
	if len(s.laps) == 0 {
		return []string{s.name}
	}
	for _, lap := range s.laps {
		names = append(names, s.name+": "+lap)
	}
	return names
}

// play gives every contender the same faults for the same seed.
func (c *contest) play(s scenario, who contender, seed uint64) (laps []time.Duration, err error) {
	err = withNet(func(network *rig.Net) error {
		t := &trial{
			Net: network, tools: c.tools, contender: who, random: rand.New(rand.NewPCG(seed, 1)),
			timeout: c.timeout, key: rig.NewKey(32), running: map[*rig.Host]*rig.Process{},
		}
		servers, err := t.addServers()
		if err != nil {
			return err
		}
		t.DNS.Serve(listing(servers))
		err = s.play(t, servers)
		if laps = t.laps; err == nil && len(s.laps) == 0 {
			laps = []time.Duration{time.Since(t.began)}
		}
		if err != nil && who.name == ourName {
			fmt.Fprintf(os.Stderr, "%s, seed %d: %v\n%s", s.name, seed, err, t.logs())
		}
		if c.logs != "" {
			name := filepath.Join(c.logs, fmt.Sprintf("%s, %s, seed %d.log", s.name, who.name, seed))
			if err := errors.Join(os.MkdirAll(c.logs, 0o755), os.WriteFile(name, []byte(t.logs()), 0o644)); err != nil {
				return err
			}
		}
		return err
	})
	return laps, err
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
		mustSucceed := c.contender == ourName || c.scenario.harmless
		if mustSucceed && len(c.times) < c.runs || c.contender == plainName && c.scenario.breaksPlain && len(c.times) > 0 {
			err = errors.Join(err, fmt.Errorf("%s: %s got there in %d of %d runs", c.row, c.contender, len(c.times), c.runs))
		}
	}
	return err
}
