package delivery

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/memory"
)

// retryPause is the wait before a Backlog sends nacked messages again.
const retryPause = 500 * time.Millisecond

// ErrHalted is what Backlog.Write returns once nothing more will be read.
var ErrHalted = errors.New("the input is halted")

// A Backlog passes the messages of an input without offsets of its own, such as a file or a scan, to the pipeline. Unlike
// a Queue it has many batches out at once, so their order rests on one thread and on tickets. It numbers the messages,
// and all of them are one handout. It is safe for concurrent use.
//
//  1. An entry is acknowledged only if the pipeline acknowledged it, and no halt is at or before it.
//  2. A halt ends the input, since what followed it cannot be read again.
type Backlog struct {
	BacklogOptions
	source  *Source
	handout *Handout

	mu         sync.Mutex // guards the fields below; never held while waiting
	waiting    []entry
	cost       int     // of waiting
	retries    []*load // oldest first
	out        int     // loads that are not acknowledged, retries included
	numbered   int64
	ended      bool
	unreadable error
}

// BacklogOptions say how a Backlog treats its entries.
type BacklogOptions struct {
	// MaxCost bounds the bytes that wait, and so a joined batch.
	MaxCost int
	// Join makes one batch of all that waits.
	Join bool
	// Independent makes each entry a handout of its own, whose halt becomes its nack. It is for requests.
	Independent bool
	// PassNacks leaves a nacked entry to its writer, where the Backlog would otherwise send it again itself.
	PassNacks bool
	// DropNacked makes PassNacks hold even where a replay is not allowed, since the writer gives such entries up.
	DropNacked bool
	// Flagger, if set, is told of each message that is written with a flag.
	Flagger *Flagger
}

// An entry is the messages of one Write.
type entry struct {
	messages    service.MessageBatch
	ack         service.AckFunc
	partition   *Partition
	handout     *Handout
	first, last int64
	foreign     bool // its messages get no positions from us
}

// A load is one batch that is out.
type load struct {
	entries []entry
	spare   service.MessageBatch // untouched copies of its messages, if it may have to be sent again
	due     time.Time
}

// NewBacklog makes an empty backlog.
func NewBacklog(source *Source, options BacklogOptions) *Backlog {
	return &Backlog{BacklogOptions: options, source: source, handout: source.open(&Partition{}, 1)}
}

// Begin starts a partition, such as a file, whose messages errors will number from 1.
func (b *Backlog) Begin(name string) *Partition {
	b.mu.Lock()
	defer b.mu.Unlock()
	return &Partition{Source: name, start: b.numbered}
}

// Write waits for room, and adds messages. It calls ack later, unless it returns an error.
func (b *Backlog) Write(ctx context.Context, partition *Partition, messages service.MessageBatch, ack service.AckFunc) error {
	cost := 0
	for _, msg := range messages {
		cost += memory.SizeOf(msg)
	}
	e := entry{messages: messages, ack: ack, partition: partition, handout: b.handout}
	added, halted := b.add(e, cost)
	if !added && !halted {
		if err := b.source.Changed.Await(ctx, func() bool {
			added, halted = b.add(e, cost)
			return added || halted
		}); err != nil {
			return err
		}
	}
	if halted {
		return ErrHalted
	}
	b.source.Changed.Notify()
	return nil
}

func (b *Backlog) add(e entry, cost int) (added, halted bool) {
	if b.isHalted() {
		return false, true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cost >= b.MaxCost {
		return false, false
	}
	e.first = b.numbered + 1
	b.numbered += int64(len(e.messages))
	e.last = b.numbered
	b.waiting = append(b.waiting, e)
	b.cost += cost
	return true, false
}

func (b *Backlog) isHalted() bool { return !b.handout.isWhole() || b.source.Aborted() != nil }

// HasUnfinished reports whether some messages are not acknowledged. At a shutdown the engine can discard a batch.
func (b *Backlog) HasUnfinished() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) > 0 || b.out > 0
}

// End says that no more will be written. An error says that the rest of the input could not be read.
func (b *Backlog) End(unreadable error) {
	b.mu.Lock()
	b.ended = true
	b.unreadable = unreadable
	b.mu.Unlock()
	b.source.Changed.Notify()
}

// Read is ReadBatch. The input ends only once all that it has handed out is acknowledged.
func (b *Backlog) Read(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for {
		var next *load
		var ended bool
		if err := b.source.Changed.AwaitTimed(ctx, func() (bool, time.Duration) {
			var again time.Duration
			next, ended, again = b.take()
			return next != nil || ended, again
		}); err != nil {
			return nil, nil, err
		}
		if ended {
			return nil, nil, b.end(ctx)
		}
		b.source.Changed.Notify()
		ack := func(ctx context.Context, nack error) error { return b.settle(ctx, next, b.source.ReadNack(nack)) }
		if batch := b.batchOf(ctx, next); len(batch) > 0 {
			return batch, ack, nil
		}
		if err := ack(ctx, nil); err != nil {
			return nil, nil, err
		}
	}
}

