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

	"golang.org/x/sys/unix"

	"github.com/consul-init/consul-init/test/rig"
)

// benchmarks holds each benchmark by name. A benchmark's own file adds it in init.
var benchmarks = map[string]func(tools rig.Tools, args []string) error{}

func main() {
	if len(os.Args) < 2 || benchmarks[os.Args[1]] == nil {
		names := slices.Sorted(maps.Keys(benchmarks))
		fmt.Fprintf(os.Stderr, "usage: bench %s [flags]\n", strings.Join(names, "|"))
		os.Exit(2)
	}
	os.Exit(rig.Isolated(func(tools rig.Tools) int {
		if err := runBenchmark(tools, os.Args[1], os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			return 1
		}
		return 0
	}))
}

func runBenchmark(tools rig.Tools, name string, args []string) error {
	if err := uncache(tools.ConsulInit); err != nil {
		return err
	}
	return benchmarks[name](tools, args)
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

// uncache drops a program from the page cache. A binary that the linker has just left there is mapped
// in large pieces, so its resident size comes out up to 4 MiB above that of an installed one.
func uncache(program string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

// need returns an error for each program that is not on the PATH.
func need(programs ...string) error {
	var missing []error
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, err)
		}
	}
	return errors.Join(missing...)
}
