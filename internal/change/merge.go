package change

import (
	"runtime"
	"slices"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

const warmRows = 32

// Merged writes each group as the fewest cells that leave the row as its changes would, applied in order.
type Merged struct {
	*Rows
	Rules *Rules
	// KeepsOneVersion, if set, says which families drop a cell's older version when it is written.
	KeepsOneVersion func(family []byte) bool
	Stamp           int64 // of the flush; unused if the messages bring their own
}

// Size implements hbase.Mutations.
func (m *Merged) Size(group int) int {
	size := 0
	for _, ref := range slices.Backward(m.At(group)) {
		_, c := m.Change(ref)
		if size += int(c.size); c.complete || c.deletesRow {
			break
		}
	}
	return size
}

// Encode implements hbase.Mutations.
func (m *Merged) Encode(group int, w *hbase.MutationWriter) {
	if group%warmRows == 0 {
		m.warm(group, min(group+warmRows, m.Len()))
	}
	refs := m.At(group)
	deleteStamp, putStamp := m.Stamp, m.Stamp+1
	if !m.Rules.Stamp.IsZero() {
		_, c := m.Change(refs[0])
		deleteStamp, putStamp = c.stamp, c.stamp
	}
	// A marker goes out even if a put follows it, because it must also hide the versions stored before this flush.
	var erased cellSet
	for i, ref := range slices.Backward(refs) {
		b, c := m.Change(ref)
		if c.deletesRow {
			m.encodeDelete(w, deleteStamp)
			refs = refs[i+1:]
			break
		}
		if !c.erases {
			continue
		}
		for _, cell := range b.CellsOf(c) {
			if column := &m.Rules.Schema.Columns[cell.Column]; cell.erase && erased.add(column, b, cell) {
				w.Delete(hbase.DeleteColumn, column.Family, m.Rules.qualifierOf(b, &cell), deleteStamp)
			}
		}
	}
	if m.KeepsOneVersion != nil && putStamp > 0 {
		m.hideOlderVersions(w, refs, putStamp-1)
	}
	m.EncodePuts(w, refs, putStamp)
}

// hideOlderVersions puts a marker beneath each cell that will expire. HBase drops a replaced version only when it next
// compacts, so without one that version would show again once the cell has gone.
func (m *Merged) hideOlderVersions(w *hbase.MutationWriter, refs []int32, stamp int64) {
	var seen cellSet
	for _, ref := range slices.Backward(refs) {
		b, c := m.Change(ref)
		for _, cell := range slices.Backward(b.CellsOf(c)) {
			column := &m.Rules.Schema.Columns[cell.Column]
			if seen.add(column, b, cell) && !cell.erase && c.ttl > 0 && m.KeepsOneVersion(column.Family) {
				w.Delete(hbase.DeleteColumn, column.Family, m.Rules.qualifierOf(b, &cell), stamp)
			}
		}
	}
}

// warm reads a little of each row's last change. In key order the changes lie all over memory, and loads that don't
// depend on one another wait for it together instead of in turn.
func (m *Merged) warm(from, to int) {
	var sink uint32
	for _, end := range m.Ends[from:to] {
		b, c := m.Change(m.Items[end-1])
		if sink += uint32(b.arena[c.key.start]); c.cells.end > c.cells.start {
			sink += b.cells[c.cells.start].start + b.cells[c.cells.end-1].end + uint32(b.arena[min(int(c.key.start)+64, len(b.arena)-1)])
		}
	}
	runtime.KeepAlive(sink)
}

func (m *Merged) encodeDelete(w *hbase.MutationWriter, stamp int64) {
	if m.Rules.DeleteRow {
		w.DeleteRow(stamp)
		return
	}
	for i := range m.Rules.Schema.Columns {
		if column := &m.Rules.Schema.Columns[i]; column.Dynamic {
			w.Delete(hbase.DeleteFamily, column.Family, nil, stamp)
		} else {
			w.Delete(hbase.DeleteColumn, column.Family, column.Qualifier, stamp)
		}
	}
}

// EncodePuts writes the last value of each plain column, unless that is a delete.
func (m *Merged) EncodePuts(w *hbase.MutationWriter, refs []int32, stamp int64) {
	var written cellSet
	for _, ref := range slices.Backward(refs) {
		b, c := m.Change(ref)
		for _, cell := range slices.Backward(b.CellsOf(c)) {
			if column := &m.Rules.Schema.Columns[cell.Column]; written.add(column, b, cell) && !cell.erase && column.Aggregate == schema.Plain {
				w.Put(column.Family, m.Rules.qualifierOf(b, &cell), b.ValueOf(cell), stamp, c.ttl)
			}
		}
		if c.complete {
			return
		}
	}
}

// A cellSet holds the columns of one row. For up to 256 declared ones it allocates nothing.
type cellSet struct {
	declared [4]uint64
	others   map[cellName]struct{}
}

type cellName struct {
	column    uint16
	qualifier string
}

// add reports whether the cell's column is new to the set.
func (s *cellSet) add(column *schema.Column, b *Batch, c Cell) bool {
	if word, bit := int(c.Column/64), uint64(1)<<(c.Column%64); !column.Dynamic && word < len(s.declared) {
		isNew := s.declared[word]&bit == 0
		s.declared[word] |= bit
		return isNew
	}
	if s.others == nil {
		s.others = map[cellName]struct{}{}
	}
	before := len(s.others)
	s.others[cellName{c.Column, string(b.at(c.qualifier()))}] = struct{}{}
	return len(s.others) > before
}
