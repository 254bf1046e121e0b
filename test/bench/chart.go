//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	chartWidth, plotLeft, plotWidth, plotTop = 860.0, 210.0, 520.0, 62.0
	barHeight, rowGap                        = 12.0, 14.0
)

type canvas struct{ bytes.Buffer }

func (svg *canvas) text(x, y float64, attributes, content string) {
	fmt.Fprintf(svg, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(content))
}

func (svg *canvas) rect(x, y, width, height float64, colour string, opacity float64) {
	fmt.Fprintf(svg, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s" fill-opacity="%v"/>`+"\n", x, y, width, height, colour, opacity)
}

// drawChart draws a bar for each median, with a line out to the worst run.
func drawChart(title string, table [][]*cell) []byte {
	limit := table[0][0].limit.Seconds()
	rowHeight := barHeight*float64(len(table[0])) + rowGap
	bottom := plotTop + rowHeight*float64(len(table))

	var svg canvas
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" font-family="sans-serif" font-size="12">`+"\n", chartWidth, bottom+24)
	svg.rect(0, 0, chartWidth, bottom+24, "#fff", 1)
	svg.text(12, 20, `font-size="14" font-weight="bold"`, title+": median (bar) and worst (line)")
	x := plotLeft
	for column, c := range table[0] {
		svg.rect(x, 34, 10, 10, colourOf(column, c), 1)
		svg.text(x+15, 43, "", c.contender)
		x += 40 + 7*float64(len(c.contender))
	}
	for seconds := 0.0; seconds <= limit; seconds += 10 {
		svg.rect(plotLeft+plotWidth*seconds/limit, plotTop-4, 1, bottom-plotTop, "#e4e4e4", 1)
		svg.text(plotLeft+plotWidth*seconds/limit, bottom+12, `text-anchor="middle"`, fmt.Sprint(seconds))
	}
	for r, row := range table {
		top := plotTop + rowHeight*float64(r)
		scenario, lap, hasLap := strings.Cut(row[0].row, ": ")
		middle := top + (rowHeight-rowGap)/2 + 4
		if hasLap {
			middle -= 7
			svg.text(plotLeft-10, middle+14, `text-anchor="end" fill="#666"`, lap)
		}
		svg.text(plotLeft-10, middle, `text-anchor="end"`, scenario)
		for column, c := range row {
			if c.runs > 0 {
				svg.bar(top+barHeight*float64(column), c, colourOf(column, c))
			}
		}
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

// bar is pale where the median lies beyond the limit.
func (svg *canvas) bar(y float64, c *cell, colour string) {
	worst, opacity, label := c.limit, 1.0, fmt.Sprintf("%.1f", c.atLeast().Seconds())
	switch missed := c.runs - len(c.times); {
	case missed == 0:
		worst = slices.Max(c.times)
	case 2*missed >= c.runs:
		opacity, label = 0.35, fmt.Sprintf("over %.0f in %d of %d", c.limit.Seconds(), missed, c.runs)
	}
	scale := plotWidth / c.limit.Seconds()
	svg.rect(plotLeft, y, scale*c.atLeast().Seconds(), barHeight-2, colour, opacity)
	svg.rect(plotLeft, y+barHeight/2-1.5, scale*worst.Seconds(), 1, colour, opacity)
	svg.text(plotLeft+scale*worst.Seconds()+4, y+barHeight-3, `font-size="10" fill="`+colour+`"`, label)
}

func colourOf(column int, c *cell) string {
	if c.contender == ourName {
		return "#c2185b"
	}
	return []string{"#777777", "#d18f00", "#2f97d1", "#009e73"}[column]
}
