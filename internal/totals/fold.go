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

func isBlocked(err error) bool {
	_, blocked := errors.AsType[blockedError](err)
	return blocked
}

const startAfresh = "To go on from the same totals, name a new position.column and set position.adopt"

// A folder adds messages to one row's totals at a time. It is not safe for concurrent use.
type folder struct {
	*change.Rules
	aggregates []int // the columns that are aggregates
	slots      []int // by column: its index in aggregates

	kinships map[[2]string]kinship // of the sources that have met

	marks         []change.Mark
	values, trial [][]byte // by aggregate; nil for null
	scratch       []byte   // holds the sums of the current row
}

func newFolder(s *change.Rules) *folder {
	f := &folder{Rules: s, kinships: map[[2]string]kinship{}, slots: make([]int, len(s.Schema.Columns))}
	for i := range s.Schema.Columns {
		if s.Schema.Columns[i].Aggregate != schema.Plain {
			f.slots[i] = len(f.aggregates)
			f.aggregates = append(f.aggregates, i)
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
	stored := make([]bool, len(f.aggregates))
	for cell := range row.Cells() {
		state.stamp = max(state.stamp, cell.Stamp)
		i, declared := f.Schema.Find(cell.Family, cell.Qualifier)
		if !declared {
			position = cell.Value
			continue
		}
		stored[f.slots[i]] = true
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
	// Every write holds every aggregate, so this one has counted none of the messages that the position has passed.
	if i := slices.Index(stored, false); i >= 0 && position != nil {
		return state, blockedError{fmt.Errorf("a row has a position but no column %s, so that aggregate is newer than the others "+
			"and lacks their messages. To add one, give it an hbase_upsert and a position.column of its own, and read the "+
			"topic again. Or have it count from now on: name a new position.column and set position.adopt",
			&f.Schema.Columns[f.aggregates[i]])}
	}
	state.packed = appendPacked(nil, position)
	for _, value := range values {
		state.packed = appendPacked(state.packed, value)
	}
	return state, nil
}

// begin unpacks a row. like is the mark of one of its messages.
func (f *folder) begin(state rowState, like *change.Mark) (err error) {
	f.marks, f.scratch = f.marks[:0], f.scratch[:0]
	r := cellReader{rest: state.packed}
	if position := r.packed(); position != nil {
		if f.marks, err = parsePositionCell(f.marks, position, like); err != nil {
			return blockedError{err}
		}
	}
	for i := range f.values {
		f.values[i] = r.packed()
	}
	return nil
}

// holds reports whether the row has already folded in a message. If not, stranger is one of its other partitions, if any.
func (f *folder) holds(at *change.Mark) (held bool, stranger *change.Mark, err error) {
	for i := range f.marks {
		stored := &f.marks[i]
		kin := f.relate(stored, at)
		// A broker that has just learnt to give topic ids has not changed its topics.
		if kin != unrelated && stored.Identity != at.Identity && stored.Identity != "" && at.Identity != "" {
			return false, nil, blockedError{fmt.Errorf("%q is not the one that these totals were counted from, since it was "+
				"deleted and made again or is on another cluster. %s", at.Source, startAfresh)}
		}
		switch {
		case kin == unrelated || kin == apart || stored.Partition != at.Partition:
			stranger = stored
		case isAfter(at, stored):
		case kin == covering:
			held = true
		default:
			err = blockedError{fmt.Errorf("these totals hold some messages of %q through a consumer of %q, and it is not "+
				"known which. Start the consumer after sequence %d", at.Source, stored.Source, stored.Sequence)}
		}
	}
	if held {
		return true, nil, nil
	}
	return false, stranger, err
}

func (f *folder) relate(stored, at *change.Mark) kinship {
	switch {
	case stored.Source == at.Source:
		return covering
	case stored.Identity == "" || at.Identity == "": // a source of the user's own may have spaces in it
		return unrelated
	}
	pair := [2]string{stored.Source, at.Source}
	kin, known := f.kinships[pair]
	if !known {
		kin = relate(stored.Source, at.Source)
		f.kinships[pair] = kin
	}
	return kin
}

// add folds in one message, unless the row already holds it. After an error the row is as it was.
func (f *folder) add(b *change.Batch, c *change.Change) (folded bool, err error) {
	at := b.Marks[c.Message]
	held, stranger, err := f.holds(&at)
	if held || err != nil {
		return false, err
	}
	i, known := slices.BinarySearchFunc(f.marks, at, comparePartitions)
	switch {
	case f.Position.Keyed && stranger != nil:
		return false, fmt.Errorf("position.keyed is set, but the row also has messages from %q partition %d",
			stranger.Source, stranger.Partition)
	case !known && len(appendPositionCell(nil, f.marks))+len(at.Source)+len(at.Identity)+32 > maxPositionBytes-len(f.marks)*10:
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
	f.values, f.trial = f.trial, f.values
	if known {
		f.marks[i] = at
	} else {
		f.marks = slices.Insert(f.marks, i, at)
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
	f.scratch = appendPositionCell(f.scratch, f.marks)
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
