package delivery

import (
	"errors"
	"fmt"
	"math"
	"sort"
	"time"
)

const (
	firstPause  = 20 * time.Millisecond
	maxPause    = 5 * time.Second
	remindAfter = 30 * time.Second
)

var errMovedAway = faultError{errors.New("a message may stand for records of a partition that has moved to another consumer")}

// A Queue holds one partition's records that are not yet stored, oldest first. It never blocks and is not safe for
// concurrent use: its owner locks it, and wakes its reader after Push and Settle.
//
//  1. At most one handout is out at a time.
//  2. Settle drops only the records below the handout's halt.
//  3. A record that was not dropped comes out again before any newer one, and only if the pipeline allows a replay.
//  4. A partition that is gained again at a record which has passed the pipeline counts as a replay.
type Queue[R any] struct {
	source    *Source
	partition *Partition
	measure   func(R) (offset int64, size int)

	records []R
	bytes   int
	handout *Handout // nil if none is out
	out     int      // the length of the handout, which is a prefix of records
	started bool     // there has been a handout

	halt     *halt // nil while the partition moves
	most     int   // the most records for the next handout
	pause    time.Duration
	resumeAt time.Time
	loggedAt time.Time // zero unless the log says that the partition is halted
}

// NewQueue makes an empty queue. measure gives a record's offset, and what it costs in bytes.
func NewQueue[R any](source *Source, partition *Partition, measure func(R) (offset int64, size int)) *Queue[R] {
	source.showHalted(partition, 0)
	return &Queue[R]{source: source, partition: partition, measure: measure, most: math.MaxInt}
}

// Partition returns the partition of the records that are handed out from now on.
func (q *Queue[R]) Partition() *Partition { return q.partition }

