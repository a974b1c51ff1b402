package changelog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A row is one result.
type row struct {
	op   operation
	json []byte
}

var (
	null = value{raw: []byte("null")}

	// editedMark stands for the bytes of an object whose members no longer match the message.
	editedMark = []byte("{")
)

func edited(members []member) value { return value{raw: editedMark, members: members} }

// lacks returns the first of the names that the object does not have.
func (v value) lacks(names [][]byte) []byte {
	for _, name := range names {
		if !v.get(string(name)).present() {
			return name
		}
	}
	return nil
}

// addRows turns a change into one row, or two if its key changed.
func (w *worker) addRows(e *event, c change) error {
	if e.op != opUpdate || len(c.old.members) == 0 {
		return w.addRow(e, e.op, c.row)
	}
	key := w.key
	if len(key) == 0 {
		key = e.key
	}
	if len(key) == 0 {
		return errors.New("the message does not name its key, so a changed key would leave the old row behind: " +
			"set key to the fields of the row key")
	}
	moved := slices.ContainsFunc(key, func(name []byte) bool {
		was, is := c.old.get(string(name)), c.row.get(string(name))
		return was.present() && is.present() && !w.placeholder.matches(is) && !sameValue(was, is)
	})
	if !moved {
		return w.addRow(e, opUpdate, w.completed(e, c, func(name []byte) bool {
			return slices.ContainsFunc(key, func(field []byte) bool { return bytes.Equal(field, name) })
		}))
	}
	old := slices.Clone(c.old.members)
	for _, field := range c.row.members {
		if !c.old.get(string(field.name)).present() {
			old = append(old, field)
		}
	}
	if err := w.addRow(e, opDelete, edited(old)); err != nil {
		return err
	}
	return w.addRow(e, opInsert, w.completed(e, c, func([]byte) bool { return true }))
}

// completed returns an update's row with the fields that only its old values name. Those that did not change are
// taken over if they are needed: the key always, and everything for a row that starts afresh under a new key.
func (w *worker) completed(e *event, c change, needed func(name []byte) bool) value {
	result := c.row
	for i, old := range c.old.members {
		at := i // Two full images list their fields in one order.
		if at >= len(result.members) || !bytes.Equal(result.members[at].name, old.name) {
			at = slices.IndexFunc(result.members, func(m member) bool { return bytes.Equal(m.name, old.name) })
		}
		switch {
		case at < 0 && e.omitsNulls:
			result = edited(append(result.members, member{name: old.name, value: null}))
		case at < 0 && needed(old.name):
			result = edited(append(result.members, old))
		case at >= 0 && w.placeholder.matches(result.members[at].value) && !old.isNull() && needed(old.name):
			result.members[at] = old
			result = edited(result.members)
		}
	}
	return result
}

func (w *worker) addRow(e *event, op operation, image value) error {
	if name := image.lacks(w.key); name != nil {
		return fmt.Errorf("the row has no field %q, which key names: check its spelling and letter case", name)
	}
	json, err := w.render(e, op, image)
	w.rows = append(w.rows, row{op: op, json: json})
	return err
}

// render decodes a row's fields. A row that needs no change stays a part of the message.
func (w *worker) render(e *event, op operation, image value) ([]byte, error) {
	if len(image.raw) > len(editedMark) && !slices.ContainsFunc(image.members, func(m member) bool {
		return w.encodingOf(e, m) != nil || w.placeholder.matches(m.value)
	}) {
		return image.raw, nil
	}
	out := w.scratch[:0]
	out = append(out, '{')
	for _, field := range image.members {
		if w.placeholder.matches(field.value) {
			if op == opInsert {
				return nil, fmt.Errorf("the row has a new key, but the source left out the value of %q: on "+
					"PostgreSQL, set the table's REPLICA IDENTITY to FULL", field.name)
			}
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, field.name) // The scanner has validated it.
		decode := w.encodingOf(e, field)
		if decode == nil {
			decode = keep
		}
		var err error
		if out, err = decode(append(out, ':'), field.value); err != nil {
			return nil, fmt.Errorf("field %q: %w", field.name, err)
		}
	}
	out = append(out, '}')
	w.scratch = out
	return bytes.Clone(out), nil
}

func (w *worker) encodingOf(e *event, field member) encoding {
	if field.isNull() {
		return nil
	}
	if decode := w.encodings[string(field.name)]; decode != nil {
		return decode
	}
	return e.schema[string(field.name)]
}
