//go:build integration

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	twoColumns = keyedByID + `families: {f: {n: INT, s: STRING}}`
	byOp       = `, operation: '${! this.op | "upsert" }'`
)

func TestWhatAMessageDoesToItsRow(t *testing.T) {
	t.Parallel()
	const nulls, partial, remove = `{"id":"r","n":null,"s":null}`, `{"id":"r","n":2}`, `{"id":"r","op":"delete"}`
	for _, c := range []struct {
		name, settings, line string
		want                 cells
	}{
		{"nulls are written", ``, nulls, cells{"r f:n": "", "r f:s": "null", "r f:other": "o"}},
		{"nulls skipped", `, nulls: skip`, nulls, cells{"r f:n": i32(1), "r f:s": "old", "r f:other": "o"}},
		{"nulls delete", `, nulls: delete`, nulls, cells{"r f:other": "o"}},
		{"absent is skipped", ``, partial, cells{"r f:n": i32(2), "r f:s": "old", "r f:other": "o"}},
		{"absent as null", `, absent: as_null`, partial, cells{"r f:n": i32(2), "r f:s": "null", "r f:other": "o"}},
		{"absent refused", `, absent: error` + deadLetters, partial, cells{"r f:n": i32(1), "r f:s": "old", "r f:other": "o"}},
		{"delete takes every version of its columns", byOp, remove, cells{"r f:other": "o"}},
		{"delete takes the row", byOp + `, delete_scope: row`, remove, cells{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t, "f")
			s.putAt(s.name, 100, cells{"r f:n": i32(0), "r f:s": "older"})
			s.putAt(s.name, 200, cells{"r f:n": i32(1), "r f:s": "old", "r f:other": "o"})
			s.write(twoColumns+c.settings, c.line)
			s.requireCells(c.want)
		})
	}
}

func TestOperationsComeFromTheChangelogMetadata(t *testing.T) {
	s := newScene(t, "f")
	s.give(`{"op":"+I","id":"a","n":1}`, `{"op":"-U","id":"a","n":2}`, `{"op":"+I","id":"b","n":1}`, `{"op":"+U","id":"b","n":3}`,
		`{"op":"UPSERT","id":"c","n":1}`, `{"op":"-D","id":"c"}`, `{"op":"merge","id":"d","n":1}`)
	s.run(pipeline(fromFile, upsert(twoColumns+deadLetters), `{mapping: 'meta changelog_op = this.op'}`))
	s.requireCells(cells{"a f:n": i32(1), "b f:n": i32(3)})
	s.requireEach(s.take(), `the operation is "merge"`)
}

func TestTheHighestTimestampWins(t *testing.T) {
	t.Parallel()
	for name, batching := range map[string]string{"apart": `{count: 1}, max_in_flight: 1`, "together": `{period: 1h}`} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f")
			s.write(twoColumns+byOp+`, timestamp: {field: at}, batching: `+batching,
				`{"id":"late","n":3,"at":300}`, `{"id":"late","n":1,"s":"only here","at":100}`,
				`{"id":"gone","n":1,"at":100}`, `{"id":"gone","op":"delete","at":200}`,
				`{"id":"hidden","op":"delete","at":200}`, `{"id":"hidden","n":1,"at":100}`,
				`{"id":"kept","n":3,"at":300}`, `{"id":"kept","op":"delete","at":200}`,
				`{"id":"tie","op":"delete","at":200}`, `{"id":"tie","n":1,"at":200}`,
				`{"id":"text","n":4,"at":"1970-01-01T01:00:00.400+01:00"}`)
			s.requireCells(cells{"late f:n": i32(3), "late f:s": "only here", "kept f:n": i32(3), "text f:n": i32(4)})
			var stamps []int64
			for _, c := range s.dump(s.name) {
				stamps = append(stamps, c.Stamp)
			}
			require.Equal(t, []int64{300, 300, 100, 400}, stamps)
		})
	}
}

