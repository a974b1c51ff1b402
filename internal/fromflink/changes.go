package fromflink

import (
	"slices"
	"strings"

	"github.com/connect/connect/codec"
)

// changes describes a source that updates and deletes rows.
type changes struct {
	format     string
	settings   *block
	primaryKey []value
	// typed is true if messages say how their fields are encoded. Flink does not look at that.
	typed bool
}

func readChanges(tb *table, k *kafkaTable, columns []value) *changes {
	format := strings.TrimSuffix(k.format, "-json")
	if tb.connector == upsertKafkaConnector {
		format = "upsert_kafka"
	}
	if format == "json" {
		return nil
	}
	if k.keyPrefix != "" || k.keyOnly && tb.connector == kafkaConnector {
		tb.fail(tb.Errorf("key.fields-prefix is not supported on a changing source, nor is EXCEPT_KEY with a change format"))
	}
	c := &changes{format: format, settings: newBlock().set("format", format), typed: tb.flag(k.formatPrefix+"schema-include") || format == "canal"}
	for _, name := range []string{"database", "table"} {
		if option, found := tb.take(k.formatPrefix + name + ".include"); found {
			c.settings.set(name+"_include", tb.wholeMatch(option, option.Value))
		}
	}
	for _, name := range tb.PrimaryKey {
		c.primaryKey = append(c.primaryKey, named(columns, name)...)
	}
	return c
}

func (c *changes) processor(r *reader, identity set[use]) *block {
	var key []string
	encodings := newBlock()
	for _, column := range r.Columns {
		if !isPhysical(column) {
			continue
		}
		if identity[use{r, column.Name, ""}] || slices.Contains(r.PrimaryKey, column.Name) {
			key = append(key, column.Name)
		}
		typ, _ := scalarType(column.Type)
		if c.typed && r.needsColumn(column.Name) && (typ.is(codec.String) || typ.Kind.IsInteger() || typ.isFloating()) {
			encodings.set(column.Name, "none")
		}
	}
	if key != nil {
		c.settings.set("key", key).note("An update that changes these fields deletes the old row.")
	}
	if encodings.Content != nil {
		c.settings.set("encodings", encodings).note("Flink takes these fields as they are, whatever the message says of their types.")
	}
	return newBlock().set("changelog", c.settings)
}
