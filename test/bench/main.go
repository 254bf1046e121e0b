//go:build linux

// Command bench measures consul-init beside its alternatives. docs/benchmark.md
// gives the method and the figures.
//
//	bench chaos|footprint|scale|limits [flags]
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func main() {
	benchmarks := map[string]func(rig.Tools, []string) error{"chaos": chaos, "footprint": footprint, "scale": scale, "limits": limits}
	if len(os.Args) < 2 || benchmarks[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: bench chaos|footprint|scale|limits [flags]")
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

// median sorts values.
func median[T time.Duration | int64](values []T) T {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHeader(cells ...string) {
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func printGoal(met bool, format string, args ...any) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	fmt.Printf("- %s: %s\n", verdict, fmt.Sprintf(format, args...))
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
func mebibytes(bytes int64) string        { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
