//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
)

// drawChart draws a bar for each median, with a line out to the worst run.
func drawChart(table [][]*cell) []byte {
	const left, plotWidth, top, bar, gap = 190.0, 520.0, 62.0, 12.0, 14.0
	colours := []string{"#8c8c8c", "#e69f00", "#56b4e9", "#009e73", "#c2185b"}
	longest := 10.0
	for _, c := range slices.Concat(table...) {
		if len(c.times) > 0 {
			longest = max(longest, slices.Max(c.times).Seconds())
		}
	}
	x := func(seconds float64) float64 { return left + plotWidth*seconds/longest }
	rowHeight := bar*float64(len(table[0])) + gap
	bottom := top + rowHeight*float64(len(table))

	var svg bytes.Buffer
	text := func(x, y float64, attributes, content string) {
		fmt.Fprintf(&svg, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(content))
	}
	rect := func(x, y, width, height float64, colour string) {
		fmt.Fprintf(&svg, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, width, height, colour)
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="820" height="%.0f" font-family="sans-serif" font-size="12">`+"\n", bottom+24)
	rect(0, 0, 820, bottom+24, "#fff")
	text(12, 20, `font-size="14" font-weight="bold"`, "Seconds to one healthy cluster: median (bar) and worst (line)")
	for i, c := range table[0] {
		rect(left+float64(i)*112, 34, 10, 10, colours[i])
		text(left+float64(i)*112+15, 43, "", c.contender.name)
	}
	for seconds := 0.0; seconds <= longest; seconds += 10 {
		rect(x(seconds), top-4, 1, bottom-top, "#e4e4e4")
		text(x(seconds), bottom+12, `text-anchor="middle"`, fmt.Sprint(seconds))
	}
	for r, row := range table {
		text(left-10, top+rowHeight*float64(r)+(rowHeight-gap)/2+4, `text-anchor="end"`, row[0].scenario.name)
		for i, c := range row {
			y, end, label := top+rowHeight*float64(r)+bar*float64(i), left, ""
			if len(c.times) > 0 {
				middle := median(c.times).Seconds()
				end, label = x(slices.Max(c.times).Seconds()), fmt.Sprintf("%.1f ", middle)
				rect(left, y, x(middle)-left, bar-2, colours[i])
				rect(left, y+bar/2-1.5, end-left, 1, colours[i])
			}
			if len(c.times) < c.runs {
				label += fmt.Sprintf("%s failed %d of %d", c.contender.name, c.runs-len(c.times), c.runs)
			}
			text(end+4, y+bar-3, `font-size="10" fill="`+colours[i]+`"`, label)
		}
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