func TestCellsExpire(t *testing.T) {
	s := newScene(t, "f")
	// A TTL counts from the cell's stamp, so old stamps stand in for waiting.
	ago := func(age time.Duration) string { return time.Now().Add(-age).Format(time.RFC3339) }
	s.write(twoColumns+`, timestamp: {field: at}, ttl: 1d`,
		`{"id":"young","n":1,"at":"`+ago(23*time.Hour)+`"}`, `{"id":"old","n":1,"at":"`+ago(25*time.Hour)+`"}`)
	s.write(twoColumns+`, ttl: {field: ttl}`,
		`{"id":"short","n":1,"ttl":1}`, `{"id":"long","n":1,"ttl":3600000}`, `{"id":"endless","n":1,"ttl":null}`,
		`{"id":"mixed","n":1,"ttl":3600000}`, `{"id":"mixed","s":"brief","ttl":1}`)
	s.awaitCells(cells{"young f:n": i32(1), "long f:n": i32(1), "endless f:n": i32(1), "mixed f:n": i32(1)})
}

func TestStampsFollowTheClockAndNeverHideALaterWriter(t *testing.T) {
	t.Parallel()
	for _, clock := range []string{"hbase", "local"} {
		t.Run(clock, func(t *testing.T) {
			s := newScene(t, "f")
			before := time.Now()
			s.write(twoColumns+byOp+`, clock: `+clock, `{"id":"a","n":1}`, `{"id":"b","op":"delete"}`)
			require.WithinRange(t, time.UnixMilli(s.dump(s.name)[0].Stamp), before, time.Now())
			theirs := cells{"a f:n": i32(2), "b f:n": i32(2)}
			s.put(theirs)
			s.requireCells(theirs)
		})
	}
}

func TestValueSourcesAndEncodings(t *testing.T) {
	s := newScene(t, "f")
	s.give(`{"id":"r","user":{"name":"Ada"},"a.b":7,"seconds":2,"tags":[1,{"x":null}],"gone":null}`)
	s.run(pipeline(fromFile, upsert(`row_key: {mapping: 'root = this.id.uppercase()'}, families: {f: {
		path: {type: string, field: user.name}, dotted: {type: INT, field: a~1b}, through_null: {type: STRING, field: gone.x},
		meta: {type: BIGINT, metadata: number}, mapped: {type: INT, mapping: 'root = this.tags.length()'},
		text: {type: "DECIMAL(5,2)", field: a~1b, encoding: text}, seconds: {type: TIMESTAMP(3), unit: s}, tags: STRING}}`),
		`{mutation: 'meta number = 42'}`))
	s.requireCells(cells{
		"R f:path": "Ada", "R f:dotted": i32(7), "R f:through_null": "null", "R f:meta": i64(42), "R f:mapped": i32(2),
		"R f:text": "7.00", "R f:seconds": i64(2000), "R f:tags": `[1,{"x":null}]`,
	})
}

func TestAStringEqualToTheNullLiteralSurvives(t *testing.T) {
	s := newScene(t, "f")
	const schema = keyedByID + `families: {f: {s: STRING}}, null_string_literal: N/A`
	rows := []string{`{"id":"a","s":null}`, `{"id":"b","s":"N/A"}`, `{"id":"c","s":"null"}`, `{"id":"d","s":""}`}
	s.write(schema, rows...)
	s.requireCells(cells{"a f:s": "N/A", "b f:s": "N/A\x00", "c f:s": "null", "d f:s": ""})
	require.Equal(t, rows, s.collect(scan(schema)))
}

func TestAFieldThatNeverComesIsWarnedOfOnce(t *testing.T) {
	s := newScene(t, "f")
	log := s.write(keyedByID+`families: {f: {amount: INT, quantiy: INT}}`, `{"id":"a","amount":1,"quantity":1}`, `{"id":"b","amount":1,"quantity":1}`)
	require.Equal(t, 1, strings.Count(log, "Check its spelling"), log)
	require.Contains(t, log, "column f:quantiy")
}
