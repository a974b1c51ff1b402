// Package origin carries a message's place in its source from our inputs to our outputs.
//
// It travels in the message's context, which survives every processor, rather than in metadata, which a mapping can
// erase. An input that attaches a Position promises to keep at most one batch of that partition unacknowledged, and
// to deliver a nacked batch again before anything newer.
package origin

import (
	"context"
	"fmt"
)

// A Partition is one ordered log while this process reads it. Gaining the same log again makes a new Partition.
type Partition struct {
	Source   string // the Kafka topic or JetStream stream
	Identity string // changes when Source is deleted and made again; empty if the server has none
	Index    int32
	Lease    *Lease // nil if the source has no notion of ownership
}

// A Position is one record's place in its partition. It is also the record's context, so that an input can allocate
// the contexts of a whole batch as one slice.
type Position struct {
	context.Context
	Partition *Partition
	Offset    int64
	Delivery  int64 // the same for the records of one batch, and new each time that the partition hands one out
}

type positionKey struct{}

// Value implements context.Context.
func (p *Position) Value(key any) any {
	if key == (positionKey{}) {
		return p
	}
	return p.Context.Value(key)
}

func (p *Position) String() string {
	return fmt.Sprintf("%q partition %d offset %d", p.Partition.Source, p.Partition.Index, p.Offset)
}

// Of returns the position in a message's context, or nil if its input gave none.
func Of(ctx context.Context) *Position {
	position, _ := ctx.Value(positionKey{}).(*Position)
	return position
}

// A HaltError is a nack that names the first record which the output refused. The input delivers the records before
// it as a batch of their own, so that they can be committed, and then that record alone until it is accepted.
type HaltError struct {
	Offset int64
	Cause  error
}

func (e *HaltError) Error() string { return e.Cause.Error() }

func (e *HaltError) Unwrap() error { return e.Cause }
