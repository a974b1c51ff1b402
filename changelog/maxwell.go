package changelog

import (
	"bytes"
	"strings"
)

func (w *worker) readMaxwell(root value, e *event) error {
	e.database, e.table = root.get("database").text(), root.get("table").text()
	seconds, _ := root.get("ts").integer()
	e.millis = seconds * 1000
	switch kind := lower(root.get("type")); {
	case kind == "insert" || kind == "bootstrap-insert":
		e.op = opInsert
	case kind == "update":
		e.op = opUpdate
	case kind == "delete":
		e.op = opDelete
	case kind == "heartbeat" || kind == "bootstrap-start" || kind == "bootstrap-complete" ||
		strings.HasPrefix(kind, "table-") || strings.HasPrefix(kind, "database-"):
		return nil
	default:
		return unknownOperation("maxwell", "type", root.get("type"))
	}
	e.key, e.omitsNulls = root.get("primary_key_columns").texts(e.key), true
	if e.op == opUpdate && len(e.key) == 0 && len(w.key) == 0 {
		for _, field := range w.kafkaKeyFields() { // {"database":"shop","table":"orders","pk.id":1}
			if name, ok := bytes.CutPrefix(field.name, []byte("pk.")); ok {
				e.key = append(e.key, name)
			}
		}
	}
	return e.add("data", root.get("data"), root.get("old"))
}
