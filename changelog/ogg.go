package changelog

import (
	"bytes"
	"slices"
	"time"
)

func (*worker) readOGG(root value, e *event) error {
	e.table = root.get("table").text()
	if dot := bytes.LastIndexByte(e.table, '.'); dot >= 0 {
		e.database, e.table = e.table[:dot], e.table[dot+1:]
	}
	e.millis = oggMillis(root.get("op_ts").text())
	switch op := root.get("op_type"); lower(op) {
	case "i":
		e.op = opInsert
	case "u":
		e.op = opUpdate
	case "d":
		e.op = opDelete
	case "t":
		e.truncate = true
		return nil
	default:
		return unknownOperation("ogg", "op_type", op)
	}
	e.key = root.get("primary_keys").texts(e.key)
	if err := e.addImages(root); err != nil {
		return err
	}
	c := &e.changes[0]
	c.row, c.old = withoutMissing(c.row), withoutMissing(c.old)
	return nil
}

// oggMillis reads op_ts, whose date and time are joined by a space, a T or a colon. Without a zone it counts as UTC.
func oggMillis(text []byte) int64 {
	const dateLength = len(time.DateOnly)
	if len(text) <= dateLength {
		return 0
	}
	joined := string(text[:dateLength]) + "T" + string(text[dateLength+1:])
	for _, layout := range []string{"2006-01-02T15:04:05", time.RFC3339} {
		if at, err := time.Parse(layout, joined); err == nil {
			return at.UnixMilli()
		}
	}
	return 0
}

// withoutMissing drops the <column>_isMissing markers of older OGG versions, and the columns that they mark.
func withoutMissing(image value) value {
	const suffix = "_isMissing"
	isMarker := func(m member) bool { return bytes.HasSuffix(m.name, []byte(suffix)) }
	if !slices.ContainsFunc(image.members, isMarker) {
		return image
	}
	return edited(slices.DeleteFunc(slices.Clone(image.members), func(m member) bool {
		return isMarker(m) || image.get(string(m.name)+suffix).isTrue()
	}))
}
