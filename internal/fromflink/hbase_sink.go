package fromflink

import (
	"fmt"
	"slices"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

var flushOptions = []string{
	"sink.buffer-flush.max-size", "sink.buffer-flush.max-rows", "sink.buffer-flush.interval",
	"sink.flush-buffer.size", "sink.batch.max-size", "sink.flush-buffer.timeout",
	"sink.requests.max-inflight", "sink.requests.max-buffered", "sink.parallelism",
}

var retryOptions = []string{"sink.max-request-write-attempts", "sink.request-timeout", "sink.fail-on-timeout"}

// finishUpsert adds Flink's handling of nulls, and returns the comment on the options that are left.
func finishUpsert(tb *table, b *block, from *changes) []string {
	if from != nil && from.format == "debezium" {
		b.set("absent", "skip").note("A field is missing only where Debezium says that it has not changed. Flink would store the placeholder.")
	} else {
		b.set("absent", "as_null").note("As in Flink, a missing field is a null.")
	}
	if tb.flag("sink.ignore-null-value") {
		b.set("nulls", "skip")
	}
	tb.choice("sink.ignore-delete", "false")
	tb.takeAll("lookup.")
	return slices.Concat(
		tb.tuning("Not carried over, since the default batching is faster:", flushOptions...),
		tb.tuning("Not carried over, since an outage is waited out:", retryOptions...),
		tb.rest())
}

// upsertWholeRows returns the output for messages that are shaped like the table's rows.
func (t *translator) upsertWholeRows(tb *table) (*block, error) {
	h, err := t.hbaseTable(tb)
	if err != nil {
		return nil, err
	}
	b, _ := h.schema(h.keyField(), func(string, string) bool { return true })
	for _, column := range tb.writable() {
		if column.Metadata != "" {
			t.writeMetadata(tb, b, column, storedAt(column, codec.Path{column.Name}))
		}
	}
	notes := tb.tuning("For hbase_lookup, these become its cache:", "lookup.cache", "lookup.cache.max-rows", "lookup.cache.ttl",
		"lookup.partial-cache.max-rows", "lookup.partial-cache.expire-after-write", "lookup.partial-cache.expire-after-access",
		"lookup.partial-cache.cache-missing-key", "lookup.partial-cache.caching-missing-key")
	notes = append(finishUpsert(tb, b, nil), notes...)
	return newBlock().set("hbase_upsert", b).note(notes...), tb.err
}

func (t *translator) writeMetadata(tb *table, b *block, column flinksql.Column, v value) {
	typ, known := map[string]dataType{"timestamp": instantType, "ttl": bigIntType}[column.Metadata]
	if !known {
		tb.fail(column.Errorf("column %q: an HBase table's metadata is 'timestamp' or 'ttl'", column.Name))
		return
	}
	v = t.cast(column.Line, v, typ)
	tb.fail(firstError(column.Line, v))
	b.set(column.Metadata, v.source(inline()))
}

// writeHBase returns the output that stores values, which are fitted to the table's writable columns.
func (t *translator) writeHBase(r *route, tb *table, values []value) (*block, error) {
	h, err := t.hbaseTable(tb)
	if err != nil {
		return nil, err
	}
	key := named(values, h.rowKey.Name)[0]
	if err := r.keyBy(key); err != nil {
		return nil, err
	}
	b := h.head.set("row_key", key.source(keyBlock(key.typ))).set("families", families(values))
	for i, column := range tb.writable() {
		switch {
		case column.Metadata == "":
		case r.grouped:
			return nil, column.Errorf("the metadata column %q is not supported with GROUP BY: totals need their own stamps, and never expire", column.Name)
		default:
			t.writeMetadata(tb, b, column, values[i])
		}
	}
	if i := slices.IndexFunc(values, hasAggregate); i >= 0 {
		t.position(tb, b, values[i].name)
	}
	return newBlock().set("hbase_upsert", b).note(finishUpsert(tb, b, r.source.changes)...), tb.err
}

func families(values []value) *block {
	uses := map[string]int{}
	for _, family := range values {
		for _, qualifier := range family.fields {
			uses[qualifier.name]++
		}
	}
	b := newBlock()
	for _, family := range values {
		if family.fields == nil {
			continue
		}
		qualifiers := newBlock()
		for _, v := range family.fields {
			qualifiers.set(v.name, cell(v, uses[v.name] > 1))
		}
		b.set(family.name, qualifiers)
	}
	return b
}

// cell returns a column's entry. Its type alone will do if its field has the qualifier's name and no other column does.
func cell(v value, shared bool) content {
	typ := v.typ.stored().String()
	if v.aggregate == "" && !shared && slices.Equal(v.field, codec.Path{v.name}) {
		return typ
	}
	b := inline().set("type", typ)
	if v.aggregate != "" {
		b.set("aggregate", v.aggregate)
	}
	if v.code == "" { // COUNT(*)
		return b
	}
	return v.source(b)
}

// position names the cell that guards totals. Two INSERTs into one table each get their own.
func (t *translator) position(tb *table, b *block, family string) {
	column := family + ":_position"
	for i := 2; slices.Contains(t.positions, tb.address+" "+column); i++ {
		column = fmt.Sprint(family, ":_position", i)
	}
	t.positions = append(t.positions, tb.address+" "+column)
	b.set("position", newBlock().set("column", column)).note(
		"Each row records here the last offsets that its totals hold, so a replay adds nothing twice.",
		"To continue from the totals that Flink left, start at its offsets and add adopt: true.",
		"If all of a row's messages come through one partition, add keyed: true, which is much faster.")
}
