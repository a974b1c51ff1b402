//go:build integration

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const oneColumn = keyedByID + `families: {f: {n: INT}}`

func TestJoins(t *testing.T) {
	s := newScene(t, "f")
	s.put(cells{"a f:n": i32(1), "a f:s": "one", "b f:n": i32(2), "undeclared f:x": "x", "wide f:n": i64(1)})
	const a, b = `{"n":1,"s":"one"}`, `{"n":2,"s":null}`

	s.give(`{"id":"b"}`, `{"id":"none"}`, `{"id":"a","big":12345678901234567890.10}`, `{"id":null}`, `{}`, `{"id":"undeclared"}`, `{"id":"b"}`)
	hitA, hitB := `{"id":"a","big":12345678901234567890.10,"row":`+a+`}`, `{"id":"b","row":`+b+`}`
	require.Equal(t, []string{hitB, `{"id":"none","row":null}`, hitA, `{"id":null,"row":null}`, `{"row":null}`, `{"id":"undeclared","row":null}`, hitB},
		s.collect(fromFile, lookup(twoColumns+`, target: row`)))
	require.Equal(t, []string{hitB, hitA, hitB}, s.collect(fromFile, lookup(twoColumns+`, target: row, on_missing: drop`)))
	const miss = "has no row for the message's key"
	s.requireEach(s.collect(fromFile, lookup(twoColumns+`, target: row, on_missing: error`), showErrors), hitB, miss, hitA, miss, miss, miss, hitB)

	s.give(`{"id":"a"}`, `{"id":"a","x":{"k":1}}`, `{"x":{"y":[0],"z":1},"id":"a"}`, `{"id":"a","x":5}`, `{"id":"wide"}`, `{"id":`)
	s.requireEach(s.collect(fromFile, lookup(twoColumns+`, target: x.y`), showErrors),
		`{"id":"a","x":{"y":`+a+`}}`, `{"id":"a","x":{"k":1,"y":`+a+`}}`, `{"x":{"y":`+a+`,"z":1},"id":"a"}`, `target "x.y"`, "BIGINT", "JSON")

	s.give(`{"who":"b"}`, `{"who":"none"}`, `{"who":"a"}`)
	require.Equal(t, []string{`{"n":2,"who":"b"}`, `{"n":null,"who":"none"}`, `{"n":1,"who":"a"}`}, s.collect(fromFile,
		`{branch: {request_map: 'root.id = this.who', processors: [`+lookup(twoColumns)+`], result_map: 'root.n = this.n'}}`))
}

// A region's first large lookups alternate between Gets and a range scan, so each set of keys is read both ways.
func TestGetsScansAndCachesGiveTheSameRows(t *testing.T) {
	s := newScene(t)
	s.create(s.name, []string{"f"}, "k02500")
	stored := cells{}
	for n := range 5000 {
		if n%7 != 0 {
			stored[fmt.Sprintf("k%05d f:n", n)] = i32(n)
		}
		if n%5 == 0 { // neighbours that a range must not take for the key
			stored[fmt.Sprintf("k%05d\x00 f:n", n)] = i32(-1)
		}
	}
	s.put(stored)
	const batch = 1000
	var lines, want []string
	for _, stride := range []int{1, 1, 11, 11, 3, 1} { // dense, sparse, and past the table's end
		for i := range batch {
			n := (2000 + (batch-i)*stride) % 5500
			row := "null"
			if n%7 != 0 && n < 5000 {
				row = fmt.Sprintf(`{"n":%d}`, n)
			}
			lines, want = append(lines, fmt.Sprintf(`{"id":"k%05d"}`, n)), append(want, row)
		}
	}
	s.createTopic(1)
	s.produce(0, lines...)
	for _, cache := range []string{`{}`, `{max_rows: 300}`, `{max_bytes: 1MB}`, `{full: true}`} {
		got := s.collect(fromKafka(fmt.Sprintf(`topics: ["${TOPIC}"], stop_at_end: true, batching: {count: %d}`, batch)), lookup(oneColumn+`, cache: `+cache))
		require.Equal(t, want, got, cache)
	}
}

func TestWhatACacheRemembers(t *testing.T) {
	t.Parallel()
	const old, current = `{"n":1}`, `{"n":2}`
	for _, c := range []struct{ cache, changed, added string }{
		{`{}`, current, current},
		{`{max_rows: 1000, expire_after_write: 1h, expire_after_access: 1h}`, old, "null"},
		{`{max_rows: 1000, cache_missing: false}`, old, current},
		{`{max_rows: 1}`, current, current},
		{`{max_bytes: 200}`, current, current},
		{`{expire_after_write: 1ms}`, current, current},
		{`{expire_after_access: 1ms}`, current, current},
		{`{full: true}`, old, "null"},
	} {
		t.Run(c.cache, func(t *testing.T) {
			s := newScene(t, "f")
			s.put(cells{"a f:n": i32(1), "other f:n": i32(1)})
			_, ask := s.converse(lookup(oneColumn + `, cache: ` + c.cache))
			require.Equal(t, []string{old, "null", old}, []string{ask(`{"id":"a"}`), ask(`{"id":"b"}`), ask(`{"id":"other"}`)})
			s.put(cells{"a f:n": i32(2), "b f:n": i32(2)})
			require.Equal(t, []string{c.changed, c.added}, []string{ask(`{"id":"a"}`), ask(`{"id":"b"}`)})
		})
	}
}

func TestAFullCacheReloadsAndOutlivesAFailedReload(t *testing.T) {
	s := newScene(t, "f")
	s.put(cells{"a f:s": "first"})
	p, ask := s.converse(lookup(keyedByID + `families: {f: {s: STRING}}, cache: {full: true, reload_interval: 200ms, max_bytes: 10KB}`))
	require.JSONEq(t, `{"s":"first"}`, ask(`{"id":"a"}`))
	s.put(cells{"a f:s": "second"})
	s.await("a reload", func() bool { return ask(`{"id":"a"}`) == `{"s":"second"}` })

	s.put(cells{"a f:s": strings.Repeat("x", 20_000)})
	s.awaitLog(p, "Reloading failed, so lookups keep using the copy", "passes cache.max_bytes")
	require.JSONEq(t, `{"s":"second"}`, ask(`{"id":"a"}`))
	s.put(cells{"a f:s": "third"})
	s.await("a reload", func() bool { return ask(`{"id":"a"}`) == `{"s":"third"}` })
}

func TestAFailedLookupIsNeverAMiss(t *testing.T) {
	s := newScene(t, "f")
	s.put(cells{"a f:n": i32(1), "b f:n": i32(1)})
	s.give(`{"id":"a"}`)
	s.requireEach(s.collect(fromFile, lookup(oneColumn+`, cache: {full: true, max_bytes: 100}, max_retries: 1`), showErrors), "passes cache.max_bytes")
	s.env["TABLE"] = s.name + "_missing"
	s.requireEach(s.collect(fromFile, lookup(oneColumn+`, on_missing: drop, max_retries: 1`), showErrors), "does not exist")
}
