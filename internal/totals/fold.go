package totals

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

var zero = codec.Value{Form: codec.Literal, Data: []byte("0")}

// A rowState is a row's totals, packed so that it takes one allocation: the position cell and then each aggregate's
// cell, all with their lengths first. A length of 0 means absent or null, and a value follows a marker byte.
type rowState struct {
	packed []byte
	stamp  int64 // the highest of those cells
}

func appendPacked(dst, value []byte) []byte {
	if value == nil {
		return append(dst, 0)
	}
	return append(append(binary.AppendUvarint(dst, uint64(len(value)+1)), 1), value...)
}

func (r *cellReader) packed() []byte {
	if marked := r.bytes(); len(marked) > 0 {
		return marked[1:]
	}
	return nil
}

// A blockedError stops the whole output, because the fault is the operator's and every row is likely to share it.
type blockedError struct{ error }

// A folder adds messages to one row's totals at a time. It is not safe for concurrent use.
type folder struct {
	*change.Rules
	aggregates []int // the columns that are aggregates
	slots      []int // by column: its index in aggregates

	places        []change.Mark
	values, trial [][]byte // by aggregate; nil for null
	scratch       []byte   // holds the sums of the current row
}

func newFolder(s *change.Rules) *folder {
	f := &folder{Rules: s, slots: make([]int, len(s.Schema.Columns))}
	for i := range s.Schema.Columns {
		if s.Schema.Columns[i].Aggregate != schema.Plain {
			f.slots[i], f.aggregates = len(f.aggregates), append(f.aggregates, i)
		}
	}
	f.values, f.trial = make([][]byte, len(f.aggregates)), make([][]byte, len(f.aggregates))
	return f
}

// stateOf packs a stored row. It is safe for concurrent use.
func (f *folder) stateOf(row hbase.Row) (state rowState, err error) {
	if !row.Exists() {
		return state, nil
	}
	var position []byte
	values := make([][]byte, len(f.aggregates))
	for cell := range row.Cells() {
		state.stamp = max(state.stamp, cell.Stamp)
		i, declared := f.Schema.Find(cell.Family, cell.Qualifier)
		if !declared {
			position = cell.Value
			continue
		}
		column := &f.Schema.Columns[i]
		if err := column.Format.Check(cell.Value); err != nil {
			return state, fmt.Errorf("column %s: %w", column, err)
		}
		if !column.Format.IsNullCell(cell.Value) {
			values[f.slots[i]] = cell.Value
		}
	}
	if position == nil && !f.Position.Adopt {
		return state, errors.New("the row has totals but no position, so it is not known which messages they hold; set position.adopt to continue from them")
	}
	state.packed = appendPacked(nil, position)
	for _, value := range values {
		state.packed = appendPacked(state.packed, value)
	}
	return state, nil
}

// begin unpacks a row. like is the place of one of its messages.
func (f *folder) begin(state rowState, like *change.Mark) (err error) {
	f.places, f.scratch = f.places[:0], f.scratch[:0]
	r := cellReader{rest: state.packed}
	if position := r.packed(); position != nil {
		if f.places, err = parsePositionCell(f.places, position, like); err != nil {
			return blockedError{err}
		}
	}
	for i := range f.values {
		f.values[i] = r.packed()
	}
	return nil
}

// add folds in one message, unless the row already holds it. After an error the row is as it was.
func (f *folder) add(b *change.Batch, c *change.Change) (folded bool, err error) {
	at := b.Marks[c.Message]
	i, known := slices.BinarySearchFunc(f.places, at, comparePartitions)
	for j := range f.places {
		// A broker that has just learnt to give topic ids has not changed its topics.
		if p := &f.places[j]; p.Source == at.Source && p.Identity != at.Identity && p.Identity != "" && at.Identity != "" {
			return false, blockedError{fmt.Errorf("%q is not the one that these totals were counted from, since it was deleted and made again "+
				"or is on another cluster. To go on from the same totals, name a new position.column and set position.adopt", at.Source)}
		}
	}
	switch {
	case known && !isAfter(&at, &f.places[i]):
		return false, nil
	case f.Position.Keyed && (!known && len(f.places) > 0 || len(f.places) > 1):
		other := f.places[(i+1)%len(f.places)]
		return false, fmt.Errorf("position.keyed is set, but the row also has messages from %q partition %d", other.Source, other.Partition)
	case !known && len(appendPositionCell(nil, f.places))+len(at.Source)+len(at.Identity)+32 > maxPositionBytes-len(f.places)*10:
		return false, fmt.Errorf("the row has messages from so many sources that its position cell would pass %d bytes", maxPositionBytes)
	}
	copy(f.trial, f.values)
	for _, cell := range b.CellsOf(c) {
		if column := &f.Schema.Columns[cell.Column]; column.Aggregate != schema.Plain {
			total := &f.trial[f.slots[cell.Column]]
			if *total, err = f.combine(column, *total, b.ValueOf(cell)); err != nil {
				return false, fmt.Errorf("column %s: %w", column, err)
			}
		}
	}
	if f.values, f.trial = f.trial, f.values; known {
		f.places[i] = at
	} else {
		f.places = slices.Insert(f.places, i, at)
	}
	return true, nil
}

func (f *folder) combine(column *schema.Column, total, value []byte) (combined []byte, err error) {
	switch {
	case total == nil:
		return value, nil
	case column.Aggregate == schema.Min || column.Aggregate == schema.Max:
		if (column.Format.Compare(value, total) < 0) == (column.Aggregate == schema.Min) {
			return value, nil
		}
		return total, nil
	}
	start := len(f.scratch)
	f.scratch, err = column.Format.AppendSum(f.scratch, total, value)
	return f.scratch[start:], err
}

// end packs the row. As in SQL, a count of nothing is 0, and the others are null.
func (f *folder) end() []byte {
	start := len(f.scratch)
	f.scratch = appendPositionCell(f.scratch, f.places)
	position := f.scratch[start:]
	start = len(f.scratch)
	f.scratch = appendPacked(f.scratch, position)
	for i, value := range f.values {
		if column := &f.Schema.Columns[f.aggregates[i]]; value == nil && column.Aggregate == schema.Count {
			value, _ = column.Format.AppendCell(nil, zero)
		}
		f.scratch = appendPacked(f.scratch, value)
	}
	return slices.Clone(f.scratch[start:])
}
