package fromflink

import (
	"slices"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

// An hbaseReader is a scan or a lookup.
type hbaseReader struct {
	*reader
	*hbaseTable
}

func (t *translator) readHBase(tb *table) (*hbaseReader, error) {
	h, err := t.hbaseTable(tb)
	return &hbaseReader{&reader{tb, set[use]{}}, h}, err
}

// existence is the need to know whether a row was found, apart from what it holds.
func (h *hbaseReader) existence() use { return use{reader: h.reader} }

// hbaseColumns returns the columns of rows that lie at a path. missed is Bloblang that says whether no row was found.
func (t *translator) hbaseColumns(h *hbaseReader, at codec.Path, key value, missed string) []value {
	return t.columns(h.table, func(column flinksql.Column) value {
		switch {
		case column.Metadata != "":
			return failed(column.Line, "column %q: HBase metadata can be written but not read", column.Name)
		case column.Type.Fields == nil:
			return key
		}
		fields := make([]value, len(column.Type.Fields))
		for i, qualifier := range column.Type.Fields {
			path := append(slices.Clip(at), column.Name, qualifier.Name)
			fields[i] = storedAt(qualifier, path, use{h.reader, column.Name, qualifier.Name})
			fields[i].code = "this" + steps(path) // HBase's values are already in form
		}
		family := row(column.Line, fields, missed)
		family.uses = set[use]{h.existence(): true, {h.reader, column.Name, ""}: true}
		return family
	})
}

// component returns the fields that read what the job needs.
//
// Flink asks for every declared column of each family that the query uses, and a row with none of them is not found.
// Where finding the row matters, this asks for the same. Elsewhere a row of nulls and no row are alike, and it asks
// only for the columns used.
func (h *hbaseReader) component(line flinksql.Line, key *block, findingMatters bool) (*block, error) {
	families := set[string]{}
	for u := range h.needs {
		families[u.column] = true
	}
	b, empty := h.schema(key, func(family, qualifier string) bool {
		return findingMatters && families[family] || h.needs[use{h.reader, family, qualifier}]
	})
	if empty {
		return nil, line.Errorf("a query that uses only the row key of %q is not supported: Flink then finds rows by cells that the table does not declare; use a column of a family too", h.name())
	}
	return b, nil
}

func (t *translator) scan(tb *table) (*flow, error) {
	h, err := t.readHBase(tb)
	if err != nil {
		return nil, err
	}
	key := storedAt(h.rowKey, codec.Path{h.rowKey.Name})
	s := &source{reader: h.reader, input: func() (*block, error) {
		b, err := h.component(tb.Line, h.keyField(), true)
		if err != nil {
			return nil, err
		}
		tb.takeAll("sink.", "lookup.")
		return newBlock().set("hbase_scan", b).note(tb.rest()...), nil
	}}
	return &flow{source: s, columns: t.hbaseColumns(h, nil, key, "false")}, nil
}
