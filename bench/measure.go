package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/connect/connect/tests/testbed"
)

// A sample is one run of one job by one side.
type sample struct {
	testbed.Usage
	serverCPU time.Duration
	table     testbed.Digest
}

// A result holds both sides of a job, which left equal tables.
type result struct {
	job
	rows           int
	connect, flink sample
}

// A side runs a job. If the job discards its rows, the side counts them.
type side func(context.Context, job) (usage testbed.Usage, discarded int64, err error)

func (r *rig) compare(ctx context.Context, j job) (res result, err error) {
	res = result{job: j, rows: j.input.size(r.scale)}
	var samples []sample
	for range r.repeat {
		s, err := r.measure(ctx, j, r.connectSide(r.settings))
		if err != nil {
			return res, err
		}
		progress("%-7s connect: %s", j.name, s.describe(res.rows))
		samples = append(samples, s)
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.Wall, b.Wall) })
	res.connect = samples[len(samples)/2]

	reference, author := res.connect.table, "another run"
	if r.flink {
		if res.flink, err = r.measure(ctx, j, r.flinkSide); err != nil {
			return res, err
		}
		progress("%-7s Flink:   %s", j.name, res.flink.describe(res.rows))
		reference, author = res.flink.table, "Flink"
	}
	for _, s := range samples {
		if s.table != reference {
			return res, fmt.Errorf("the tables differ: connect left %+v and %s left %+v", s.table, author, reference)
		}
	}
	return res, nil
}

// measure gives every run the same start: an empty table and an idle server.
func (r *rig) measure(ctx context.Context, j job, run side) (s sample, err error) {
	if j.output != nil {
		if err := r.create(ctx, j.output); err != nil {
			return s, err
		}
	}
	server := r.hbase.RegionServers[0]
	awaitIdle(server)
	before := server.CPU()
	usage, discarded, err := run(ctx, j)
	if err != nil {
		return s, err
	}
	s = sample{Usage: usage, serverCPU: server.CPU() - before}

	if j.output == nil {
		if want := j.input.size(r.scale); discarded != int64(want) {
			return s, fmt.Errorf("%d rows reached the end instead of %d", discarded, want)
		}
		return s, nil
	}
	if s.table, err = r.witness.Digest(ctx, j.output.name, positionColumn); err != nil {
		return s, err
	}
	if s.table.Rows == 0 {
		return s, fmt.Errorf("%s is empty", j.output.name)
	}
	return s, r.witness.Drop(ctx, j.output.name)
}

// awaitIdle waits, for up to a minute, for compactions and the JIT compiler to finish.
func awaitIdle(server *testbed.Server) {
	const window = 500 * time.Millisecond
	for range time.Minute / window {
		before := server.CPU()
		time.Sleep(window)
		if server.CPU()-before < window/20 {
			return
		}
	}
}

func (r *rig) connectSide(settings []string) side {
	return func(ctx context.Context, j job) (testbed.Usage, int64, error) {
		settings := settings
		if j.output == nil {
			settings = slices.Concat(settings, logCounters)
		}
		process, err := r.runConnect(ctx, "bench/jobs/"+j.name+".yaml", j.input, settings)
		if err != nil {
			return testbed.Usage{}, 0, err
		}
		counters := loggedCounters(process.Log())
		if failed := counters["processor_error"]; failed > 0 {
			return testbed.Usage{}, 0, fmt.Errorf("%d lookups failed", failed)
		}
		return process.Usage(), counters["output_sent"], nil
	}
}

func (r *rig) flinkSide(ctx context.Context, j job) (testbed.Usage, int64, error) {
	script, err := os.ReadFile(filepath.Join(r.binary.Root, "bench", "jobs", j.name+".sql"))
	if err != nil {
		return testbed.Usage{}, 0, err
	}
	run, err := r.bed.RunFlink(ctx, string(script), r.variables(j.input))
	return run.Usage, run.Rows, err
}
