package hbase

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/tsuna/gohbase/pb"
)

// maxRowsPerWrite keeps calls under the size at which servers log a warning about large batches.
const maxRowsPerWrite = 5000

// sampleRows is how many rows are encoded before room is made for the rest.
const sampleRows = 32

// Field numbers of MutationProto.
const (
	mutationRowField        = 1
	mutationTypeField       = 2
	mutationStampField      = 4
	mutationAttributeField  = 5
	mutationDurabilityField = 6
	mutationCellCountField  = 8
)

// Mutations is the changes to items 0 to Len()-1, sorted by row. An item can be encoded and applied more than once,
// and concurrently with others, so its cells must carry stamps that make this harmless.
type Mutations interface {
	Len() int
	Row(item int) []byte
	// Size estimates the item's encoded bytes.
	Size(item int) int
	// Encode gives w the item's cells. There must be at least one, or a DeleteRow.
	Encode(item int, w *MutationWriter)
}

// A MutationWriter encodes one item's cells straight into a request. It starts a new Put or Delete whenever the kind
// of cell or the TTL changes, so group them.
type MutationWriter struct {
	multi      *multi
	durability pb.MutationProto_Durability
	item       int32
	cell       Cell // Row is the item's

	count    int // cells in the open mutation; 0 if none is open
	deleting bool
	ttl      int64
}

// Put adds a value. A ttl above 0 is its life in milliseconds.
func (w *MutationWriter) Put(family, qualifier, value []byte, stamp, ttl int64) {
	w.add(Put, family, qualifier, value, stamp, ttl)
}

// Delete adds a DeleteColumn or DeleteFamily marker.
func (w *MutationWriter) Delete(kind CellType, family, qualifier []byte, stamp int64) {
	w.add(kind, family, qualifier, nil, stamp, 0)
}

func (w *MutationWriter) add(kind CellType, family, qualifier, value []byte, stamp, ttl int64) {
	if deleting := kind != Put; deleting != w.deleting || ttl != w.ttl {
		w.finish()
		w.deleting, w.ttl = deleting, ttl
	}
	c := &w.cell
	c.Type, c.Family, c.Qualifier, c.Value, c.Stamp = kind, family, qualifier, value, stamp
	w.multi.cells.bytes = appendCell(w.multi.cells.bytes, c)
	w.count++
}

// DeleteRow hides every cell of the row at or below the stamp. On the wire it is a Delete with no cells, which is why
// finish never sends one.
func (w *MutationWriter) DeleteRow(stamp int64) {
	w.finish()
	body := w.open(pb.MutationProto_DELETE)
	body.bytes = appendVarintField(appendBytesField(body.bytes, mutationRowField, w.cell.Row), mutationStampField, uint64(stamp))
	w.multi.closeAction()
}

func (w *MutationWriter) open(kind pb.MutationProto_MutationType) *buffer {
	w.multi.openAction(w.item, actionMutationField)
	body := w.multi.body
	body.bytes = appendVarintField(appendVarintField(body.bytes, mutationTypeField, uint64(kind)), mutationDurabilityField, uint64(w.durability))
	return body
}

// finish ends the open mutation. It names no row, since the server takes that from the first cell.
func (w *MutationWriter) finish() {
	if w.count == 0 {
		return
	}
	kind := pb.MutationProto_PUT
	if w.deleting {
		kind = pb.MutationProto_DELETE
	}
	body := w.open(kind)
	body.bytes = appendVarintField(body.bytes, mutationCellCountField, uint64(w.count))
	if w.ttl > 0 {
		var mark int
		var millis [8]byte
		binary.BigEndian.PutUint64(millis[:], uint64(w.ttl))
		body.bytes, mark = openMessage(body.bytes, mutationAttributeField)
		body.bytes = appendBytesField(appendBytesField(body.bytes, 1, []byte("_ttl")), 2, millis[:])
		closeMessage(body.bytes, mark)
	}
	w.multi.closeAction()
	w.count = 0
}

func (w *MutationWriter) encode(mutations Mutations, item int32) {
	w.item, w.cell.Row = item, mutations.Row(int(item))
	mutations.Encode(int(item), w)
	w.finish()
}

// Written is the outcome of a write.
type Written struct {
	// Failed holds the items that are not confirmed. The rest are in a synced WAL.
	Failed map[int]error
	// Bytes is the size of the cells sent, repeats included.
	Bytes int64
}

// Mutate applies every item, waiting out faults. An item fails with a RejectedError, or with another error if ctx ended.
func (t *Table) Mutate(ctx context.Context, mutations Mutations) Written {
	op := &writeOperation{table: t, mutations: mutations}
	t.dispatch(ctx, "writing", Forever, mutations.Len(), op)
	return op.written
}

type writeOperation struct {
	table     *Table
	mutations Mutations

	mu      sync.Mutex // guards written
	written Written
}

func (op *writeOperation) row(item int32) []byte { return op.mutations.Row(int(item)) }

func (op *writeOperation) weight(item int32, _ int) int {
	return max(op.mutations.Size(int(item)), callWeight/maxRowsPerWrite+1)
}

func (op *writeOperation) giveUp(item int32, err error) {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.written.Failed == nil {
		op.written.Failed = map[int]error{}
	}
	op.written.Failed[int(item)] = err
}

// newWriter names the durability, since the table's own could be one that confirms before the WAL is synced.
func (op *writeOperation) newWriter() *MutationWriter {
	w := &MutationWriter{multi: newMulti(), durability: pb.MutationProto_SYNC_WAL}
	if op.table.fsync.Load() {
		w.durability = pb.MutationProto_FSYNC_WAL
	}
	return w
}

func (op *writeOperation) release(w *MutationWriter) {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.written.Bytes += int64(len(w.multi.cells.bytes))
	w.multi.release()
}

func (op *writeOperation) send(ctx context.Context, call []regionItems) []failure {
	w := op.newWriter()
	defer op.release(w)
	for _, part := range call {
		w.multi.openRegion(part.region)
		for i, item := range part.items {
			if w.encode(op.mutations, item); i == sampleRows {
				w.multi.reserve(len(part.items) - i)
			}
		}
		w.multi.closeRegion()
	}
	return w.multi.send(ctx, op.table.client, call[0].region.endpoint(), "write", nil)
}
