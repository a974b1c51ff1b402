package hbaseoutput

import (
	"errors"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/origin"
)

// A batch is the messages of one WriteBatch call and the changes made of them. It belongs to that call, except from
// when it is queued until done closes, when it belongs to its flush.
//
// Changes and cells hold no pointers, so that the collector need not look at them.
type batch struct {
	messages service.MessageBatch
	bytes    int // of the messages
	*storage

	failures map[int]error // by message; a badMessage or another reason that it is not stored
	done     chan struct{}
}

// storage is the memory of a batch, which is used again once the batch is settled.
type storage struct {
	positions []*origin.Position // by message; nil where the input gave none
	places    []place            // by message, for totals only
	changes   []change           // in message order
	cells     []cell
	arena     []byte
}

var storages = sync.Pool{New: func() any { return new(storage) }}

func newBatch(messages service.MessageBatch) *batch {
	s := storages.Get().(*storage) // the pool holds nothing else
	s.positions, s.changes = slices.Grow(s.positions, len(messages)), slices.Grow(s.changes, len(messages))
	return &batch{messages: messages, storage: s, done: make(chan struct{})}
}

func (b *batch) recycle() {
	clear(b.positions)
	*b.storage = storage{b.positions[:0], b.places[:0], b.changes[:0], b.cells[:0], b.arena[:0]}
	storages.Put(b.storage)
	b.storage = nil
}

// A span is a stretch of a batch's arena or cells.
type span struct{ start, end uint32 }

func (b *batch) at(s span) []byte { return b.arena[s.start:s.end] }

func (b *batch) cellsOf(c *change) []cell { return b.cells[c.cells.start:c.cells.end] }

// A change is what one message does to one row.
type change struct {
	key, cells span
	stamp      int64 // only if it comes from the message
	ttl        int64 // in milliseconds; 0 for none
	message    int32
	size       uint32 // on the wire
	table      uint16
	deletesRow bool // it is a delete, of the row or its declared columns
	erases     bool // some of its cells are deletes
	complete   bool // it has a cell for every column, and none is dynamic
}

// A cell is a dynamic column's qualifier from start to split in the arena, and its value from there to end.
type cell struct {
	start, split, end uint32
	column            uint16
	erase             bool
}

func (c cell) qualifier() span { return span{c.start, c.split} }

func (c cell) value() span { return span{c.split, c.end} }

func (b *batch) fail(message int, err error) {
	if b.failures == nil {
		b.failures = map[int]error{}
	}
	b.failures[message] = err
}

func (b *batch) failed(message int32) bool {
	return len(b.failures) > 0 && b.failures[int(message)] != nil
}

// A badMessage is a failure that is the message's own fault. Only these go to the dead letter output.
type badMessage struct {
	error
	number       int // among the messages of this run, if its input gives no position
	deadLettered bool
}

func asBad(err error) (*badMessage, bool) { return errors.AsType[*badMessage](err) }
