//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"
)

func (c *cell) String() string {
	switch {
	case c.runs == 0:
		return "not run"
	case len(c.times) == 0:
		return fmt.Sprintf("0/%d", c.runs)
	}
	return fmt.Sprintf("%d/%d, %.1f / %.1f", len(c.times), c.runs, median(c.times).Seconds(), slices.Max(c.times).Seconds())
}

func (c *cell) alwaysFormed() bool { return c.runs > 0 && len(c.times) == c.runs }

func cellOf(row []*cell, contender string) *cell {
	return row[slices.IndexFunc(row, func(c *cell) bool { return c.contender.name == contender })]
}

func printChaos(table [][]*cell) {
	header := []string{"Scenario"}
	for _, c := range table[0] {
		header = append(header, c.contender.name)
	}
	printHeader(header...)
	formed, runs := 0, 0
	for _, row := range table {
		cells := []string{row[0].scenario.name}
		for _, c := range row {
			cells = append(cells, c.String())
		}
		printRow(cells...)
		ours := cellOf(row, ourName)
		formed, runs = formed+len(ours.times), runs+ours.runs
	}

	fmt.Println()
	printGoal(formed == runs, "consul-init forms the cluster in every run: %d of %d", formed, runs)
	if ours, loop := cellOf(table[0], ourName), cellOf(table[0], loopName); ours.alwaysFormed() && loop.alwaysFormed() {
		ratio := median(loop.times).Seconds() / median(ours.times).Seconds()
		printGoal(ratio >= 3, "3 times as fast as the shell loop with healthy DNS: %.1f times", ratio)
	}
	for _, row := range table {
		printGap(row)
	}
}

// printGap compares medians with the best other contender that formed in every run.
func printGap(row []*cell) {
	ours := cellOf(row, ourName)
	if !ours.alwaysFormed() {
		return
	}
	rivals := slices.DeleteFunc(slices.Clone(row), func(c *cell) bool { return c == ours || !c.alwaysFormed() })
	if len(rivals) == 0 {
		printGoal(true, "within 1.5 s of the best, %s: no other contender formed in every run", ours.scenario.name)
		return
	}
	best := slices.MinFunc(rivals, func(a, b *cell) int { return int(median(a.times) - median(b.times)) })
	gap := median(ours.times) - median(best.times)
	printGoal(gap <= 1500*time.Millisecond, "within 1.5 s of the best, %s: %+.1f s against %s", ours.scenario.name, gap.Seconds(), best.contender.name)
}
