package delivery

import (
	"context"
	"errors"
	"fmt"
)

// A Partition is one ordered log while this process reads it. Gaining the same log again makes a new Partition.
type Partition struct {
	Kind     PartitionKind
	Source   string // the topic, stream, subject, file or table
	Index    int32
	Subjects []string // the part of a JetStream stream that is read; none for all of it
	Identity string   // changes when Source is deleted and made again; empty if the server has none
	Lease    *Lease   // nil if nobody else can own the partition

	start int64 // in a Backlog, the offset just before the partition's first message
}

// A PartitionKind says what a partition's offsets mean.
type PartitionKind int

// The kinds.
const (
	// Counted offsets are the numbers of the messages in this run, from 1.
	Counted PartitionKind = iota
	// Topic offsets are Kafka's.
	Topic
	// Stream offsets are JetStream's sequence numbers.
	Stream
)

// Lasting reports whether a record has the same offset in every run.
func (p *Partition) Lasting() bool { return p.Kind != Counted }

func (p *Partition) String() string {
	switch {
	case p.Kind == Topic:
		return fmt.Sprintf("topic %q partition %d", p.Source, p.Index)
	case p.Kind == Stream && len(p.Subjects) > 0:
		return fmt.Sprintf("stream %q %v", p.Source, p.Subjects)
	case p.Kind == Stream:
		return fmt.Sprintf("stream %q", p.Source)
	case p.Source == "":
		return "this run"
	}
	return fmt.Sprintf("%q", p.Source)
}

// describe names one record, to follow the word "message".
func (p *Partition) describe(offset int64) string {
	if p.Lasting() {
		return fmt.Sprintf("at %s offset %d", p, offset)
	}
	return fmt.Sprintf("number %d of %s", offset-p.start, p)
}

// A Position is one record's place in its partition. It is also the context of the record's messages, which survives
// every processor where metadata would not. An input can allocate the positions of a whole batch as one slice.
type Position struct {
	context.Context
	Partition *Partition
	Handout   *Handout
	Offset    int64
}

type positionKey struct{}

// Value implements context.Context.
func (p *Position) Value(key any) any {
	if key == (positionKey{}) {
		return p
	}
	return p.Context.Value(key)
}

// Of returns the position in a message's context, or nil if its input gave none.
func Of(ctx context.Context) *Position {
	position, _ := ctx.Value(positionKey{}).(*Position)
	return position
}

// Void reports whether the input will not commit the record this time, whatever the outputs say. A void message must not
// be stored, and needs no nack.
func (p *Position) Void() bool {
	return p.Offset >= p.Handout.limit.Load() || p.Partition.Lease.Lost()
}

// Halt tells the input that the partition stops at this record, and why. Of several halts the lowest offset wins.
func (p *Position) Halt(cause error) {
	if source := p.Handout.source; source != nil && source.advice.Merges {
		source.haltAll(cause)
		return
	}
	p.Handout.stop(halt{p.Partition, p.Offset, cause})
}

// Rivals reports whether another input of this process is still reading the partition of p, and got it to earlier.
func (p *Position) Rivals(earlier *Position) bool {
	other := earlier.Handout.source
	return other != nil && other != p.Handout.source && !other.isClosed() && !earlier.Partition.Lease.Lost()
}

// passingError marks the cause of a bad message that may be good the next time.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// MayPass marks a cause that lies partly outside the message, such as a row that is missing or a server's limit. A
// partition that halts for it tries the record again, if the pipeline allows that.
func MayPass(cause error) error { return passingError{cause} }

// A faultError is a cause that says nothing against the message.
type faultError struct{ error }

func (e faultError) Unwrap() error { return e.error }

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// badMessage words the cause of a halt or a nack.
func badMessage(partition *Partition, offset int64, cause error) error {
	return fmt.Errorf("bad message %s: %w", partition.describe(offset), cause)
}
