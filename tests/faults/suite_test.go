//go:build integration

package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/connect/connect/tests/testbed"
)

const (
	suitePartitions = 4

	suiteLookup = impatient + `, table: "${CUSTOMERS}", row_key: {field: customer}, families: {f: {name: STRING}}`
	suiteTotals = impatient + `, families: {f: {
          count: {type: BIGINT, aggregate: count},
          sum: {type: BIGINT, aggregate: sum, field: amount},
          last: {type: BIGINT, aggregate: max, field: number}}}`

	// Batches are capped so that a busy machine can store one within the short timeout.
	suitePipeline = kafkaInput + `    max_yield_batch_bytes: 128KiB
pipeline:
  threads: ${THREADS}
  processors:
    - hbase_lookup: {` + suiteLookup + `, target: cached, cache: {max_rows: 300}}
    - hbase_lookup: {` + suiteLookup + `, target: uncached}
output:
  broker:
    pattern: fan_out
    outputs:
      - hbase_upsert: {` + impatient + `, table: "${TABLE}", row_key: {field: key},
          operation: '${! this.op }', nulls: delete, delete_scope: "${DELETE_SCOPE}", max_in_flight: ${MAX_IN_FLIGHT},
          families: {f: {a: {type: STRING, field: set.a}, b: {type: STRING, field: set.b}, c: {type: STRING, field: set.c}}}}
      - hbase_upsert: {` + impatient + `, table: "${JOINED}", row_key: {field: id},
          families: {f: {cached: {type: STRING, field: cached.name}, uncached: {type: STRING, field: uncached.name}}}}
      - hbase_upsert: {` + suiteTotals + `, table: "${KEYED}", row_key: {field: key}, position: {column: "f:position", keyed: true}}
      - hbase_upsert: {` + suiteTotals + `, table: "${UNKEYED}", row_key: {field: customer}, position: {column: "f:position"}}
`
)

var suiteSplits = []string{"8"}

// A suite runs one seed: a stream through connect, and faults meanwhile.
type suite struct {
	*trial
	stream *stream
	random *rand.Rand
	env    variables
	// tables holds all five, and rows is the one that gets upserts and deletes.
	tables []string
	rows   string
	// live is the one instance that runs between faults.
	live *instance
	// recoveries has, for each killed region server, how long writing took to resume.
	recoveries []time.Duration
}

func TestTablesEqualTheModelThroughFaults(t *testing.T) {
	runSuite(t, 1, faultsNamed(t, "move", "kill-blocked-connect", "cut-request", "split", "lose-replies", "kill-meta-server", "late-write", "join-and-leave"))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func runSuite(t *testing.T, seed uint64, faults []fault) *suite {
	s := newSuite(newTrial(t), seed)
	end := s.stream.flow()
	defer end()
	s.live = s.join()
	s.settle()
	for _, f := range faults {
		start := time.Now()
		f.inject(s)
		s.settle()
		t.Logf("%s: %s", f.name, time.Since(start).Round(100*time.Millisecond))
	}
	end()
	s.stream.flush()
	s.stream.drain()
	s.live.stop()
	cells := 0
	for variable, want := range map[string]model{
		"TABLE": s.stream.rows, "JOINED": s.stream.joined, "KEYED": s.stream.keyed, "UNKEYED": s.stream.unkeyed,
	} {
		s.expect(s.env[variable], want)
		cells += len(want)
	}
	t.Logf("seed %d: %d faults, %d messages, %d cells compared", seed, len(faults), s.stream.sent, cells)
	return s
}

func newSuite(t *trial, seed uint64) *suite {
	s := &suite{trial: t, random: rand.New(rand.NewPCG(seed, 'r')), stream: newStream(t.newTopic(suitePartitions), seed)}
	s.tables = t.newTables(suiteSplits, "rows", "joined", "keyed", "unkeyed", "customers")
	s.rows = s.tables[0]
	s.env = variables{
		"THREADS": pick(s.random, "1", "4"), "MAX_IN_FLIGHT": pick(s.random, "1", "64"), "DELETE_SCOPE": pick(s.random, "columns", "row"),
	}
	t.Logf("seed %d: %v; HBase's clock is off by %s", seed, s.env, t.clockShift)
	maps.Copy(s.env, s.stream.into(s.rows))
	maps.Copy(s.env, variables{"JOINED": s.tables[1], "KEYED": s.tables[2], "UNKEYED": s.tables[3], "CUSTOMERS": s.tables[4]})
	var customers []testbed.Cell
	for name, value := range s.stream.customers {
		customers = append(customers, testbed.Cell{Row: name.row, Family: family, Qualifier: name.qualifier, Value: value})
	}
	t.must(t.witness.Put(t.ctx(), s.env["CUSTOMERS"], customers...))
	return s
}

func (s *suite) join() *instance { return s.run(suitePipeline, s.env) }

// settle waits until connect has caught up. Meanwhile it and a Java writer take turns on three rows, and whichever
// writes last must win.
func (s *suite) settle() {
	s.Helper()
	row := func(kind string) string { return fmt.Sprint(spreadKey(s.random.Int()), "-", kind) }
	overwritten, deleted, javaLast := row("overwritten"), row("deleted"), row("java-last")
	s.javaPut(s.rows, overwritten, "a", "java")
	s.javaPut(s.rows, deleted, "a", "java")
	s.stream.paused(func() {
		ours := map[string]*string{"a": new("ours")}
		s.stream.send(change{Key: overwritten, Op: "upsert", Set: ours})
		s.stream.send(change{Key: deleted, Op: "delete"})
		s.stream.send(change{Key: javaLast, Op: "upsert", Set: ours})
		s.stream.rows[cellName{javaLast, "a"}] = "java"
		s.stream.flush()
	})
	s.stream.drain()
	s.javaPut(s.rows, javaLast, "a", "java")
}
