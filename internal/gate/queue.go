// Package gate keeps messages in order inside Benthos. For inputs, a Queue holds a partition's records until they
// are acknowledged. For outputs, tickets start concurrent writes in the order of their batches.
package gate

import (
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/origin"
)

const (
	firstPause  = 20 * time.Millisecond
	maxPause    = 5 * time.Second
	remindAfter = 30 * time.Second
)

// A Queue holds one partition's unacknowledged records, oldest first. It never blocks and is not safe for concurrent
// use: its owner locks it, and wakes its reader after Push and Settle.
//
//  1. At most one batch is out at a time.
//  2. A nacked record comes out again before any newer one, after a pause that grows with each nack.
//  3. After an origin.HaltError, the records before the named one come out first, and then that record alone.
type Queue[R any] struct {
	name    string
	log     *service.Logger
	measure func(R) (offset int64, size int)

	records []R
	bytes   int
	out     int   // the length of the batch that is out, which is a prefix of records
	halts   []int // the indexes of refused records, falling, so that the nearest is last

	pause    time.Duration
	resumeAt time.Time
	warnedAt time.Time // zero unless the log says that the partition is halted
}

// NewQueue makes an empty queue. The name starts a log line, as in `Topic "orders" partition 3`. measure gives a
// record's offset, as its origin.Position has it, and what it costs in bytes.
func NewQueue[R any](name string, log *service.Logger, measure func(R) (offset int64, size int)) *Queue[R] {
	return &Queue[R]{name: name, log: log, measure: measure}
}

// Push adds records after all the others. It may keep the slice.
func (q *Queue[R]) Push(records ...R) {
	for _, record := range records {
		_, size := q.measure(record)
		q.bytes += size
	}
	if len(q.records) == 0 {
		q.records = records
	} else {
		q.records = append(q.records, records...)
	}
}

// Len counts the records held, the batch that is out included.
func (q *Queue[R]) Len() int { return len(q.records) }

// Bytes is the size of the records held, the batch that is out included.
func (q *Queue[R]) Bytes() int { return q.bytes }

// All returns the records held, oldest first. The slice is valid until the next Settle.
func (q *Queue[R]) All() []R { return q.records }

// Busy reports whether a batch is out.
func (q *Queue[R]) Busy() bool { return q.out > 0 }

// Take returns the next batch: at least one record, and more while they fit in maxBytes. The caller must not change
// it, and must call Settle. With no batch to give, a positive wait is what remains of the pause after a nack.
func (q *Queue[R]) Take(maxBytes int) (batch []R, wait time.Duration) {
	if q.Busy() || len(q.records) == 0 {
		return nil, 0
	}
	if wait := time.Until(q.resumeAt); wait > 0 {
		return nil, wait
	}
	limit := len(q.records)
	if len(q.halts) > 0 {
		limit = max(q.halts[len(q.halts)-1], 1)
	}
	for _, record := range q.records[:limit] {
		_, size := q.measure(record)
		if maxBytes -= size; maxBytes < 0 && q.out > 0 {
			break
		}
		q.out++
	}
	return q.records[:q.out:q.out], 0
}

// Shorten keeps only the first n records, at least one, of the batch just taken.
func (q *Queue[R]) Shorten(n int) { q.out = n }

// Settle ends the batch that is out. A nil error drops its records and clears the slice that Take returned, so read
// what you need from it first. Any other error keeps them for a later Take.
func (q *Queue[R]) Settle(err error) {
	batch := q.records[:q.out]
	q.out = 0
	if err != nil {
		q.refuse(batch, err)
		return
	}
	for _, record := range batch {
		_, size := q.measure(record)
		q.bytes -= size
	}
	clear(batch)
	if q.records = q.records[len(batch):]; len(q.records) < len(batch) {
		q.records = append([]R(nil), q.records...) // or a few records would keep a large array alive
	}
	for i := range q.halts {
		q.halts[i] -= len(batch)
	}
	if last := len(q.halts) - 1; last >= 0 && q.halts[last] < 0 {
		q.halts = q.halts[:last]
	}
	q.pause = 0
	if !q.warnedAt.IsZero() {
		q.warnedAt = time.Time{}
		q.log.Infof("%s is moving again", q.name)
	}
}

func (q *Queue[R]) refuse(batch []R, err error) {
	if index, ok := q.refusedIndex(batch, err); ok && len(batch) > 1 {
		q.halts = append(q.halts, index)
		if index > 0 {
			return // Nothing is known against the records before it, so they need no pause.
		}
	}
	again := q.pause > 0
	q.pause = min(max(2*q.pause, firstPause), maxPause)
	q.resumeAt = time.Now().Add(q.pause)
	if again && time.Since(q.warnedAt) >= remindAfter {
		q.warnedAt = time.Now()
		offset, _ := q.measure(batch[0])
		q.log.Errorf("%s is halted at offset %d, and is retried until the output accepts it: %v", q.name, offset, err)
	}
}

func (q *Queue[R]) refusedIndex(batch []R, err error) (int, bool) {
	halt, ok := errors.AsType[*origin.HaltError](err)
	if !ok {
		return 0, false
	}
	for i, record := range batch {
		if offset, _ := q.measure(record); offset == halt.Offset {
			return i, true
		}
	}
	return 0, false
}
