package main

import (
	"fmt"
	"strings"
)

// The chart's layout, in pixels.
const (
	labelWidth = 70
	panelWidth = 290
	barWidth   = 200 // of the longer bar in a pair
	barHeight  = 14
	rowHeight  = 44
	topMargin  = 64
)

const connectColor, flinkColor, targetColor = "#0969da", "#afb8c1", "#cf222e"

// A pair is one job's bars in one panel. Each pair has its own scale.
type pair struct {
	connect, flink, target   float64
	connectLabel, flinkLabel string
}

var panels = []struct {
	title string
	pair  func(result) pair
}{
	{"Rows per second", func(r result) pair {
		speed := r.speedRatio()
		return pair{speed.measured, 1, speed.target, fmt.Sprintf("%.1fx", speed.measured), r.flink.rate(r.rows)}
	}},
	{"Rows per client CPU second", func(r result) pair {
		efficiency := r.efficiencyRatio()
		return pair{efficiency.measured, 1, efficiency.target, fmt.Sprintf("%.1fx", efficiency.measured), ""}
	}},
	{"Peak memory (less is better)", func(r result) pair {
		ours, theirs := r.connect.PeakRSS, r.flink.PeakRSS
		return pair{float64(ours), float64(theirs), memoryTarget, fmt.Sprint(ours>>20, " MB"), fmt.Sprint(theirs>>20, " MB")}
	}},
}

// chart draws the results as an SVG image.
func chart(results []result) string {
	var svg strings.Builder
	width, height := labelWidth+len(panels)*panelWidth, topMargin+len(results)*rowHeight
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#1f2328">`+"\n", width, height)
	svg.WriteString("<title>connect beside Flink's HBase connector</title>\n")
	rect(&svg, 0, 0, width, height, "#ffffff")
	for i, key := range [][2]string{{"connect", connectColor}, {"Flink", flinkColor}, {"target", targetColor}} {
		bar(&svg, labelWidth+i*90, 10, barHeight, key[1], key[0], barHeight)
	}
	for column, panel := range panels {
		label(&svg, labelWidth+column*panelWidth, topMargin-24, panel.title)
	}
	for row, r := range results {
		y := topMargin + row*rowHeight
		label(&svg, 10, y+barHeight/2, r.name)
		for column, panel := range panels {
			panel.pair(r).draw(&svg, labelWidth+column*panelWidth, y)
		}
	}
	svg.WriteString("</svg>\n")
	return svg.String()
}

func (p pair) draw(svg *strings.Builder, x, y int) {
	pixels := func(value float64) int { return int(value / max(p.connect, p.flink, p.target) * barWidth) }
	bar(svg, x, y, pixels(p.connect), connectColor, p.connectLabel, pixels(max(p.connect, p.target)))
	bar(svg, x, y+barHeight+2, pixels(p.flink), flinkColor, p.flinkLabel, pixels(p.flink))
	rect(svg, x+pixels(p.target)-1, y-2, 2, barHeight+4, targetColor)
}

func bar(svg *strings.Builder, x, y, width int, color, text string, textOffset int) {
	rect(svg, x, y, width, barHeight, color)
	label(svg, x+textOffset+6, y, text)
}

func rect(svg *strings.Builder, x, y, width, height int, color string) {
	fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x, y, width, height, color)
}

func label(svg *strings.Builder, x, y int, text string) {
	fmt.Fprintf(svg, `<text x="%d" y="%d">%s</text>`+"\n", x, y+barHeight-3, text)
}
