//go:build integration

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestScanSelects(t *testing.T) {
	s := newScene(t)
	s.create(s.name, []string{"f", "g"}, "b", "b2")
	s.putAt(s.name, 1000, cells{"a1 f:n": i32(1), "a1 f:s": "x", "b1 f:n": i32(2), "b1 g:x": "x", "b4 g:x": "x"})
	s.putAt(s.name, 2000, cells{"a1 f:s": "y", "b2 f:n": i32(3), "b3 f:n": ""})
	s.putAt(s.name, 3000, cells{"c1 f:n": i32(5)})
	require.ElementsMatch(t, []string{`{"id":"a1","n":1,"s":"y"}`, `{"id":"b1","n":2}`, `{"id":"b2","n":3}`, `{"id":"b3","n":null}`, `{"id":"c1","n":5}`},
		s.collect(scan(twoColumns)))
	for settings, want := range map[string]string{
		`parallelism: 1`: "a1@2000 b1@1000 b2@2000 b3@2000 c1@3000",
		`parallelism: 1, start_row: b1, stop_row: 'b\x33'`: "b1@1000 b2@2000",
		`parallelism: 1, prefix: b, start_row: b2`:         "b2@2000 b3@2000",
		`prefix: b, start_row: c`:                          "",
		`limit: 3`:                                         "a1@2000 b1@1000 b2@2000",
		`parallelism: 1, time_range: {start: 2000, end: "1970-01-01T00:00:03Z"}`: "a1@2000 b2@2000 b3@2000",
	} {
		got := s.collect(scan(twoColumns+", "+settings), `{mapping: 'root = "%s@%v".format(this.id, @hbase_timestamp)'}`)
		require.Equal(t, want, strings.Join(got, " "), settings)
	}
}

func TestScanFlagsARowThatDoesNotFitAndGoesOn(t *testing.T) {
	s := newScene(t, "f")
	s.put(cells{"a f:n": i64(1), "b f:n": i32(2)})
	s.requireEach(s.collect(scan(oneColumn), showErrors), "column f:n", `{"id":"b","n":2}`)
}

func TestRowsLargerThanAReplyComeWhole(t *testing.T) {
	s := newScene(t, "f")
	stored := cells{"b f:q": "small", "d f:q": "small"}
	const cellBytes, width = 50_000, 2*serverReplyLimit/50_000 + 1
	for _, row := range []string{"a", "c"} {
		for i := range width {
			stored[fmt.Sprintf("%s f:q%02d", row, i)] = strings.Repeat(row, cellBytes)
		}
	}
	s.put(stored)
	const schema, measure = keyedByID + `families: {f: {"*": STRING}}`, `{mapping: 'root = [this.f.length(), this.f.values().join("").length()]'}`
	wide, small := fmt.Sprintf("[%d,%d]", width, width*cellBytes), "[1,5]"
	require.Equal(t, []string{wide, small, wide, small}, s.collect(scan(schema), measure))
	require.Equal(t, []string{wide, small, wide}, s.collect(scan(schema+`, limit: 3`), measure))
	s.createTopic(1)
	s.produce(0, `{"id":"a"}`, `{"id":"b"}`, `{"id":"c"}`, `{"id":"d"}`)
	require.Equal(t, []string{wide, small, wide, small}, s.collect(fromKafka(ungrouped), lookup(schema), measure))
}

func TestScanIntoUpsertCopiesCellForCell(t *testing.T) {
	s := newScene(t)
	s.create(s.name, []string{"f"}, "r010", "r020")
	stored := s.flinkCells()
	stored["sparse f:i32"], stored["literal f:s"] = i32(1), "null\x00"
	s.put(stored)
	s.run(pipeline(scan(allTypes), upsert(allTypes+`, create_table: true`)), "output.hbase_upsert.table="+s.name+"_copy")
	s.requireTable(s.name+"_copy", stored)
}
