// Command bench runs the same jobs through connect and through Flink's HBase
// connector, on one set of real servers, and checks that both leave the same table.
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
	jobs     []job
	scale    float64
	seed     uint64
	flink    bool
	repeat   int
	settings []string
	chart    string
}

func main() {
	o := options{jobs: allJobs}
	flag.Func("jobs", "comma-separated `names` (default "+jobNames()+")", func(names string) (err error) {
		o.jobs, err = selectJobs(names)
		return err
	})
	flag.Float64Var(&o.scale, "scale", 1, "size of the data; 1 is 2 million customers and 3 million orders")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the data")
	flag.BoolVar(&o.flink, "flink", true, "run Flink too; -flink=false runs connect alone")
	flag.IntVar(&o.repeat, "repeat", 1, "runs of connect for each job; the median counts")
	flag.Func("set", "override a `path=value` in connect's timed pipelines; may be repeated", func(setting string) error {
		o.settings = append(o.settings, setting)
		return nil
	})
	flag.StringVar(&o.chart, "chart", "bin/bench.svg", "`file` for the chart of the comparison")
	flag.Parse()

	if err := run(context.Background(), o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	if o.scale < 0.0001 || o.repeat < 1 || flag.NArg() > 0 {
		return errors.New("-scale must be at least 0.0001 and -repeat at least 1, and only flags are accepted; see -help")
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

	// A failed job does not cost the others their figures.
	var results []result
	var failures error
	for _, j := range o.jobs {
		if result, err := r.compare(ctx, j); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", j.name, err))
			progress("%s failed", j.name)
		} else {
			results = append(results, result)
		}
	}
	fmt.Print(report(results, o))
	if o.flink && len(results) > 0 {
		failures = errors.Join(failures, os.MkdirAll(filepath.Dir(o.chart), 0o755), os.WriteFile(o.chart, []byte(chart(results)), 0o644))
		fmt.Println("\nChart:", o.chart)
	}
	return failures
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}
