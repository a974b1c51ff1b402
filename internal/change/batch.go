package change

import (
	"errors"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/origin"
)

// A Batch is the messages of one WriteBatch call and the changes made of them. It belongs to that call, except from
// when it is queued until done closes, when it belongs to its flush.
//
// Changes and cells hold no pointers, so that the collector need not look at them.
type Batch struct {
	Messages service.MessageBatch
	Bytes    int // of the messages
	*storage

	Failures map[int]error // by message; a badMessage or another reason that it is not stored
	Done     chan struct{}
}

// storage is the memory of a batch, which is used again once the batch is settled.
type storage struct {
	Positions []*origin.Position // by message; nil where the input gave none
	Marks     []Mark             // by message, for totals only
	Changes   []Change           // in message order
	cells     []Cell
	arena     []byte
}

var storages = sync.Pool{New: func() any { return new(storage) }}

func newBatch(messages service.MessageBatch) *Batch {
	s := storages.Get().(*storage) // the pool holds nothing else
	s.Positions, s.Changes = slices.Grow(s.Positions, len(messages)), slices.Grow(s.Changes, len(messages))
	return &Batch{Messages: messages, storage: s, Done: make(chan struct{})}
}

func (b *Batch) Recycle() {
	clear(b.Positions)
	*b.storage = storage{b.Positions[:0], b.Marks[:0], b.Changes[:0], b.cells[:0], b.arena[:0]}
	storages.Put(b.storage)
	b.storage = nil
}

// A span is a stretch of a batch's arena or cells.
type span struct{ start, end uint32 }

func (b *Batch) at(s span) []byte { return b.arena[s.start:s.end] }

func (b *Batch) CellsOf(c *Change) []Cell { return b.cells[c.cells.start:c.cells.end] }

// A Change is what one message does to one row.
type Change struct {
	key, cells span
	stamp      int64 // only if it comes from the message
	ttl        int64 // in milliseconds; 0 for none
	Message    int32
	size       uint32 // on the wire
	table      uint16
	deletesRow bool // it is a delete, of the row or its declared columns
	erases     bool // some of its cells are deletes
	complete   bool // it has a cell for every column, and none is dynamic
}

// A Mark is where a message stands in its source, as totals record it.
type Mark struct {
	Source, Identity string
	Partition        int32
	Ordinal          uint32 // among the messages made from one record
	Sequence         int64
}

// Size estimates the change's bytes on the wire.
func (c *Change) Size() int { return int(c.size) }

// Held is the memory that the batch holds, beside the engine's own for each message.
func (b *Batch) Held() int { return b.Bytes + len(b.arena) }

// ValueOf returns a cell's bytes.
func (b *Batch) ValueOf(c Cell) []byte { return b.at(c.value()) }

// A Cell is a dynamic column's qualifier from start to split in the arena, and its value from there to end.
type Cell struct {
	start, split, end uint32
	Column            uint16
	erase             bool
}

func (c Cell) qualifier() span { return span{c.start, c.split} }

func (c Cell) value() span { return span{c.split, c.end} }

func (b *Batch) Fail(message int, err error) {
	if b.Failures == nil {
		b.Failures = map[int]error{}
	}
	b.Failures[message] = err
}

func (b *Batch) Failed(message int32) bool {
	return len(b.Failures) > 0 && b.Failures[int(message)] != nil
}

// A BadMessage is a failure that is the message's own fault. Only these go to the dead letter output.
type BadMessage struct {
	Cause        error
	Number       int // among the messages of this run, if its input gives no position
	DeadLettered bool
}

func (b *BadMessage) Error() string { return b.Cause.Error() }

func AsBad(err error) (*BadMessage, bool) { return errors.AsType[*BadMessage](err) }
