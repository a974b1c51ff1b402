package hbaseoutput

import (
	"errors"
	"fmt"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/origin"
)

var errReordered = errors.New("totals cannot be exact, because a processor such as group_by reordered this partition's messages")

// halts follows each partition through the flushes. When there is no dead letter output, it keeps the messages after a
// bad one from being stored before it. For totals, it also numbers the messages made from one record. Only the current
// flush uses it.
type halts struct {
	deadLetter bool
	position   *change.PositionRules
	partitions map[partitionName]*partitionState
	// stopped halts all messages that have no partition. Totals need that, since such an input brings a nacked message
	// back after newer ones, when it would pass for a repeat.
	stopped error
}

type partitionName struct {
	source string
	index  int32
}

// A partitionState is about the delivery last seen. After a halt, the input's next one starts at or before the bad message.
type partitionState struct {
	partition        *origin.Partition
	delivery, offset int64
	ordinal          uint32 // of the last message among those of its record
	halt             error
}

func newHalts(s *settings, deadLetter bool) halts {
	return halts{deadLetter: deadLetter, position: s.Position, partitions: map[partitionName]*partitionState{}}
}

func (h *halts) stateOf(p *origin.Partition) *partitionState {
	name := partitionName{p.Source, p.Index}
	if h.partitions[name] == nil {
		h.partitions[name] = &partitionState{}
	}
	return h.partitions[name]
}

func (h *halts) apply(batches []*change.Batch) {
	var state *partitionState
	for _, b := range batches {
		for i, position := range b.Positions {
			halt := h.stopped
			if position != nil {
				if state == nil || state.partition != position.Partition {
					state = h.stateOf(position.Partition)
				}
				h.advance(state, b, i)
				halt = state.halt
			}
			switch failed := b.Failed(int32(i)); {
			case halt != nil && !failed:
				b.Fail(i, halt)
			case halt == nil && failed:
				_ = h.haltAt(b, i)
			}
		}
	}
}

func (h *halts) advance(state *partitionState, b *change.Batch, i int) {
	position := b.Positions[i]
	ownSequence := h.position != nil && h.position.Sequence.IsZero()
	switch {
	case state.partition != position.Partition || state.delivery != position.Delivery:
		*state = partitionState{partition: position.Partition, delivery: position.Delivery, offset: position.Offset}
	case position.Offset == state.offset:
		state.ordinal++
	case position.Offset > state.offset:
		state.offset, state.ordinal = position.Offset, 0
	case ownSequence:
		b.Fail(i, &change.BadMessage{Cause: errReordered})
	}
	if ownSequence {
		b.Marks[i].Ordinal = state.ordinal
	}
}

// haltAt stops what follows a failed message, unless that goes to the dead letter output. It returns the followers' error.
func (h *halts) haltAt(b *change.Batch, i int) error {
	if _, bad := change.AsBad(b.Failures[i]); bad && h.deadLetter {
		return nil
	}
	halt := fmt.Errorf("it follows a message that was not stored: %v", b.Failures[i]) //nolint:errorlint // the follower is not bad itself
	if position := b.Positions[i]; position != nil {
		h.stateOf(position.Partition).halt = halt
	} else if h.position != nil {
		h.stopped = halt
	}
	return halt
}
