//go:build integration

package e2e

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOneKeyBlockWritesLooksUpAndScans(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ rowKey, fields, stored string }{
		"integer":   {`{field: id, type: BIGINT}`, `"id":-2`, i64(-2)},
		"text":      {`{field: id, type: INT, encoding: text}`, `"id":42`, "42"},
		"reversed":  {`{field: id, reverse: true}`, `"id":"abc"`, "cba"},
		"salted":    {`{field: id, separator: _, salt: {hex_chars: 2}}`, `"id":"Zoë"`, salt("Zoë", 2) + "_Zoë"},
		"composite": {`{parts: [{field: a}, {field: b, type: INT}, {field: c}], separator: "|"}`, `"a":"x","b":124,"c":"y|z"`, "x|" + i32(124) + "|y|z"},
		"all": {
			`{parts: [{field: a}, {field: at, type: TIMESTAMP(3), reverse: true}], separator: "#", salt: {hex_chars: 1, parts: 1}}`,
			`"a":"x","at":"1970-01-01T00:00:01.500Z"`, salt("x", 1) + "#x#" + i64(math.MaxInt64-1500),
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f")
			schema, row := `families: {f: {n: INT}}, row_key: `+c.rowKey, `{`+c.fields+`,"n":7}`
			s.write(schema, row)
			s.requireCells(cells{c.stored + " f:n": i32(7)})
			require.Equal(t, []string{`{` + c.fields + `,"n":7,"again":{"n":7}}`}, s.collect(scan(schema), lookup(schema+`, target: again`)))
		})
	}
}

func TestAnAmbiguousKeyIsABadMessage(t *testing.T) {
	s := newScene(t, "f")
	s.write(`row_key: {parts: [{field: a}, {field: b}], separator: "-"}, families: {f: {n: INT}}`+deadLetters,
		`{"a":"x","b":"y-z","n":1}`, `{"a":"x-y","b":"z","n":2}`)
	s.requireCells(cells{"x-y-z f:n": i32(1)})
	s.requireEach(s.take(), "ambiguous")
}

func TestDynamicQualifiers(t *testing.T) {
	s := newScene(t, "f", "g")
	const schema = keyedByID + `families: {f: {"*": {type: INT, field: counts}}, g: {s: STRING}}`
	s.write(schema+byOp+`, nulls: delete`,
		`{"id":"a","counts":{"x":1,"y":2},"s":"kept"}`, `{"id":"a","counts":{"y":null,"é":3}}`,
		`{"id":"b","counts":{"x":1}}`, `{"id":"b","op":"delete"}`, `{"id":"b","counts":{"z":4}}`)
	s.requireCells(cells{"a f:x": i32(1), "a f:é": i32(3), "a g:s": "kept", "b f:z": i32(4)})
	require.Equal(t, []string{`{"id":"a","counts":{"x":1,"é":3},"s":"kept"}`, `{"id":"b","counts":{"z":4}}`}, s.collect(scan(schema)))
}

func TestNestedShape(t *testing.T) {
	s := newScene(t, "f", "g")
	const schema, row = keyedByID + `shape: nested, families: {f: {n: INT}, g: {n: STRING}}`, `{"id":"a","f":{"n":1},"g":{"n":"x"}}`
	s.write(schema, row, `{"id":"b","f":null}`)
	s.requireCells(cells{"a f:n": i32(1), "a g:n": "x", "b f:n": ""})
	require.Equal(t, []string{row, `{"id":"b","f":{"n":null}}`}, s.collect(scan(schema)))
	require.Equal(t, []string{`{"f":{"n":1},"g":{"n":"x"}}`, `{"f":{"n":null},"g":{"n":null}}`}, s.collect(fromFile, lookup(schema)))
}

func TestATableForEachMessage(t *testing.T) {
	s := newScene(t)
	s.give(`{"to":"eu","id":"r","n":1}`, `{"to":"us","id":"r","n":2}`, `{"to":"elsewhere","id":"r","n":3}`)
	output := upsert(oneColumn + `, tables: ["${TABLE}_eu", "${TABLE}_us"], create_table: true` + deadLetters)
	s.run(pipeline(fromFile, strings.Replace(output, `"${TABLE}"`, `"${TABLE}_${! this.to }"`, 1)))
	s.requireTable(s.name+"_eu", cells{"r f:n": i32(1)})
	s.requireTable(s.name+"_us", cells{"r f:n": i32(2)})
	s.requireEach(s.take(), "`tables` does not list")
}

func TestCreateTableMakesWhatIsMissing(t *testing.T) {
	s := newScene(t)
	table := s.name + ":made"
	s.env["TABLE"] = table
	const salted = `create_table: true, row_key: {field: id, salt: {hex_chars: 1}}, `
	s.write(salted+`families: {f: {n: INT}}`, `{"id":"a","n":1}`)
	regions, err := hbase.Witness.Regions(s.ctx, table)
	s.must(err)
	require.Greater(t, len(regions), 1)
	for _, region := range regions[1:] {
		require.Regexp(t, `^[1-9a-f]$`, region.Start)
	}
	s.write(salted+`families: {g: {n: INT}}`, `{"id":"a","n":2}`)
	s.requireTable(table, cells{salt("a", 1) + "a f:n": i32(1), salt("a", 1) + "a g:n": i32(2)})
}
