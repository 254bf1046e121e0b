//go:build linux

package main

import (
	"fmt"
	"slices"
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
	printHeader(append(header, "Best other / "+ourName)...)
	for _, row := range table {
		cells := []string{row[0].scenario.name}
		for _, c := range row {
			cells = append(cells, c.String())
		}
		printRow(append(cells, lead(row))...)
	}
}

// lead compares medians with the best other contender that succeeded in every run.
func lead(row []*cell) string {
	ours := cellOf(row, ourName)
	rivals := slices.DeleteFunc(slices.Clone(row), func(c *cell) bool { return c == ours || !c.alwaysFormed() })
	if !ours.alwaysFormed() || len(rivals) == 0 {
		return "none"
	}
	best := slices.MinFunc(rivals, func(a, b *cell) int { return int(median(a.times) - median(b.times)) })
	return ratio(median(best.times), median(ours.times))
}
