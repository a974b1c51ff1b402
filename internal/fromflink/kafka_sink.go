package fromflink

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/connect/connect/codec"
)

func (t *translator) writeKafka(r *route, tb *table, values []value) (*block, error) {
	k := readKafkaTable(tb, "json")
	if tb.fail(r.refuseTotals()); r.source.changes != nil && tb.connector == kafkaConnector {
		tb.fail(r.line.Errorf("a kafka table in plain JSON can't hold updates and deletes: use upsert-kafka"))
	}
	if tb.err != nil {
		return nil, tb.err
	}
	b := t.kafkaConnection(tb)
	b.set("topic", tb.topic(topicName, "must be one topic's name"))

	var mapping []string
	if k.keyFields != nil {
		mapping = append(mapping, "meta flink_key = "+k.writeKey(r, tb, values))
		b.set("key", "${! @flink_key }")
	}
	var body []value
	for i, column := range tb.writable() {
		switch {
		case column.Metadata == "timestamp":
			v := t.cast(column.Line, values[i], instantType)
			tb.fail(v.err)
			mapping = append(mapping, "meta flink_timestamp = sql_coalesce("+v.code+", now()).ts_unix_milli()")
			b.set("timestamp_ms", "${! @flink_timestamp }")
		case column.Metadata != "":
			return nil, column.Errorf("column %q: writing the metadata %.40q is not supported", column.Name, column.Metadata)
		case !k.onlyInKey(column.Name):
			body = append(body, values[i])
		}
	}
	object, err := jsonObject(r.line, body, timeLayouts[tb.choice(k.formatPrefix+"timestamp-format.standard", "sql", "iso-8601")], "")
	tb.fail(err)
	if r.source.changes != nil {
		mapping = append(mapping, `meta kafka_tombstone_message = @changelog_op == "-D"`)
		object = `if @changelog_op == "-D" { "" } else { ` + object + " }"
	}
	r.reshape(strings.Join(append(mapping, "root = "+object), "\n"))

	tb.choice(k.formatPrefix+"encode.ignore-null-fields", "false")
	tb.take(k.formatPrefix + "encode.decimal-as-plain-number") // the number is the same either way
	tb.choice("sink.partitioner", "default")
	tb.choice("sink.delivery-guarantee", "at-least-once", "none")
	tb.choice("sink.semantic", "at-least-once", "none")
	tb.takeAll("scan.", "properties.group.id")
	return newBlock().set("redpanda", b).note(tb.rest()...), tb.err
}

// writeKey returns Bloblang for the same bytes as Flink's key, since they choose the partition and drive compaction.
func (k *kafkaTable) writeKey(r *route, tb *table, values []value) string {
	var key []value
	var parts []string
	for i, name := range k.keyFields {
		v := named(values, name)[0]
		if !v.typ.Kind.IsInteger() && !slices.ContainsFunc([]codec.Kind{codec.String, codec.Boolean, codec.Date}, v.typ.is) {
			tb.fail(tb.Errorf("the key field %q is %s, but only strings, integers, booleans and dates are supported in a key", name, v.typ))
		}
		opening := ","
		if i == 0 {
			opening = "{"
		}
		member, _ := jsontext.AppendQuote([]byte(opening), strings.TrimPrefix(name, k.keyPrefix)) // names are UTF-8
		key = append(key, v)
		parts = append(parts, quote(string(member)+":")+" + sql_json("+v.code+")")
	}
	tb.fail(r.keyBy(key...))
	if k.keyFormat == "raw" {
		return "sql_coalesce(" + key[0].code + `, "")`
	}
	return strings.Join(parts, " + ") + ` + "}"`
}
