package fromflink

import (
	"cmp"
	"slices"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/flinksql"
)

const (
	hbaseConnector       = "hbase"
	kafkaConnector       = "kafka"
	upsertKafkaConnector = "upsert-kafka"
)

// A table is one use of a declared table, with that use's own copy of the options.
type table struct {
	*flinksql.CreateTable
	*options
	connector string
	address   string // what it reads or writes, once its options are read: "hbase table" or "kafka topic"
}

func (tb *table) name() string { return tb.Name[len(tb.Name)-1] }

func (t *translator) openTable(declared *flinksql.CreateTable, hints []flinksql.Option) (*table, error) {
	if err := t.spend(declared.Line, 1000+200*len(declared.Options)); err != nil {
		return nil, err
	}
	tb := &table{CreateTable: declared, options: newOptions(declared.Line, slices.Concat(declared.Options, hints))}
	if tb.connector = strings.ToLower(tb.required("connector").Value); strings.Contains(tb.connector, hbaseConnector) {
		tb.connector = hbaseConnector
	}
	for key, option := range tb.unread {
		t.hasPlaceholders = t.hasPlaceholders || !secretKey.MatchString(key) && strings.Contains(option.Value, "${")
	}
	if tb.legacy {
		tb.takeAll("version", "property-version", "update-mode", "format.derive-schema", "format.property-version")
	}
	tb.fail(t.checkColumns(declared.Columns))
	for _, key := range declared.PrimaryKey {
		if !slices.ContainsFunc(declared.Columns, func(c flinksql.Column) bool { return c.Name == key }) {
			tb.fail(tb.Errorf("the primary key names %q, which is not a column", key))
		}
	}
	return tb, tb.err
}

func (t *translator) checkColumns(columns []flinksql.Column) error {
	seen := set[string]{}
	for _, column := range columns {
		if seen[column.Name] {
			return column.Errorf("%q is declared twice", column.Name)
		}
		seen[column.Name] = true
		if err := fields.CheckLiteral(column.Name); err != nil {
			return column.Errorf("a column's name: %v", err)
		}
		if err := cmp.Or(t.spend(column.Line, 1000+len(column.Name)), t.checkColumns(column.Type.Fields)); err != nil {
			return err
		}
	}
	return nil
}

func (tb *table) unsupported(role, supported string) error {
	return tb.Errorf("connector %.40q is not supported as a %s: use %s", tb.connector, role, supported)
}

func isPhysical(c flinksql.Column) bool { return c.Computed == nil && c.Metadata == "" }

// writable returns the columns that an INSERT fills.
func (tb *table) writable() []flinksql.Column {
	return slices.DeleteFunc(slices.Clone(tb.Columns), func(c flinksql.Column) bool { return c.Computed != nil || c.Virtual })
}

// A reader is a table that a query reads: its source, or the table of a lookup.
type reader struct {
	*table
	needs set[use]
}

func (r *reader) needsColumn(name string) bool { return r.needs[use{r, name, ""}] }

// columns returns the table's values. stored gives those that are not computed.
func (t *translator) columns(tb *table, stored func(flinksql.Column) value) []value {
	var values, inputs []value
	for _, column := range tb.Columns {
		var v value
		if column.Computed == nil {
			v = stored(column)
			v.name = column.Name
			inputs = append(inputs, v)
		}
		values = append(values, v)
	}
	for i, column := range tb.Columns {
		if column.Computed != nil {
			values[i] = t.eval(column.Computed, inputs)
			values[i].name = column.Name
		}
	}
	return values
}

// storedAt returns the value of a column that lies at a path of the message.
func storedAt(column flinksql.Column, path codec.Path, uses ...use) value {
	v := value{field: path, code: "this" + steps(path)}
	if column.Type.Fields != nil {
		fields := make([]value, len(column.Type.Fields))
		for i, field := range column.Type.Fields {
			fields[i] = storedAt(field, append(slices.Clip(path), field.Name), uses...)
		}
		v = row(column.Line, fields, "("+v.code+" == null)")
	} else if typ, err := scalarType(column.Type); err != nil {
		v = failed(column.Line, "column %q: %v", column.Name, err)
	} else {
		v.typ, v.code = typ, "sql_read("+v.code+", "+typ.quoted()+")"
	}
	v.name, v.uses = column.Name, set[use]{}
	for _, u := range uses {
		v.uses[u] = true
	}
	return v
}
