package codec

import (
	"bytes"
	"encoding/hex"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func format(t require.TestingT, name string) *Format {
	parsed, err := ParseType(name)
	require.NoError(t, err)
	return &Format{Type: parsed, NullLiteral: "null"}
}

// valueOf reads one JSON value as a message would bring it.
func valueOf(t require.TestingT, json string) Value {
	e := NewExtractor([]Path{{"v"}})
	require.NoError(t, e.Read([]byte(`{"v":`+json+`}`)))
	return e.Value(0)
}

func encode(f *Format, v Value) ([]byte, error) {
	if f.IsNull(v) {
		return f.AppendNull(nil), nil
	}
	return f.AppendCell(nil, v)
}

func readGolden(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/flink/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestCellsMatchFlinksInBothDirections(t *testing.T) {
	flinks := map[string]string{}
	for line := range strings.Lines(readGolden(t, "types.cells")) {
		parts := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		flinks[parts[0]+" "+parts[1]] = parts[2]
	}
	columns := regexp.MustCompile("`(\\w+)` ([\\w]+(?:\\([\\d,]+\\))?)").FindAllStringSubmatch(readGolden(t, "types.sql"), -1)
	checked := 0
	for line := range strings.Lines(readGolden(t, "types.jsonl")) {
		for _, column := range columns {
			e, f := NewExtractor([]Path{{"id"}, {column[1]}}), format(t, column[2])
			require.NoError(t, e.Read([]byte(line)))
			name := string(e.Value(0).Data) + " f:" + column[1]
			cell, err := encode(f, e.Value(1))
			require.NoError(t, err, name)
			assert.Equal(t, flinks[name], hex.EncodeToString(cell), name)

			stored, _ := hex.DecodeString(flinks[name])
			json, err := f.AppendJSON(nil, stored)
			require.NoError(t, err, name)
			again, err := encode(f, valueOf(t, string(json)))
			require.NoError(t, err, name)
			assert.True(t, bytes.Equal(stored, again), "%s reads as %s", name, json)
			checked++
		}
	}
	assert.Len(t, flinks, checked)
}

// These were also taken from Flink.
func TestOddValuesMatchFlinks(t *testing.T) {
	for _, c := range []struct{ typ, json, cell string }{
		{"TIME(0)", `"03:04:05.678"`, "\x00\xa8\x88\x88"},
		{"TIMESTAMP(0)", `"2020-01-02 03:04:05.678"`, "\x00\x00\x01\x6f\x64\x35\xcf\x2e"},
		{"FLOAT", `1.00000017881393432617187499`, "\x3f\x80\x00\x01"},
		{"DOUBLE", `-0`, "\x80\x00\x00\x00\x00\x00\x00\x00"},
		{"VARCHAR(3)", `"abcdef"`, "abcdef"},
		{"STRING", `1.50`, "1.50"},
		{"STRING", `true`, "true"},
		{"STRING", `{"a": 1.50, "b" : [1, "x\u00e9\/\n"], "c":1e2,"d":100.0,"e":0.00000001}`, `{"a":1.5,"b":[1,"xé/\n"],"c":100.0,"d":100.0,"e":1.0E-8}`},
	} {
		cell, err := encode(format(t, c.typ), valueOf(t, c.json))
		require.NoError(t, err)
		assert.Equal(t, c.cell, string(cell), "%s %s", c.typ, c.json)
	}
}