func (b *Backlog) take() (next *load, ended bool, again time.Duration) {
	halted := b.isHalted()
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case len(b.retries) > 0 && b.source.Aborted() == nil:
		if wait := time.Until(b.retries[0].due); wait > 0 {
			return nil, false, wait
		}
		next = b.retries[0]
		b.retries = b.retries[1:]
		return next, false, 0
	case halted || len(b.waiting) == 0:
		return nil, b.out == len(b.retries) && (halted || b.ended), 0
	case b.Join:
		next = &load{entries: b.waiting}
		b.waiting = make([]entry, 0, len(b.waiting))
		b.cost = 0
	default:
		next = &load{entries: []entry{b.waiting[0]}}
		b.waiting[0] = entry{}
		b.waiting = b.waiting[1:]
		for _, msg := range next.entries[0].messages {
			b.cost -= memory.SizeOf(msg)
		}
	}
	b.out++
	return next, false, 0
}

// end nacks what was never handed out.
func (b *Backlog) end(ctx context.Context) error {
	b.mu.Lock()
	left, unreadable := b.waiting, b.unreadable
	for _, l := range b.retries {
		left = append(left, l.entries...)
	}
	b.waiting = nil
	b.retries = nil
	b.out = 0
	b.mu.Unlock()
	for _, e := range left {
		_ = e.ack(ctx, ErrHalted) // The run fails anyway.
	}
	if at := b.handout.outcome(0, math.MaxInt64); at != nil && at.isFault() && b.source.advice.ReplayNacks {
		unreadable = errors.Join(unreadable, at.cause) // The source has no record of such a halt.
	}
	return b.source.End(ctx, unreadable)
}

// batchOf gives a load's messages their positions.
func (b *Backlog) batchOf(ctx context.Context, l *load) service.MessageBatch {
	if l.spare != nil {
		return l.spare.Copy()
	}
	count := l.entries[len(l.entries)-1].last - l.entries[0].first + 1
	batch := make(service.MessageBatch, 0, count)
	positions := make([]Position, count)
	for i := range l.entries {
		e := &l.entries[i]
		if b.Independent {
			e.handout = newHandout(nil, e.partition, e.first)
		}
		for j, msg := range e.messages {
			// A halt of one request could not reach the others that were merged with it.
			if b.PassNacks && Of(msg.Context()) != nil || b.Independent && b.source.advice.Merges {
				e.foreign = true
			} else {
				position := Position{Partition: e.partition, Handout: e.handout, Offset: e.first + int64(j)}
				msg = b.source.attach(msg, &positions[len(batch)], position)
			}
			if b.Flagger != nil && msg.GetError() != nil {
				b.Flagger.Fail(msg, msg.GetError())
			}
			batch = append(batch, msg)
		}
		e.messages = nil
	}
	if b.Flagger != nil {
		batch = b.Flagger.Pass(ctx, batch)
	}
	if advice := b.source.advice; advice.ReplayNacks && !advice.NoNacks && !b.PassNacks {
		l.spare = batch.Copy()
	}
	return batch
}

func (b *Backlog) settle(ctx context.Context, l *load, nack *Nack) error {
	failures := b.readFailures(l, nack)
	if len(failures) > 0 && l.spare != nil && b.retry(l, nack, failures) {
		return nil
	}
	var err error
	for _, e := range l.entries {
		err = errors.Join(err, e.ack(ctx, b.outcomeOf(e, nack, failures)))
	}
	b.mu.Lock()
	b.out--
	b.mu.Unlock()
	b.source.Changed.Notify()
	return err
}

// readFailures returns the nacked messages by offset. It halts at those that may not be sent again.
func (b *Backlog) readFailures(l *load, nack *Nack) map[int64]halt {
	if nack == nil {
		return nil
	}
	failures := map[int64]halt{}
	for _, marks := range nack.marks {
		for _, at := range marks {
			failures[at.offset] = at
		}
	}
	for _, e := range l.entries {
		for offset := e.first; offset <= e.last && !e.foreign; offset++ {
			at, failed := failures[offset]
			if nack.marks == nil {
				at = halt{e.partition, offset, faultError{nack.err}}
				if nack.deliberate {
					at.cause = nack.err
				}
				failures[offset] = at
			} else if !failed {
				continue
			}
			if replays := at.isFault() && b.source.advice.ReplayNacks; !replays && !b.DropNacked {
				e.handout.stop(at)
			}
		}
	}
	return failures
}

// retry queues the load's failed messages that are not void, and reports whether there are any.
func (b *Backlog) retry(l *load, nack *Nack, failures map[int64]halt) bool {
	l.spare = slices.DeleteFunc(l.spare, func(msg *service.Message) bool {
		position := Of(msg.Context())
		if position == nil {
			return false
		}
		_, failed := failures[position.Offset]
		return !failed || position.Void()
	})
	if len(l.spare) == 0 || b.isHalted() && nack.deliberate {
		return false
	}
	l.due = time.Now().Add(retryPause)
	b.mu.Lock()
	b.retries = append(b.retries, l)
	b.mu.Unlock()
	b.source.Changed.Notify()
	return true
}

func (b *Backlog) outcomeOf(e entry, nack *Nack, failures map[int64]halt) error {
	if at := e.handout.outcome(e.first, e.last); at != nil {
		return at.cause
	}
	if e.foreign && nack != nil {
		return nack.err
	}
	for offset := e.first; offset <= e.last && len(failures) > 0; offset++ {
		if at, failed := failures[offset]; failed {
			return at.cause
		}
	}
	return nil
}
