// Command bench measures connect on real servers, beside Flink's HBase
// connector, and checks the result of every run.
//
// Connect runs on default settings and is timed from launch to exit. Flink runs
// on the fastest settings found for it, and only its job is timed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/connect/connect/tests/testbed"
)

type options struct {
	scale    float64
	seed     uint64
	flink    bool
	repeat   int
	settings []string
	chart    string
	cgroup   string
}

func main() {
	var o options
	suite := flag.String("suite", "main", "`name` of the suite: main, width, limits, network or all")
	names := flag.String("jobs", "", "comma-separated `names` from any suite, in place of -suite:"+scenarioNames())
	flag.Float64Var(&o.scale, "scale", 1, "size of the data; at 1 the main suite has 2 million customers and 3 million orders")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the main suite's data; the other suites use the next one")
	flag.BoolVar(&o.flink, "flink", true, "run Flink too; -flink=false leaves it out")
	flag.IntVar(&o.repeat, "repeat", 1, "runs of connect for each job; the median counts")
	flag.Func("set", "override a `path=value` in connect's timed pipelines; may be repeated", func(setting string) error {
		o.settings = append(o.settings, setting)
		return nil
	})
	flag.StringVar(&o.chart, "chart", "bin/bench.svg", "`file` for the chart of the main suite")
	flag.StringVar(&o.cgroup, "cgroup", "", "`folder` of an empty cgroup with a memory limit, for memory-limit; without it GOMEMLIMIT stands in")
	peerName := flag.String("peer", "", "internal: run as the peer of this `name`")
	flag.Parse()

	var err error
	if *peerName != "" {
		err = runPeer(context.Background(), *peerName)
	} else {
		err = run(context.Background(), o, *suite, *names)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, suite, names string) error {
	if o.scale < 0.0001 || o.repeat < 1 || flag.NArg() > 0 {
		return errors.New("-scale must be at least 0.0001 and -repeat at least 1, and only flags are accepted; see -help")
	}
	selected, err := selectScenarios(suite, names)
	if err != nil {
		return err
	}
	bed, err := testbed.New()
	if err != nil {
		return err
	}
	defer bed.Close()
	r, err := newRig(ctx, bed, o)
	if err != nil {
		return err
	}
	defer r.stopCluster()

	// A failed scenario does not cost the others their figures.
	var failures error
	for _, s := range selected {
		if err := r.play(ctx, s); err != nil {
			line(s.name, "FAILED", "%v", err)
			failures = errors.Join(failures, fmt.Errorf("%s failed", s.name))
		}
	}
	if len(r.results) == 0 {
		return failures
	}
	fmt.Print(report(r.results, o))
	if o.flink {
		failures = errors.Join(failures, os.MkdirAll(filepath.Dir(o.chart), 0o755), os.WriteFile(o.chart, []byte(chart(r.results)), 0o644))
		fmt.Println("\nChart:", o.chart)
	}
	return failures
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}
