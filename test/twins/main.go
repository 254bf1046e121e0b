//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/consul-init/consul-init/test/rig"
)

type options struct {
	scenarios        []scenario
	parallel, reruns int
	list             bool
	consulInit, logs string
}

func main() {
	opts, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "twins:", err)
		os.Exit(2)
	}
	if opts.list {
		for _, s := range opts.scenarios {
			fmt.Printf("%s: %v\n", s.name, s)
		}
		return
	}
	os.Exit(rig.Isolated(func(tools rig.Tools) int {
		fmt.Printf("Scenarios: %d, on Consul %s\n", len(opts.scenarios), tools.ConsulVersion())
		if !playAll(opts, tools).summarize() {
			return 1
		}
		return 0
	}))
}

func parseFlags() (opts options, err error) {
	count := flag.Int("count", 12, "how many scenarios to play")
	first := flag.Uint64("seed", 0, "the first seed, from which the others count up (default: CI's dozen, then the others from 1)")
	flag.IntVar(&opts.parallel, "parallel", 6, "how many scenarios to play at once")
	flag.IntVar(&opts.reruns, "reruns", 4, "how often a lost scenario is played again, to see whether plain Consul loses it too")
	flag.BoolVar(&opts.list, "list", false, "describe the scenarios, and play none")
	flag.StringVar(&opts.consulInit, "consul-init", "", "the binary to test (default: $CONSUL_INIT, or a build of this checkout)")
	flag.StringVar(&opts.logs, "logs", "", "a directory for the agents' logs of each scenario")
	flag.Parse()
	if *count < 1 || opts.parallel < 1 || opts.reruns < 0 {
		return opts, errors.New("-count and -parallel must be 1 or more, and -reruns 0 or more")
	}
	names := flag.Args()
	switch {
	case len(names) > 0:
	case *first == 0:
		names = defaultNames(*count)
	default:
		for i := range uint64(*count) {
			names = append(names, strconv.FormatUint(*first+i, 10))
		}
	}
	for _, name := range names {
		s, err := find(name)
		if err != nil {
			return opts, err
		}
		opts.scenarios = append(opts.scenarios, s)
	}
	if opts.logs != "" {
		err = os.MkdirAll(opts.logs, 0o755)
	}
	if opts.consulInit != "" {
		path, absErr := filepath.Abs(opts.consulInit)
		if _, statErr := os.Stat(path); statErr != nil {
			return opts, fmt.Errorf("-consul-init: %w", statErr)
		}
		err = errors.Join(err, absErr, os.Setenv("CONSUL_INIT", path))
	}
	return opts, err
}

func playAll(opts options, tools rig.Tools) *report {
	r := &report{options: opts, namesOf: map[verdict][]string{}}
	scenarios := make(chan scenario)
	var wg sync.WaitGroup
	for range opts.parallel {
		wg.Go(func() {
			for s := range scenarios {
				playOut(s, tools, r)
			}
		})
	}
	for _, s := range opts.scenarios {
		scenarios <- s
	}
	close(scenarios)
	wg.Wait()
	return r
}

// playOut plays s once, and for a rate if consul-init has lost. Every run counts.
func playOut(s scenario, tools rig.Tools, r *report) {
	var runs []run
	for len(runs) == 0 || len(runs) <= r.reruns && runs[0].lost() {
		played, err := playBoth(s, tools)
		if err = errors.Join(err, r.addRun(s, len(runs), played)); err != nil {
			r.conclude(s, runs, unplayed, err.Error())
			return
		}
		runs, s.steps = append(runs, played), s.steps[:max(len(played.steps), 1)]
	}
	result, why := judge(runs)
	r.conclude(s, runs, result, why)
}