// Identify sets the partition's identity, once the server has told it.
func (q *Queue[R]) Identify(identity string) {
	if identity != q.partition.Identity {
		q.partition = new(*q.partition) // messages may hold the old one
		q.partition.Identity = identity
	}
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

// Len counts the records held, the handout included.
func (q *Queue[R]) Len() int { return len(q.records) }

// Bytes is the size of the records held, the handout included.
func (q *Queue[R]) Bytes() int { return q.bytes }

// All returns the records held, oldest first. The slice is valid until the next Settle.
func (q *Queue[R]) All() []R { return q.records }

// Out returns the records of the handout, if one is out. The slice is valid until the next Settle.
func (q *Queue[R]) Out() []R { return q.records[:q.out:q.out] }

// Busy reports whether a handout is out.
func (q *Queue[R]) Busy() bool { return q.handout != nil }

// Halted reports whether the last handout ended short. Its records should then be batched with no others.
func (q *Queue[R]) Halted() bool { return q.halt != nil }

// Stuck reports whether the partition is halted by more than an output's passing fault.
func (q *Queue[R]) Stuck() bool {
	if q.halt == nil || q.Busy() {
		return false
	}
	return !q.halt.isFault() || !q.source.mayRetry(q.halt)
}

// Ready returns the records that may be handed out now: at least one, and more while they fit in maxBytes. With none to
// give, a positive wait says when to ask again.
func (q *Queue[R]) Ready(maxBytes int) (records []R, wait time.Duration) {
	if q.Busy() || len(q.records) == 0 || q.partition.Lease.Lost() || !q.started && !q.mayStart() {
		return nil, 0
	}
	if q.halt != nil && !q.source.mayRetry(q.halt) {
		q.logHalt()
		return nil, remindAfter
	}
	if wait := time.Until(q.resumeAt); wait > 0 {
		return nil, wait
	}
	n := 0
	for _, record := range q.records[:min(len(q.records), q.most)] {
		_, size := q.measure(record)
		maxBytes -= size
		if maxBytes < 0 && n > 0 {
			break
		}
		n++
	}
	return q.records[:n:n], 0
}

// mayStart keeps rule 4.
func (q *Queue[R]) mayStart() bool {
	if q.source.advice.ReplayNacks || !q.partition.Lasting() {
		return true
	}
	first := q.offsetAt(0)
	if passed, known := q.source.noteHandedOut(q.partition, first-1); !known || passed < first {
		return true
	}
	q.source.Abort(fmt.Errorf("%s came back at offset %d, which has already passed the pipeline. A step that remembers "+
		"messages would drop it, so start the process again; if there is no such step, set `replay: true` on the input",
		q.partition, first))
	return false
}

func (q *Queue[R]) offsetAt(i int) int64 {
	offset, _ := q.measure(q.records[i])
	return offset
}

// HandOut starts a handout of the first n records that Ready returned. The caller must call Settle.
func (q *Queue[R]) HandOut(n int) *Handout {
	q.out = n
	q.started = true
	q.handout = q.source.open(q.partition, q.offsetAt(0))
	if !q.source.advice.ReplayNacks {
		q.source.noteHandedOut(q.partition, q.offsetAt(n-1))
	}
	return q.handout
}

// Settle ends the handout once its batch is acknowledged, or nacked. It drops the records that may be committed,
// and returns their number and the last one's offset. It clears their part of the slice that Ready returned.
func (q *Queue[R]) Settle(nack *Nack) (done int, last int64) {
	if nack != nil {
		q.haltForNack(nack)
	}
	at := q.handout.settle()
	q.source.forget(q.handout)
	handedOut := q.out
	q.handout = nil
	q.out = 0
	if q.partition.Lease.Lost() { // the outputs have dropped its messages
		q.source.clearHalt(q.partition)
		return 0, 0
	}
	done = handedOut
	if at != nil {
		done = sort.Search(handedOut, func(i int) bool { return q.offsetAt(i) >= at.offset })
	}
	if done > 0 {
		last = q.offsetAt(done - 1)
		q.drop(done)
		q.resume()
	}
	if at != nil {
		q.stopAt(at)
		if nack != nil && nack.deliberate && nack.marks == nil && at.isFault() {
			// The refused record is somewhere in the batch, and smaller batches find it.
			q.most = max(handedOut/2, 1)
			q.resumeAt = time.Time{}
		}
	}
	return done, last
}

func (q *Queue[R]) haltForNack(nack *Nack) {
	h := q.handout
	switch {
	case nack.marks != nil:
		for _, at := range nack.marks[h] {
			h.stop(at)
		}
	case nack.deliberate && q.out == 1 && q.Halted(): // it went alone
		h.stop(halt{q.partition, h.first, badMessage(q.partition, h.first, nack.err)})
	default:
		h.stop(halt{q.partition, h.first, faultError{nack.err}})
	}
}

func (q *Queue[R]) drop(n int) {
	for _, record := range q.records[:n] {
		_, size := q.measure(record)
		q.bytes -= size
	}
	clear(q.records[:n])
	q.records = q.records[n:]
	if len(q.records) < n {
		q.records = append([]R(nil), q.records...) // or a few records would keep a large array alive
	}
}

func (q *Queue[R]) resume() {
	if q.halt == nil {
		return
	}
	if !q.loggedAt.IsZero() {
		q.source.log.Infof("Reading of %s is moving again", q.partition)
	}
	q.source.clearHalt(q.partition)
	q.halt = nil
	q.most = math.MaxInt
	q.pause = 0
	q.loggedAt = time.Time{}
}

func (q *Queue[R]) stopAt(at *halt) {
	again := q.halt != nil
	q.halt = at
	q.source.noteHalt(at)
	if !at.isFault() {
		q.most = 1
	}
	q.pause = min(max(2*q.pause, firstPause), maxPause)
	q.resumeAt = time.Now().Add(q.pause)
	if again || q.Stuck() {
		q.logHalt()
	}
}

func (q *Queue[R]) logHalt() {
	if time.Since(q.loggedAt) < remindAfter {
		return
	}
	q.loggedAt = time.Now()
	outlook := "stays so until a restart"
	if q.source.mayRetry(q.halt) {
		outlook = "is tried again until that is accepted"
	}
	q.source.log.Errorf("Reading of %s is halted at offset %d, and %s: %v", q.partition, q.halt.offset, outlook, q.halt.cause)
}

// Release gives the partition up, and ends its lease. Outputs then drop its messages, and Settle counts none as done.
func (q *Queue[R]) Release() {
	if q.Busy() && q.source.advice.Merges {
		q.source.haltAll(errMovedAway)
	}
	q.partition.Lease.end()
	q.source.clearHalt(q.partition)
}
