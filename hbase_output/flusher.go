package hbaseoutput

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/totals"
)

// overlappingFlushes lets the client prepare one flush while the servers work on another. More would only make each
// smaller, and a large flush merges more.
const overlappingFlushes = 2

// A flusher takes batches from the queue and stores them.
//
//  1. Each flush has a stamp above all earlier ones, and keeps it through retries. Its delete markers carry the stamp,
//     and its puts the next millisecond. So the order in which calls land does not matter.
//  2. A flush takes its stamp first and checks its partitions' leases after. So the stamp is below any that the
//     partition's next owner will take.
type flusher struct {
	*settings
	tables  []*hbase.Table
	queue   *queue
	clock   *clock
	totals  *totals.Store // nil without aggregates
	log     *service.Logger
	metrics *metrics
	work    sync.WaitGroup // the flushes in flight and the clock's upkeep; awaited by run
}

func newFlusher(s *settings, client *hbase.Client, q *queue, advice plan.OutputAdvice, log *service.Logger, m *metrics) *flusher {
	f := &flusher{settings: s, queue: q, log: log, metrics: m}
	for _, name := range s.Tables {
		f.tables = append(f.tables, client.Table(name))
	}
	f.clock = &clock{log: log, background: &f.work}
	if !s.localClock {
		f.clock.read = func(ctx context.Context, limit int) (hbase.ClockReading, error) {
			return f.tables[0].ReadClock(ctx, s.Schema.Columns[0].Family, limit)
		}
	}
	if s.Position != nil {
		f.totals = totals.NewStore(&s.Rules, f.tables, f, advice, log)
	}
	return f
}

func (f *flusher) run(ctx context.Context) {
	if f.totals != nil {
		defer f.totals.Close()
	}
	defer f.work.Wait()
	slots := make(chan struct{}, overlappingFlushes)
	if f.totals != nil || !f.Stamp.IsZero() { // totals build on the last flush, and stamps from messages can tie
		slots = make(chan struct{}, 1)
	}
	for {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		batches := f.queue.take(ctx)
		if batches == nil {
			return
		}
		start := time.Now()
		store, err := f.prepare(ctx, batches)
		if err != nil {
			return
		}
		f.work.Go(func() {
			defer func() { <-slots }()
			if store() == nil { // it fails only at Close, and the batches then stay unacknowledged
				f.metrics.flushed(batches, time.Since(start))
				f.queue.finish(batches)
			}
		})
	}
}

// prepare does what must happen in the order of flushes, and returns the rest.
func (f *flusher) prepare(ctx context.Context, batches []*change.Batch) (store func() error, err error) {
	if f.totals != nil {
		return func() error { return f.totals.Write(ctx, batches) }, nil
	}
	stamp, err := f.Fence(ctx, batches)
	return func() error {
		return f.eachTable(batches, func(table *hbase.Table, groups *change.Rows) error {
			rows := &change.Merged{Rows: groups, Rules: &f.Rules, Stamp: stamp}
			if f.Expires() {
				rows.KeepsOneVersion = table.KeepsOneVersion
			}
			return f.write(ctx, table, rows)
		})
	}, err
}

// eachTable groups the batches' changes by row and stores each table's in parallel.
func (f *flusher) eachTable(batches []*change.Batch, store func(*hbase.Table, *change.Rows) error) error {
	var tables errgroup.Group
	for i, groups := range change.GroupByRow(batches, len(f.tables), !f.Stamp.IsZero()) {
		if groups.Len() > 0 {
			tables.Go(func() error { return store(f.tables[i], groups) })
		}
	}
	return tables.Wait()
}

func (f *flusher) write(ctx context.Context, table *hbase.Table, rows *change.Merged) error {
	written := table.Mutate(ctx, rows)
	f.metrics.wrote(rows.Rows, written)
	for row, err := range written.Failed {
		if _, rejected := errors.AsType[*hbase.RejectedError](err); !rejected {
			return err
		}
		if err := f.isolate(ctx, table, rows, row); err != nil {
			return err
		}
	}
	return nil
}

// isolate finds which of a refused row's changes are at fault, and stores the others. It adds them from last to first,
// so that no attempt stores a cell that a later change would have replaced.
func (f *flusher) isolate(ctx context.Context, table *hbase.Table, rows *change.Merged, row int) error {
	var accepted []int32
	for _, ref := range slices.Backward(rows.At(row)) {
		trial := *rows
		trial.Rows = rows.Only(append([]int32{ref}, accepted...))
		err := table.Mutate(ctx, &trial).Failed[0]
		if _, rejected := errors.AsType[*hbase.RejectedError](err); rejected {
			rows.Reject(ref, delivery.MayPass(fmt.Errorf("table %s: %w", table.Name(), err)))
		} else if err != nil {
			return err
		} else {
			accepted = trial.Items
		}
	}
	return nil
}

// Wrote implements totals.Output.
func (f *flusher) Wrote(rows *change.Rows, result hbase.Written) { f.metrics.wrote(rows, result) }
