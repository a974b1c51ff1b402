package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/wait"
)

// leaseWarning is how long a write waits for a lease before it says so.
const leaseWarning = 2 * time.Second

// A Batch is the messages of one WriteBatch call, and what has become of each. Reject is safe for concurrent use, and the
// other methods are not.
type Batch struct {
	Messages  service.MessageBatch
	Positions []*Position // by message; nil where the input gave none

	outlet      *Outlet
	leads       []*Position // the first of each stretch of messages that share a partition and a handout
	hasUnplaced bool
	number      int64 // of the first message, among all that the outlet has received

	mu       sync.Mutex    // guards the fields below
	unwanted []bool        // by message; nil while all are wanted
	letters  map[int]error // the bad messages that are yet to go to dead_letter
	nacks    map[int]error
}

// Receive starts on a batch. Call Number before anything else is done with it.
func (o *Outlet) Receive(messages service.MessageBatch) *Batch {
	b := &Batch{Messages: messages, Positions: make([]*Position, len(messages)), outlet: o}
	var lead *Position
	for i, msg := range messages {
		position := Of(msg.Context())
		b.Positions[i] = position
		if position == nil {
			b.hasUnplaced = true
			continue
		}
		if lead == nil || lead.Handout != position.Handout || lead.Partition != position.Partition {
			lead = position
			b.leads = append(b.leads, lead)
			o.noteSource(lead.Handout.source)
		}
		if msg.GetError() != nil {
			position.Handout.arrived(position.Offset)
		}
	}
	return b
}

// Number gives the batch its place after those that were numbered before it.
func (b *Batch) Number() {
	count := int64(len(b.Messages))
	b.number = b.outlet.received.Add(count) - count + 1
}

// positionOf gives a message without a position one in the outlet's own numbering.
func (b *Batch) positionOf(i int) *Position {
	if position := b.Positions[i]; position != nil {
		return position
	}
	own := b.outlet.unplaced
	return &Position{Partition: own.partition, Handout: own, Offset: b.number + int64(i)}
}

// Review finds the messages that have become void since the last Review. It reports whether there are any.
func (b *Batch) Review() (changed bool) {
	disturbed := func(lead *Position) bool { return !lead.Handout.isWhole() || lead.Partition.Lease.Lost() }
	if !slices.ContainsFunc(b.leads, disturbed) && b.outlet.unplaced.isWhole() {
		return false
	}
	for i := range b.Messages {
		if b.Wanted(i) && b.positionOf(i).Void() {
			b.setUnwanted(i)
			changed = true
		}
	}
	return changed
}

// Wanted reports whether a message is to be stored: it has not been rejected, and was not void at the last Review.
func (b *Batch) Wanted(i int) bool { return b.unwanted == nil || !b.unwanted[i] }

// Progressed reports whether any message was stored or taken by a handler, after Finish.
func (b *Batch) Progressed() bool {
	if b.unwanted == nil {
		return true
	}
	for i := range b.Messages {
		if !b.positionOf(i).Void() {
			return true
		}
	}
	return false
}

func (b *Batch) setUnwanted(i int) {
	if b.unwanted == nil {
		b.unwanted = make([]bool, len(b.Messages))
		b.letters = map[int]error{}
		b.nacks = map[int]error{}
	}
	b.unwanted[i] = true
}

// Reject says that a message is bad. It may make later messages void, so Review before storing any.
func (b *Batch) Reject(i int, cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setUnwanted(i)
	switch position := b.positionOf(i); {
	case position.Void():
	case errors.Is(cause, context.Canceled): // a processor was cut short by a shutdown
		position.Halt(faultError{cause})
	case b.outlet.letters != nil:
		b.letters[i] = cause
	default:
		b.refuse(i, cause)
	}
}

// refuse deals with a bad message that no dead letter output takes.
func (b *Batch) refuse(i int, cause error) {
	o, position := b.outlet, b.positionOf(i)
	o.Refused.Incr(1)
	cause = badMessage(position.Partition, position.Offset, cause)
	if o.advice.Handled {
		b.nacks[i] = cause
		return
	}
	if o.letters == nil {
		cause = fmt.Errorf("%w. Fix the data or the schema, or set `dead_letter` to move past it", cause)
	}
	switch {
	case b.Positions[i] != nil:
		position.Halt(cause)
	case (o.advice.Requests || !o.advice.Planned) && !o.InOrder:
		b.nacks[i] = cause
	default:
		position.Halt(cause)
		o.log.Errorf("The output stops, since its input cannot be halted at a message: %v", cause)
		o.run.abort(cause)
	}
}

// Finish returns the result for WriteBatch, once every wanted message is stored.
func (b *Batch) Finish(ctx context.Context) error {
	if err := b.SendLetters(ctx); err != nil {
		return err
	}
	maps.DeleteFunc(b.nacks, func(i int, _ error) bool { return b.positionOf(i).Void() })
	if b.hasUnplaced {
		if at := b.outlet.unplaced.outcome(b.number, b.number+int64(len(b.Messages))-1); at != nil {
			return b.withhold(ctx, at.cause)
		}
	}
	if len(b.nacks) == 0 {
		return nil
	}
	first := b.nacks[slices.Min(slices.Collect(maps.Keys(b.nacks)))]
	marks, outer := service.NewBatchError(b.Messages, first), service.NewBatchError(b.Messages, first)
	for i, cause := range b.nacks {
		// The engine's batcher passes on only the first failed message's error, for its whole source batch. When that
		// error is itself the marks, a handler or an input still learns exactly which messages failed.
		outer = outer.Failed(i, marks.Failed(i, cause).Unwrap())
	}
	return outer
}

// withhold keeps a batch from being acknowledged: by a nack, unless a wrapper might take that for its own.
func (b *Batch) withhold(ctx context.Context, cause error) error {
	if advice := b.outlet.advice; advice.Planned && !advice.NacksReachInput {
		<-ctx.Done()
		return service.ErrEndOfInput // the engine then gives the batch no answer at all
	}
	if err := wait.Sleep(ctx, firstPause); err != nil { // the input may send it again at once
		return err
	}
	return cause
}

// Abandon returns the result for WriteBatch after Outlet.GiveUp. It may be called while the batch is being written.
func (b *Batch) Abandon(ctx context.Context, cause error) error {
	for _, position := range b.Positions {
		if position != nil && !position.Void() {
			position.Halt(faultError{cause})
			if source := position.Handout.source; source != nil {
				source.Abort(cause)
			}
		}
	}
	if b.hasUnplaced {
		return b.withhold(ctx, cause)
	}
	return nil
}

// LastGained is when the newest of the batch's partitions became ours. It is zero if none has a lease.
func (b *Batch) LastGained() time.Time {
	var last time.Time
	for _, lead := range b.leads {
		if lease := lead.Partition.Lease; lease != nil && lease.gained.After(last) {
			last = lease.gained
		}
	}
	return last
}

// AwaitLeases returns once each of the batch's partitions has been seen to be certainly ours, or to be lost.
func (b *Batch) AwaitLeases(ctx context.Context) error {
	for _, lead := range b.leads {
		if lead.Partition.Lease.Held() {
			continue
		}
		warning := time.AfterFunc(leaseWarning, func() {
			b.outlet.log.Warnf("Writing is paused until the broker confirms that %s is still ours", lead.Partition)
		})
		err := lead.Partition.Lease.await(ctx)
		warning.Stop()
		if err != nil {
			return err
		}
	}
	return nil
}
