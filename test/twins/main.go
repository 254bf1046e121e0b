//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/consul-init/consul-init/test/rig"
)

type options struct {
	scenarios        []scenario
	parallel         int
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
		r := playAll(opts, tools)
		r.printSummary()
		if !promiseHeld(r.namesOf) {
			return 1
		}
		return 0
	}))
}

func parseFlags() (options, error) {
	var opts options
	count := flag.Int("count", 12, "how many scenarios to play")
	first := flag.Uint64("seed", 0,
		"the first seed, from which the others count up (default: a dozen chosen scenarios, then the other seeds from 1)")
	flag.IntVar(&opts.parallel, "parallel", 6, "how many plays to run at once")
	flag.BoolVar(&opts.list, "list", false, "describe the scenarios, and play none")
	flag.StringVar(&opts.consulInit, "consul-init", "",
		"the binary to test (default: $CONSUL_INIT, or a build of this checkout)")
	flag.StringVar(&opts.logs, "logs", "",
		"a directory for the agents' logs of each first play, and of each replay with harm or lateness")
	flag.Parse()
	if *count < 1 || opts.parallel < 1 {
		return options{}, errors.New("-count and -parallel must be 1 or more")
	}

	for _, name := range scenarioNames(flag.Args(), *first, *count) {
		s, err := find(name)
		if err != nil {
			return options{}, err
		}
		opts.scenarios = append(opts.scenarios, s)
	}
	if opts.logs != "" {
		if err := os.MkdirAll(opts.logs, 0o755); err != nil {
			return options{}, err
		}
	}
	if opts.consulInit != "" {
		if err := useBinary(opts.consulInit); err != nil {
			return options{}, fmt.Errorf("-consul-init: %w", err)
		}
	}
	return opts, nil
}

func scenarioNames(args []string, firstSeed uint64, count int) []string {
	if len(args) > 0 {
		return args
	}
	if firstSeed == 0 {
		return defaultNames(count)
	}
	var names []string
	for i := range uint64(count) {
		names = append(names, strconv.FormatUint(firstSeed+i, 10))
	}
	return names
}

// useBinary makes the rig test the consul-init at path.
func useBinary(path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err != nil {
		return err
	}
	return os.Setenv("CONSUL_INIT", path)
}
