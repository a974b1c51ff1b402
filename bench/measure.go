package main

import (
	"cmp"
	"context"
	"fmt"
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

// A side readies a job's input, and returns the run to measure. If the job discards its rows, the run counts them.
type (
	side   func(context.Context, job) (runner, error)
	runner func(context.Context) (usage testbed.Usage, discarded int64, err error)
)

// compare measures connect and the job's other clients, which must all leave the same table.
func (r *rig) compare(ctx context.Context, j job) (res result, err error) {
	res = result{job: j, rows: j.input.size(r.scale)}
	twin := fmt.Sprint(cmp.Or(j.twin, j.name), " ", res.rows)
	take := func(client string, by side) (sample, error) {
		s, err := r.measure(ctx, j, by)
		if err != nil {
			return s, fmt.Errorf("%s: %w", client, err)
		}
		line(j.name, client, "%s", s.describe(res.rows))
		if earlier, seen := r.twins[twin]; seen && s.table != earlier {
			return s, fmt.Errorf("the tables differ: %s left %+v and an earlier run left %+v", client, s.table, earlier)
		}
		r.twins[twin] = s.table
		return s, nil
	}

	samples := make([]sample, r.repeat)
	for i := range samples {
		if samples[i], err = take("connect", r.connectSide(r.settings)); err != nil {
			return res, err
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.Wall, b.Wall) })
	res.connect = samples[len(samples)/2]
	for _, name := range j.peers {
		if _, err := take(name, r.peerSide(name)); err != nil {
			return res, err
		}
	}
	if r.flink && j.flink {
		res.flink, err = take("Flink", r.flinkSide)
	}
	return res, err
}

// measure gives every run the same start, an empty table and idle servers, and checks the number of rows.
func (r *rig) measure(ctx context.Context, j job, by side) (s sample, err error) {
	run, err := by(ctx, j)
	if err != nil {
		return s, err
	}
	if j.output != nil {
		if err := r.create(ctx, j.output); err != nil {
			return s, err
		}
	}
	if j.input.most == 0 { // a small run is over before the servers' other work matters
		r.awaitIdle()
	}
	before := r.serverCPU()
	usage, rows, err := run(ctx)
	if err != nil {
		return s, err
	}
	s = sample{Usage: usage, serverCPU: r.serverCPU() - before}

	if j.output != nil {
		if s.table, err = r.hbase.Witness.Digest(ctx, j.output.name, positionColumn); err != nil {
			return s, err
		}
		rows = s.table.Rows
	}
	want := int64(j.input.size(r.scale))
	if j.rows != nil {
		want = j.rows(r.records(j.input))
	}
	if rows != want {
		return s, fmt.Errorf("%d rows reached the end instead of %d", rows, want)
	}
	if j.output == nil || j.output == customersTable {
		return s, nil
	}
	return s, r.hbase.Witness.Drop(ctx, j.output.name)
}
