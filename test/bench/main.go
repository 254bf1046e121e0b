//go:build linux

// Command bench measures consul-init beside its alternatives. docs/benchmark.md
// gives the method and the figures.
//
//	bench NAME [flags]
package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/test/rig"
)

// benchmarks holds each benchmark by name. A benchmark's own file adds it in init.
var benchmarks = map[string]func(tools rig.Tools, args []string) error{}

func main() {
	if len(os.Args) < 2 || benchmarks[os.Args[1]] == nil {
		fmt.Fprintf(os.Stderr, "usage: bench %s [flags]\n", strings.Join(slices.Sorted(maps.Keys(benchmarks)), "|"))
		os.Exit(2)
	}
	os.Exit(rig.Isolated(func(tools rig.Tools) int {
		if err := benchmarks[os.Args[1]](tools, os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			return 1
		}
		return 0
	}))
}

// withNet runs body in a network of its own.
func withNet(body func(*rig.Net) error) error {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	network, err := rig.NewNet(dir)
	if err != nil {
		return err
	}
	defer network.Close()
	return body(network)
}

func need(programs ...string) (err error) {
	for _, program := range programs {
		_, missing := exec.LookPath(program)
		err = errors.Join(err, missing)
	}
	return err
}
