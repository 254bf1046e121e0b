//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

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

func ratio[T time.Duration | int64 | float64](of, to T) string {
	return fmt.Sprintf("%.2f", float64(of)/float64(to))
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
func mebibytes(bytes int64) string        { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
