package hbaseoutput

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/semaphore"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/memory"
)

// quietPeriod ends a long period early. An output cannot see that its input has ended or is waiting for an
// acknowledgement, and in both cases nothing more will come.
const quietPeriod = 100 * time.Millisecond

// thresholds say when a flush is due. A count or size of 0 is off.
type thresholds struct {
	count, bytes int
	period       time.Duration
	gathered     time.Duration // how much of the period has passed in the engine
}

// enginePolicy covers the first few milliseconds of the period, and the queue covers the rest.
func (t thresholds) enginePolicy() service.BatchPolicy {
	if t.period == 0 {
		return service.BatchPolicy{Count: 1}
	}
	policy := service.BatchPolicy{Count: gatherCount, Period: min(t.period, gatherPeriod).String()}
	if t.count > 0 {
		policy.Count = min(t.count, gatherCount)
	}
	return policy
}

// A queue hands batches to the flusher in order, and bounds the bytes that are queued or being flushed.
type queue struct {
	thresholds
	batches chan *change.Batch // never full: it has room for all that the engine holds
	budget  int64
	room    *semaphore.Weighted

	// The period runs from here and not from the first message, so that an input which waits for each flush does not
	// also wait out a period. Only take uses it.
	lastTaken time.Time
}

func newQueue(t thresholds, maxInFlight int) *queue {
	budget := 2 * int64(memory.Budget()) // our inputs keep within one budget, so this holds back only the others
	return &queue{thresholds: t, batches: make(chan *change.Batch, maxInFlight), budget: budget, room: semaphore.NewWeighted(budget), lastTaken: time.Now()}
}

func (q *queue) cost(b *change.Batch) int64 {
	return min(int64(b.Held()+len(b.Messages)*memory.MessageOverhead), q.budget)
}

func (q *queue) push(ctx context.Context, b *change.Batch) error {
	if err := q.room.Acquire(ctx, q.cost(b)); err != nil {
		return err
	}
	select {
	case q.batches <- b:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// take waits until a flush is due and returns all that is queued, or nil once ctx ends.
func (q *queue) take(ctx context.Context) []*change.Batch {
	defer func() { q.lastTaken = time.Now() }()
	var taken []*change.Batch
	var count, bytes int
	var due <-chan time.Time
	for {
		select {
		case b := <-q.batches:
			taken, count, bytes = append(taken, b), count+len(b.Messages), bytes+b.Bytes
		case <-due:
			return taken
		case <-ctx.Done():
			return nil
		}
		if len(q.batches) > 0 {
			continue
		}
		left := q.period - q.gathered - time.Since(q.lastTaken)
		if left <= 0 || 0 < q.count && q.count <= count || 0 < q.bytes && q.bytes <= bytes || len(taken) == cap(q.batches) {
			return taken
		}
		due = time.After(min(left, quietPeriod))
	}
}

// finish gives batches back to their WriteBatch calls.
func (q *queue) finish(batches []*change.Batch) {
	for _, b := range batches {
		q.room.Release(q.cost(b))
		close(b.Done)
	}
}
