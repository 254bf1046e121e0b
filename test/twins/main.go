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
	seeds            []uint64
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
		for _, seed := range opts.seeds {
			fmt.Printf("%d: %v\n", seed, generate(seed))
		}
		return
	}
	os.Exit(rig.Isolated(func(tools rig.Tools) int {
		fmt.Printf("Scenarios: %d, on Consul %s\n", len(opts.seeds), tools.ConsulVersion())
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
	flag.IntVar(&opts.reruns, "reruns", 1, "how often a worse scenario is played again, to rule out a busy machine")
	flag.BoolVar(&opts.list, "list", false, "describe the scenarios, and play none")
	flag.StringVar(&opts.consulInit, "consul-init", "", "the binary to test (default: $CONSUL_INIT, or a build of this checkout)")
	flag.StringVar(&opts.logs, "logs", "", "a directory for the agents' logs of each scenario")
	flag.Parse()
	if *count < 1 || opts.parallel < 1 || opts.reruns < 0 {
		return opts, errors.New("-count and -parallel must be 1 or more, and -reruns 0 or more")
	}
	for _, arg := range flag.Args() {
		seed, err := strconv.ParseUint(arg, 10, 64)
		if err != nil || seed == 0 {
			return opts, fmt.Errorf("%q is no seed: give whole numbers from 1 up, after all flags", arg)
		}
		opts.seeds = append(opts.seeds, seed)
	}
	switch {
	case flag.NArg() > 0:
	case *first == 0:
		opts.seeds = defaultSeeds(*count)
	default:
		for i := range uint64(*count) {
			opts.seeds = append(opts.seeds, *first+i)
		}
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
	r := &report{options: opts, seedsOf: map[verdict][]uint64{}}
	seeds := make(chan uint64)
	var wg sync.WaitGroup
	for range opts.parallel {
		wg.Go(func() {
			for seed := range seeds {
				s := generate(seed)
				for run := 0; ; run++ {
					p, err := playBoth(s, tools)
					if again := r.add(s, run, p, err); !again {
						break
					}
				}
			}
		})
	}
	for _, seed := range opts.seeds {
		seeds <- seed
	}
	close(seeds)
	wg.Wait()
	return r
}
