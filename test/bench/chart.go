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
	chartWidth = 860.0
	plotLeft   = 210.0
	plotWidth  = 520.0
	plotTop    = 62.0
	barHeight  = 12.0
	rowGap     = 14.0
)

type canvas struct{ bytes.Buffer }

func (svg *canvas) text(x, y float64, attributes, content string) {
	fmt.Fprintf(svg, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(content))
}

func (svg *canvas) rect(x, y, width, height float64, colour string, opacity float64) {
	fmt.Fprintf(svg, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s" fill-opacity="%v"/>`+"\n",
		x, y, width, height, colour, opacity)
}

// drawChart draws a bar for each median, with a line out to the worst run.
func drawChart(title string, table [][]*cell) []byte {
	const opening = `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f"` +
		` font-family="sans-serif" font-size="12">` + "\n"
	rowHeight := barHeight*float64(len(table[0])) + rowGap
	bottom := plotTop + rowHeight*float64(len(table))

	var svg canvas
	fmt.Fprintf(&svg, opening, chartWidth, bottom+24)
	svg.rect(0, 0, chartWidth, bottom+24, "#fff", 1)
	svg.text(12, 20, `font-size="14" font-weight="bold"`, title+": median (bar) and worst (line)")
	svg.legend(table[0])
	svg.grid(table[0][0].limit.Seconds(), bottom)
	for i, row := range table {
		svg.row(plotTop+rowHeight*float64(i), row)
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

func (svg *canvas) legend(row []*cell) {
	x := plotLeft
	for column, c := range row {
		svg.rect(x, 34, 10, 10, colourOf(column, c), 1)
		svg.text(x+15, 43, "", c.contender)
		x += 40 + 7*float64(len(c.contender))
	}
}

// grid draws a line for every 10 s.
func (svg *canvas) grid(limit, bottom float64) {
	for seconds := 0.0; seconds <= limit; seconds += 10 {
		x := plotLeft + plotWidth*seconds/limit
		svg.rect(x, plotTop-4, 1, bottom-plotTop, "#e4e4e4", 1)
		svg.text(x, bottom+12, `text-anchor="middle"`, fmt.Sprint(seconds))
	}
}

func (svg *canvas) row(top float64, row []*cell) {
	scenario, lap, hasLap := strings.Cut(row[0].row, ": ")
	middle := top + barHeight*float64(len(row))/2 + 4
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

// bar is pale where the median lies beyond the limit.
func (svg *canvas) bar(y float64, c *cell, colour string) {
	worst := c.limit
	opacity := 1.0
	label := fmt.Sprintf("%.1f", c.atLeast().Seconds())
	missed := c.runs - len(c.times)
	switch {
	case missed == 0:
		worst = slices.Max(c.times)
	case 2*missed >= c.runs:
		opacity = 0.35
		label = fmt.Sprintf("over %.0f in %d of %d", c.limit.Seconds(), missed, c.runs)
	}

	scale := plotWidth / c.limit.Seconds()
	svg.rect(plotLeft, y, scale*c.atLeast().Seconds(), barHeight-2, colour, opacity)
	svg.rect(plotLeft, y+barHeight/2-1.5, scale*worst.Seconds(), 1, colour, opacity)
	svg.text(plotLeft+scale*worst.Seconds()+4, y+barHeight-3, `font-size="10" fill="`+colour+`"`, label)
}

const ourColour = "#c2185b"

var otherColours = []string{"#777777", "#d18f00", "#2f97d1", "#009e73"}

func colourOf(column int, c *cell) string {
	if c.contender == ourName {
		return ourColour
	}
	return otherColours[column]
}
