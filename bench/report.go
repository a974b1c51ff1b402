package main

import (
	"fmt"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// A ratio is connect's figure over Flink's; more is better.
type ratio struct{ measured, target float64 }

func (r result) speedRatio() ratio {
	return ratio{r.flink.Wall.Seconds() / r.connect.Wall.Seconds(), r.speed}
}

func (r result) efficiencyRatio() ratio {
	return ratio{r.flink.CPU.Seconds() / r.connect.CPU.Seconds(), r.efficiency}
}

func (r ratio) met() bool { return r.measured >= r.target }

func (r ratio) cells() string {
	return fmt.Sprintf("%.2fx\t%gx %s", r.measured, r.target, verdict(r.met()))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func (s sample) rate(rows int) string {
	return humanize.Comma(int64(float64(rows) / s.Wall.Seconds()))
}

func (s sample) describe(rows int) string {
	return fmt.Sprintf("%9s messages %6.2f s %9s rows/s %6.2f s client CPU %6.2f s server CPU %5d MB",
		humanize.Comma(int64(rows)), s.Wall.Seconds(), s.rate(rows), s.CPU.Seconds(), s.serverCPU.Seconds(), s.PeakRSS>>20)
}

func (s sample) cells(rows int) string {
	return fmt.Sprintf("%s\t%.1f\t%.1f\t%d", s.rate(rows), s.CPU.Seconds(), s.serverCPU.Seconds(), s.PeakRSS>>20)
}

// serverLimit is the rate at which the server alone would use the whole machine.
func (s sample) serverLimit(rows int) string {
	return humanize.Comma(int64(float64(rows*runtime.NumCPU()) / s.serverCPU.Seconds()))
}

// line prints one measurement at once.
func line(name, client, format string, args ...any) {
	fmt.Printf("%-26s %-10s %s\n", name, client, fmt.Sprintf(format, args...))
}

func report(results []result, o options) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\nScale %g, seed %d, %d cores shared by clients and servers.\n", o.scale, o.seed, runtime.NumCPU())
	if len(o.settings) > 0 {
		fmt.Fprintf(&text, "Not on default settings: %s\n", strings.Join(o.settings, " "))
	}
	w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "\njob\tclient\trows/s\tclient CPU s\tserver CPU s\tpeak MB\tserver's limit, rows/s")
	for _, r := range results {
		fmt.Fprintf(w, "%s\tconnect\t%s\t%s\n", r.name, r.connect.cells(r.rows), r.connect.serverLimit(r.rows))
		if o.flink {
			fmt.Fprintf(w, "\tFlink\t%s\t\n", r.flink.cells(r.rows))
		}
	}
	if o.flink {
		fmt.Fprintln(w, "\njob\tspeed\ttarget\trows per CPU s\ttarget\tmemory\ttarget\tchecked")
		for _, r := range results {
			checked := "equal row counts"
			if r.output != nil {
				checked = fmt.Sprintf("equal tables of %s rows", humanize.Comma(r.connect.table.Rows))
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%.2fx\t%d MB %s\t%s\n", r.name, r.speedRatio().cells(), r.efficiencyRatio().cells(),
				float64(r.connect.PeakRSS)/float64(r.flink.PeakRSS), memoryTarget>>20, verdict(r.connect.PeakRSS <= memoryTarget), checked)
		}
	}
	w.Flush()
	text.WriteString("\nThe server's limit is rows / (server CPU seconds in connect's run / cores):\nthe rate at which the region server alone would use the whole machine.\n")
	return text.String()
}
