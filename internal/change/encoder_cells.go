package change

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

var one = codec.Value{Form: codec.Literal, Data: []byte("1")}

// encodeCells adds the current message's cells. An aggregate's cell holds what the message adds to the total.
func (e *Encoder) encodeCells() error {
	first, anyPresent, anyDynamic := len(e.batch.cells), false, false
	for i := range e.Schema.Columns {
		column, v := &e.Schema.Columns[i], e.columnValues[i]
		if column.Aggregate == schema.Count && column.Source.IsZero() {
			v = one
		}
		if v.Form != codec.Absent {
			e.present[i], anyPresent = true, true
		}
		anyDynamic = anyDynamic || column.Dynamic
		var err error
		switch {
		case v.Form == codec.Absent && e.Absent == PolicyError:
			err = fmt.Errorf("%s is absent", column.Source)
		case v.Form == codec.Absent && e.Absent == PolicySkip:
		case column.Dynamic:
			err = e.encodeDynamic(i, v)
		case v.Form == codec.Absent:
			err = e.encodeCell(i, nil, codec.Value{Form: codec.Null})
		default:
			err = e.encodeCell(i, nil, v)
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", column, err)
		}
	}
	if !anyPresent {
		return errors.New("the message has none of the declared fields")
	}
	e.change.cells = span{uint32(first), uint32(len(e.batch.cells))}
	e.change.complete = !anyDynamic && len(e.batch.cells)-first == len(e.Schema.Columns)
	return nil
}

func (e *Encoder) encodeDynamic(i int, object codec.Value) error {
	if object.Form == codec.Absent || object.Form == codec.Null {
		return nil
	}
	column := &e.Schema.Columns[i]
	return e.members.Members(object, func(qualifier []byte, v codec.Value) error {
		if codec.IsRepaired(qualifier) {
			return fmt.Errorf("key %.100q: %w", qualifier, codec.ErrRepaired)
		}
		if p := e.Position; p != nil && p.Column.Compare(column.Family, qualifier) == 0 {
			return fmt.Errorf("key %q names the position cell", qualifier)
		}
		if j, declared := e.Schema.Find(column.Family, qualifier); declared {
			if slices.Equal(e.Schema.Columns[j].Source.Field, append(slices.Clip(column.Source.Field), string(qualifier))) {
				return nil // that column stores this very member, with its own type
			}
			return fmt.Errorf("key %q names a declared column, which has another source", qualifier)
		}
		if err := e.encodeCell(i, qualifier, v); err != nil {
			return fmt.Errorf("key %.100q: %w", qualifier, err)
		}
		return nil
	})
}

// encodeCell adds a value or a null. The qualifier is only for a dynamic column.
func (e *Encoder) encodeCell(i int, qualifier []byte, v codec.Value) (err error) {
	b, column := e.batch, &e.Schema.Columns[i]
	null := column.Format.IsNull(v)
	if column.Aggregate == schema.Count && !column.Source.IsZero() { // it counts values of any type
		null, v = v.Form == codec.Null, one
	}
	if null && (e.Nulls == PolicySkip || column.Aggregate != schema.Plain) {
		return nil
	}
	c := Cell{start: uint32(len(b.arena)), Column: uint16(i), erase: null && e.Nulls == PolicyDelete}
	arena := append(b.arena, qualifier...) //nolint:gocritic // stored below
	if c.split = uint32(len(arena)); !null {
		arena, err = column.Format.AppendCell(arena, v)
	} else if !c.erase {
		arena = column.Format.AppendNull(arena)
	}
	b.arena, c.end = arena, uint32(len(arena))

	// One oversized cell would make the server refuse every row sent with it.
	size := hbase.CellOverhead + int(e.change.key.end-e.change.key.start) + len(column.Family) + len(e.qualifierOf(b, &c)) + int(c.end-c.split)
	switch {
	case err != nil:
		return err
	case size > e.maxCellBytes:
		return fmt.Errorf("the cell has %d bytes, and hbase.server.keyvalue.maxsize allows %d", size, e.maxCellBytes)
	case int(e.change.size)+size > maxChangeBytes:
		return fmt.Errorf("the message's cells pass the limit of %d bytes", maxChangeBytes)
	}
	e.change.size += uint32(size)
	e.change.erases = e.change.erases || c.erase
	b.cells = append(b.cells, c)
	return nil
}

func (s *Rules) qualifierOf(b *Batch, c *Cell) []byte {
	if column := &s.Schema.Columns[c.Column]; !column.Dynamic {
		return column.Qualifier
	}
	return b.at(c.qualifier())
}

// encodeMark notes where the message stands in its source.
func (e *Encoder) encodeMark() error {
	b := e.batch
	at, position := &b.Marks[e.change.Message], b.Positions[e.change.Message]
	lasting := position != nil && position.Partition.Lasting()
	if lasting && e.Position.Source.IsZero() {
		at.Source = e.sourceName(position.Partition)
		at.Partition = position.Partition.Index
	}
	if !e.Position.Source.IsZero() {
		v := e.extras[sourceValue]
		if len(bytes.TrimSpace(v.Data)) == 0 {
			return errors.New("position.source: the value is absent, null or empty")
		}
		at.Source = string(v.Data)
	}
	var err error
	switch {
	case !e.Position.Sequence.IsZero():
		at.Sequence, err = e.number(sequenceValue, &bigint)
	case !lasting:
		err = errors.New("totals need each message's position, and this input gives none; read Kafka or JetStream, or set position.sequence")
	default:
		at.Identity, at.Sequence = position.Partition.Identity, position.Offset
	}
	return err
}

// sourceName is a topic's or a stream's name, followed by the subjects that are read of it, with spaces between.
// Consumers of different subjects do not keep in step, so each needs a position of its own.
func (e *Encoder) sourceName(p *delivery.Partition) string {
	if len(p.Subjects) == 0 || !e.Position.Sequence.IsZero() {
		return p.Source
	}
	if e.named != p {
		e.named = p
		e.name = p.Source + " " + strings.Join(p.Subjects, " ")
	}
	return e.name
}
