//go:build integration

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExactlyTheBadLinesReachDeadLetter(t *testing.T) {
	s := newScene(t, "f")
	causes := map[string]string{
		`{"id":"r0","n":2147483648}`:         "column f:n: the value does not fit INT",
		`{"id":"r1","n":1.5}`:                "column f:n: the value does not fit INT",
		`{"id":"r2","n":9,"d":"2026-02-30"}`: "column f:d: the value does not fit DATE",
		`{"id":"r3","m":1000}`:               "column f:m: the value does not fit DECIMAL(4,2)",
		`{"id":"r4","b":"perhaps"}`:          "column f:b: the value does not fit BOOLEAN",
		`{"id":"r5","n":`:                    "JSON",
		`{"id":"r6","other":1}`:              "none of the declared fields",
		`[1]`:                                "not a JSON object",
		`{"id":"","n":1}`:                    "row key",
		`{"n":1}`:                            "row key",
		`{"id":"` + strings.Repeat("k", 40_000) + `","n":1}`: "HBase allows 32767",
	}
	var lines []string
	want := cells{}
	for bad := range causes {
		n := len(want)
		want[fmt.Sprintf("r%d f:n", n)] = i32(n)
		lines = append(lines, fmt.Sprintf(`{"id":"r%d","n":%d}`, n, n), bad, "")
	}
	log := s.write(keyedByID+`families: {f: {n: INT, d: DATE, m: "DECIMAL(4,2)", b: BOOLEAN}}`+deadLetters, lines...)
	s.requireCells(want)
	for _, letter := range s.take() {
		line, cause, _ := strings.Cut(letter, " => ")
		require.Contains(t, causes, line)
		require.Contains(t, cause, causes[line])
		require.Contains(t, cause, "table "+s.name)
		require.NotContains(t, cause+log, "perhaps", "no error holds a value")
		delete(causes, line)
	}
	require.Empty(t, causes)
}

func TestABadLineWithNowhereToGoIsNamedAndNeverSkipped(t *testing.T) {
	s := newScene(t, "f")
	s.give(`{"id":"a","n":1}`, `{"id":"b","n":2}`, `{"id":"c","n":"many"}`, `{"id":"d","n":4}`)
	p := s.start(pipeline(fromFile, upsert(twoColumns)))
	s.requireFailure(p, "bad message number 3", s.env["IN"], "column f:n: the value does not fit INT", "set `dead_letter`")
	s.requireCells(cells{"a f:n": i32(1), "b f:n": i32(2)})
}

func TestABadRecordHaltsOnlyItsPartition(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(2)
	s.produce(0, `{"id":"a","n":1}`, `{"id":"b","n":1}`, `{"id":"a","n":"many"}`, `{"id":"a","n":3}`, `{"id":"c","n":1}`)
	s.produce(1, `{"id":"x","n":1}`)
	p := s.start(pipeline(fromKafka(inGroup+`, commit_period: 100ms`), upsert(twoColumns)))
	s.awaitLog(p, "partition 0 offset 2", "column f:n: the value does not fit INT", "set `dead_letter`")
	s.produce(1, `{"id":"x","n":2}`)
	s.awaitCommitted(offsets{0: 2, 1: 2})
	s.stop(p)
	s.requireCommitted(offsets{0: 2, 1: 2})
	s.requireCells(cells{"a f:n": i32(1), "b f:n": i32(1), "x f:n": i32(2)})

	// Doing what the log says moves past it.
	s.run(pipeline(fromKafka(wholeTopic), upsert(twoColumns+deadLetters)))
	s.requireEach(s.take(), `"many"`)
	s.requireCommitted(offsets{0: 5, 1: 2})
	s.requireCells(cells{"a f:n": i32(3), "b f:n": i32(1), "c f:n": i32(1), "x f:n": i32(2)})
}

func TestFallbackGetsExactlyTheBadMessage(t *testing.T) {
	t.Parallel()
	lines := []string{`{"id":"a","n":1}`, `{"id":"b","n":"many"}`, `{"id":"c","n":1}`}
	for name, input := range map[string]string{"file": fromFile, "kafka": fromKafka(wholeTopic)} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f")
			s.give(lines...)
			s.createTopic(1)
			s.produce(0, lines...)
			s.run(pipeline(input, `{fallback: [`+upsert(twoColumns)+`, `+toFile+`]}`))
			if name == "kafka" {
				s.requireCommitted(offsets{0: 3})
			}
			require.Equal(t, lines[1:2], s.take())
			s.requireCells(cells{"a f:n": i32(1), "c f:n": i32(1)})
		})
	}
}

func TestARowThatOnlyTheServerRefusesHarmsNoOther(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(1)
	huge := strings.Repeat("x", serverCellLimit)
	lines := []string{`{"id":"r07","n":70}`, `{"id":"r07","s":"` + huge + `"}`, `{"id":"r07x","s":"` + huge + `"}`}
	want := cells{"r07 f:n": i32(70)}
	for n := range 20 {
		if n != 7 {
			want[fmt.Sprintf("r%02d f:n", n)] = i32(n)
			lines = append(lines, fmt.Sprintf(`{"id":"r%02d","n":%d}`, n, n))
		}
	}
	s.produce(0, lines...)
	s.run(pipeline(fromKafka(wholeTopic), upsert(twoColumns+deadLetters)))
	s.requireCells(want)
	letters := s.take()
	for i := range letters {
		letters[i] = strings.Replace(letters[i], huge, "huge", 1)
	}
	s.requireEach(letters, `{"id":"r07","s":"huge"} => `, `{"id":"r07x","s":"huge"} => `)
	require.Contains(t, letters[0], fmt.Sprint(serverCellLimit))
}
