//go:build linux

package main

import (
	"cmp"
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
	return fmt.Sprintf("%d/%d, %.1f / %.1f",
		len(c.times), c.runs, median(c.times).Seconds(), slices.Max(c.times).Seconds())
}

// atLeast is the median, with the limit standing in for each run that exceeded it.
func (c *cell) atLeast() time.Duration {
	missed := slices.Repeat([]time.Duration{c.limit}, c.runs-len(c.times))
	return median(slices.Concat(c.times, missed))
}

func printContest(table [][]*cell) {
	header := []string{"Scenario"}
	for _, c := range table[0] {
		header = append(header, c.contender)
	}
	printHeader(append(header, "Best other / "+ourName)...)
	for _, row := range table {
		cells := []string{row[0].row}
		for _, c := range row {
			cells = append(cells, c.String())
		}
		printRow(append(cells, lead(row))...)
	}
}

// lead is the ratio of the best other contender's median to consul-init's.
func lead(row []*cell) string {
	ours := row[slices.IndexFunc(row, func(c *cell) bool { return c.contender == ourName })]
	rivals := slices.DeleteFunc(slices.Clone(row), func(c *cell) bool { return c == ours || c.runs == 0 })
	if len(rivals) == 0 || ours.runs == 0 || len(ours.times) < ours.runs {
		return "none"
	}
	best := slices.MinFunc(rivals, func(a, b *cell) int { return cmp.Compare(a.atLeast(), b.atLeast()) })
	if 2*len(best.times) <= best.runs { // its median lies beyond the limit
		return "over " + ratio(best.atLeast(), ours.atLeast())
	}
	return ratio(best.atLeast(), ours.atLeast())
}
