package changelog

import (
	"errors"
	"fmt"
)

type operation uint8

const (
	opInsert operation = iota
	opUpdate
	opDelete
)

// An event is one message in the terms that all formats share. One without changes is skipped.
type event struct {
	database, table []byte
	millis          int64 // 0 if unknown
	truncate        bool

	op      operation
	changes []change
	schema  encodings // what the message's own schema says
	key     [][]byte  // the source's primary key, if the message names it

	// omitsNulls says that a field which an update's row lacks has become null. Otherwise it has not changed.
	omitsNulls bool
}

type change struct {
	row value // for a delete, the row that goes
	old value // for an update, the earlier values of some or all fields; may be absent
}

// add records a change whose row came from the named member of the message.
func (e *event) add(source string, row, old value) error {
	if !row.isObject() {
		return fmt.Errorf("%q must hold a row as a JSON object", source)
	}
	if !old.isObject() {
		if old.present() && !old.isNull() {
			return errors.New("the old values must be a JSON object")
		}
		old = value{}
	}
	e.changes = append(e.changes, change{row: row, old: old})
	return nil
}

// addImages records a change of a format that has a before and an after image.
func (e *event) addImages(root value) error {
	if e.op == opDelete {
		return e.add("before", root.get("before"), value{})
	}
	return e.add("after", root.get("after"), root.get("before"))
}

func unknownOperation(format, field string, op value) error {
	if op.kind() != '"' {
		return fmt.Errorf("the message has no %q, so it is not in the format %s: check format", field, format)
	}
	return fmt.Errorf("%q is %.24q, which is no operation of the format %s", field, op.text(), format)
}
