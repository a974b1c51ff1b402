//go:build integration

package e2e

import (
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const allTypes = keyedByID + `families: {f: {
	s: STRING, flag: BOOLEAN, i8: TINYINT, i16: SMALLINT, i32: INT, i64: BIGINT, f32: FLOAT, f64: DOUBLE,
	money: "DECIMAL(12,2)", wide: "DECIMAL(38,10)", whole: "DECIMAL(5,0)",
	d: DATE, t: TIME(0), ts: TIMESTAMP(3), instant: TIMESTAMP_LTZ(3), raw: BYTES}}`

func (s *scene) golden(name string) []string {
	text, err := os.ReadFile(filepath.Join(connect.Root, "codec", "testdata", "flink", name))
	s.must(err)
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// flinkCells are what Flink stored for types.jsonl.
func (s *scene) flinkCells() cells {
	stored := cells{}
	for _, line := range s.golden("types.cells") {
		space := strings.LastIndexByte(line, ' ')
		value, err := hex.DecodeString(line[space+1:])
		s.must(err)
		stored[line[:space]] = string(value)
	}
	require.NotEmpty(s, stored)
	return stored
}

func TestWeStoreFlinksBytes(t *testing.T) {
	s := newScene(t, "f")
	s.write(allTypes+`, absent: as_null`, s.golden("types.jsonl")...)
	s.requireCells(s.flinkCells())
}

func TestWeReadFlinksBytes(t *testing.T) {
	s := newScene(t, "f")
	stored := s.flinkCells()
	s.put(maps.Clone(stored))
	rows := s.collect(scan(allTypes + `, parallelism: 1`))
	require.Len(t, rows, len(s.golden("types.jsonl")))
	for _, value := range []string{
		`"s":" padded "`, `"flag":false`, `"i8":-1`, `"i64":-1`, `"money":1.27`, `"wide":9999999999999999999999999999.9999999999`,
		`"d":"1969-12-31"`, `"t":"23:59:59"`, `"ts":"1969-12-31T23:59:59.999Z"`, `"raw":"//4KCw=="`,
	} {
		require.Contains(t, rows[2], value)
	}

	s.give(s.golden("types.jsonl")...)
	for i, row := range s.collect(fromFile, lookup(allTypes)) {
		_, columns, _ := strings.Cut(rows[i], ",")
		require.Equal(t, "{"+columns, row, "a lookup gives the scanned row without its key")
	}

	// Writing is pinned to Flink's bytes above, so equal cells mean that reading lost nothing.
	s.create(s.name, []string{"f"})
	s.write(allTypes, rows...)
	s.requireCells(stored)
}
