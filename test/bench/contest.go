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

	mu sync.Mutex
	// times has an entry for each run that got there within the limit.
	times []time.Duration
}

func (c *cell) add(took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.times = append(c.times, took)
}

// addFlags takes c's own values as the defaults.
func (c *contest) addFlags(flags *flag.FlagSet) {
	c.only = regexp.MustCompile("")
	flags.IntVar(&c.runs, "runs", 1, "runs of each contender in each scenario")
	flags.Uint64Var(&c.seed, "seed", 1, "seed of the first run")
	flags.DurationVar(&c.timeout, "timeout", c.timeout, "time after which a run has failed")
	flags.IntVar(&c.parallel, "parallel", c.parallel, "clusters at once; each takes about a twentieth of a CPU")
	flags.DurationVar(&c.stagger, "stagger", 750*time.Millisecond,
		"least time between two starts, which keeps them from competing for CPU")
	flags.TextVar(c.only, "only", regexp.MustCompile(""), "regular expression for SCENARIO/CONTENDER")
	flags.StringVar(&c.chart, "svg", "", "file for the chart")
	flags.StringVar(&c.logs, "logs", "", "directory for each run's logs, to see where the time goes")
}

func (c *contest) run() error {
	table, jobs := c.plan()
	if len(jobs) == 0 {
		return fmt.Errorf("-only %q and -runs %d leave nothing to run", c.only, c.runs)
	}
	random := rand.New(rand.NewPCG(c.seed, 0))
	random.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
	if err := runStaggered(jobs, c.parallel, c.stagger); err != nil {
		return err
	}

	fmt.Printf("Consul %s, %d CPUs, %d runs from seed %d, limit %v. "+
		"Runs within the limit, then their median / worst seconds.\n\n",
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
	for _, s := range c.scenarios {
		rows, scenarioJobs := c.planScenario(s)
		if len(scenarioJobs) > 0 {
			table = append(table, rows...)
			jobs = append(jobs, scenarioJobs...)
		}
	}
	return table, jobs
}

func (c *contest) planScenario(s scenario) (rows [][]*cell, jobs []func() error) {
	names := s.rowNames()
	rows = make([][]*cell, len(names))
	for _, who := range c.contenders {
		runs := 0
		if c.only.MatchString(s.name + "/" + who.name) {
			runs = c.runs
		}
		var column []*cell
		for lap, name := range names {
			next := &cell{row: name, scenario: s, contender: who.name, runs: runs, limit: c.timeout}
			column = append(column, next)
			rows[lap] = append(rows[lap], next)
		}
		for run := range uint64(runs) {
			jobs = append(jobs, func() error { return c.fill(column, s, who, c.seed+run) })
		}
	}
	return rows, jobs
}

// fill plays one run, and adds each lap's time to its cell. A run that is over the limit is a result, not an error.
func (c *contest) fill(cells []*cell, s scenario, who contender, seed uint64) error {
	err := withNet(func(network *rig.Net) error {
		// Every contender gets the same faults for the same seed.
		t := &trial{
			Net:       network,
			tools:     c.tools,
			contender: who,
			random:    rand.New(rand.NewPCG(seed, 1)),
			timeout:   c.timeout,
			key:       rig.NewKey(32),
			running:   map[*rig.Host]*rig.Process{},
		}
		playErr := t.play(s)
		for lap, took := range t.laps {
			cells[lap].add(took)
		}
		if playErr != nil && who.name == ourName {
			fmt.Fprintf(os.Stderr, "%s, seed %d: %v\n%s", s.name, seed, playErr, t.logs())
		}
		if err := c.saveLogs(fmt.Sprintf("%s, %s, seed %d.log", s.name, who.name, seed), t); err != nil {
			return err
		}
		return playErr
	})
	if errors.Is(err, errOverLimit) {
		return nil
	}
	return err
}

func (c *contest) saveLogs(name string, t *trial) error {
	if c.logs == "" {
		return nil
	}
	if err := os.MkdirAll(c.logs, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.logs, name), []byte(t.logs()), 0o644)
}

func (s scenario) rowNames() []string {
	if len(s.laps) == 0 {
		return []string{s.name}
	}
	var names []string
	for _, lap := range s.laps {
		names = append(names, s.name+": "+lap)
	}
	return names
}

func runStaggered(jobs []func() error, parallel int, stagger time.Duration) error {
	slots := make(chan struct{}, max(parallel, 1))
	errs := make([]error, len(jobs))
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

// assertOutcomes judges who got there, and never how fast.
func assertOutcomes(cells []*cell) error {
	var errs []error
	for _, c := range cells {
		if !c.isAsExpected() {
			errs = append(errs, fmt.Errorf("%s: %s got there in %d of %d runs", c.row, c.contender, len(c.times), c.runs))
		}
	}
	return errors.Join(errs...)
}

func (c *cell) isAsExpected() bool {
	switch {
	case c.contender == ourName || c.scenario.harmless:
		return len(c.times) == c.runs
	case c.contender == plainName && c.scenario.breaksPlain:
		return len(c.times) == 0
	default:
		return true
	}
}
