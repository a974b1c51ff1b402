package changelog

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/connect/connect/internal/delivery"
)

// readUpsert reads a plain row. Flink can leave the key's fields out of the value, so the Kafka key supplies them.
func (w *worker) readUpsert(root value, e *event) error {
	e.op, e.millis = opUpdate, w.kafkaMillis()
	if w.kafkaKeyText() == "" {
		return e.add("the message", root, value{})
	}
	key, schema, err := w.kafkaKey()
	if err != nil {
		if len(w.key) > 0 && w.tombstones == tombstonesDelete {
			return err
		}
		return e.add("the message", root, value{})
	}
	for _, field := range key.members {
		own := root.get(string(field.name))
		if !own.present() {
			if decode := schema[string(field.name)]; decode != nil {
				e.schema = e.schema.with(string(field.name), decode)
			}
			root = edited(append(root.members, field))
		} else if w.tombstones == tombstonesDelete && !sameValue(own, field.value) {
			return fmt.Errorf("field %q differs from the Kafka key, so a tombstone would delete the wrong row: "+
				"check key, or set tombstones to skip", field.name)
		}
	}
	return e.add("the message", root, value{})
}

func (w *worker) readTombstone(e *event) error {
	tombstone, _ := w.msg.MetaGet(delivery.MetadataTombstone)
	switch {
	case w.tombstones != tombstonesDelete:
		return nil
	case tombstone == "" && w.kafkaKeyText() == "": // a blank line in a file
		return nil
	}
	e.millis = w.kafkaMillis()
	return w.addDeleteByKafkaKey(e)
}

func (w *worker) addDeleteByKafkaKey(e *event) error {
	key, schema, err := w.kafkaKey()
	if err != nil {
		return fmt.Errorf("the delete has no row, and %w", err)
	}
	e.op, e.schema = opDelete, schema
	return e.add("the Kafka key", key, value{})
}

// kafkaKey returns the record's key as an object. A key that is a single value gets the name of the one key field.
func (w *worker) kafkaKey() (value, encodings, error) {
	text := w.kafkaKeyText()
	if text == "" {
		return value{}, nil, errors.New("the metadata kafka_key is empty")
	}
	key, schema, err := w.unwrap(&w.keyScanner, []byte(text))
	if key.isObject() {
		return key, schema, nil
	}
	if err != nil {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || strings.HasPrefix(text, "Struct{") {
			return value{}, nil, errors.New("the Kafka key is neither JSON nor plain text: set the metadata " +
				"kafka_key to a JSON object first")
		}
		key.raw, _ = jsontext.AppendQuote(nil, text)
	}
	if len(w.key) != 1 {
		return value{}, nil, errors.New("the Kafka key is a single value: set key to the one field that it stands for")
	}
	return edited([]member{{name: w.key[0], value: key}}), nil, nil
}

// kafkaKeyFields returns the members of a Kafka key that is a JSON object.
func (w *worker) kafkaKeyFields() []member {
	key, _, _ := w.unwrap(&w.keyScanner, []byte(w.kafkaKeyText()))
	if !key.isObject() {
		return nil
	}
	return key.members
}

func (w *worker) kafkaKeyText() string {
	text, _ := w.msg.MetaGet(delivery.MetadataKey)
	return text
}

func (w *worker) kafkaMillis() int64 {
	stamp, _ := w.msg.MetaGetMut("kafka_timestamp_ms")
	if millis, ok := stamp.(int64); ok {
		return millis
	}
	text, _ := w.msg.MetaGet("kafka_timestamp_ms")
	millis, _ := strconv.ParseInt(text, 10, 64)
	return millis
}

func sameValue(a, b value) bool {
	return a.isNull() == b.isNull() && bytes.Equal(a.text(), b.text())
}
