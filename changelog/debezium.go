package changelog

import (
	"bytes"
	"errors"
	"slices"
)

func (w *worker) readDebezium(root value, e *event) error {
	op, source := root.get("op"), root.get("source")
	if op.kind() != '"' || !source.isObject() && !root.get("after").present() && !root.get("before").present() {
		if isDebeziumNotice(root) {
			return nil
		}
		return w.readFlattened(root, e)
	}
	e.database, e.table = source.get("db").text(), source.get("table").text()
	if e.millis, _ = source.get("ts_ms").integer(); e.millis == 0 { // Old connectors stamp snapshots with 0.
		e.millis, _ = root.get("ts_ms").integer()
	}
	if hasRow, err := e.setDebeziumOperation(op); !hasRow {
		return err
	}
	before := root.get("before")
	switch {
	case e.op == opDelete && !before.isObject():
		return w.addDeleteByKafkaKey(e)
	case e.op == opUpdate && before.isObject() && len(w.key) == 0:
		for _, field := range w.kafkaKeyFields() {
			e.key = append(e.key, field.name)
		}
	case e.op == opUpdate && !before.isObject():
		// Debezium sends a changed primary key as a delete and a create, but says nothing of other fields.
		if key := (value{members: w.kafkaKeyFields()}); len(key.members) > 0 && key.lacks(w.key) != nil {
			return errors.New("the update has no before image, and key is not the source's primary key, so a " +
				"changed key would go unnoticed: on PostgreSQL, set the table's REPLICA IDENTITY to FULL")
		}
	}
	return e.addImages(root)
}

func (e *event) setDebeziumOperation(op value) (hasRow bool, err error) {
	switch lower(op) {
	case "c", "r":
		e.op = opInsert
	case "u":
		e.op = opUpdate
	case "d":
		e.op = opDelete
	case "t":
		e.truncate = true
		return false, nil
	case "m":
		return false, nil
	default:
		return false, unknownOperation("debezium", "op", op)
	}
	return true, nil
}

// isDebeziumNotice recognises a heartbeat, a schema change and a transaction's boundary.
func isDebeziumNotice(root value) bool {
	return len(root.members) == 1 && root.get("ts_ms").present() ||
		root.get("source").isObject() && (root.get("ddl").present() || root.get("tableChanges").present()) ||
		root.get("status").present() && root.get("event_count").present() && root.get("data_collections").present()
}

// readFlattened reads what Debezium's ExtractNewRecordState leaves: the row, perhaps with fields named __*.
func (w *worker) readFlattened(root value, e *event) error {
	if root.get("op_type").present() && root.get("op_ts").present() ||
		root.get("type").present() && root.get("database").present() && root.get("data").present() {
		return errors.New("the message is a change from Canal, Maxwell or OGG, not from Debezium: check format")
	}
	e.op = opUpdate
	e.database, e.table = root.get("__db").text(), root.get("__table").text()
	if e.millis, _ = root.get("__source_ts_ms").integer(); e.millis == 0 {
		e.millis = w.kafkaMillis()
	}
	if op := root.get("__op"); op.kind() == '"' {
		if hasRow, err := e.setDebeziumOperation(op); !hasRow {
			return err
		}
	}
	deleted := root.get("__deleted")
	if !deleted.present() {
		if w.tombstones == tombstonesUnset && w.kafkaKeyText() != "" {
			return errors.New("the message is a flattened row without __deleted, so its topic can only show " +
				"deletes as tombstones: set tombstones to delete, or to skip if you want none")
		}
		return e.add("the message", root, value{})
	}
	if deleted.isTrue() {
		e.op = opDelete
	}
	return e.add("the message", edited(slices.DeleteFunc(root.members, func(m member) bool {
		return bytes.Equal(m.name, []byte("__deleted"))
	})), value{})
}
