package change

import (
	"slices"
	"sync"

	"github.com/connect/connect/internal/delivery"
)

// A Batch is the messages of one WriteBatch call and the changes made of them. It belongs to that call, except from
// when it is queued until Done closes, when it belongs to its flush.
//
// Changes and cells hold no pointers, so that the collector need not look at them.
type Batch struct {
	*delivery.Batch
	*storage
	Bytes int // of the messages
	Done  chan struct{}

	invalid []invalidMessage // in message order
}

type invalidMessage struct {
	index int
	cause error
}

// storage is the memory of a batch, which is used again once the batch is settled.
type storage struct {
	Marks   []Mark   // by message, for totals only
	Changes []Change // in message order
	cells   []Cell
	arena   []byte
}

var storages = sync.Pool{New: func() any { return new(storage) }}

func newBatch(received *delivery.Batch) *Batch {
	s := storages.Get().(*storage) // the pool holds nothing else
	s.Changes = slices.Grow(s.Changes, len(received.Messages))
	return &Batch{Batch: received, storage: s, Done: make(chan struct{})}
}

// Admit rejects the messages that could not be encoded. Batches are encoded in any order, but must be admitted in the
// input's.
func (b *Batch) Admit() {
	b.Number()
	for _, m := range b.invalid {
		b.Reject(m.index, m.cause)
	}
}

// Recycle gives the batch's memory to a later one.
func (b *Batch) Recycle() {
	*b.storage = storage{b.Marks[:0], b.Changes[:0], b.cells[:0], b.arena[:0]}
	storages.Put(b.storage)
	b.storage = nil
}

// A span is a stretch of a batch's arena or cells.
type span struct{ start, end uint32 }

func (b *Batch) at(s span) []byte { return b.arena[s.start:s.end] }

// CellsOf returns a change's cells.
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
	// LastOrdinal is the ordinal that a row stores once it has folded in the record's messages.
	LastOrdinal uint32
	Sequence    int64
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
