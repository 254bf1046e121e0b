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
		fmt.Fprintf(os.Stderr, "usage: bench %s [flags]\n", strings.Join(slices.Sorted(maps.Keys(benchmarks)), "|"))
		os.Exit(2)
	}
	os.Exit(rig.Isolated(func(tools rig.Tools) int {
		err := uncache(tools.ConsulInit)
		if err == nil {
			err = benchmarks[os.Args[1]](tools, os.Args[2:])
		}
		if err != nil {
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

// uncache drops a program from the page cache. As the linker leaves it there, it
// is mapped in large pieces, and counts up to 4 MiB more than once installed.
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

func need(programs ...string) (err error) {
	for _, program := range programs {
		_, missing := exec.LookPath(program)
		err = errors.Join(err, missing)
	}
	return err
}
