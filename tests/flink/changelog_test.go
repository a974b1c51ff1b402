//go:build integration && flink

package flink

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

// A mirror is one stream of changes, which Flink and connect each apply to a table of their own.
type mirror struct {
	name, format string
	stream       records
	existing     []testbed.Cell

	// Where Flink is wrong: what each leaves in the cell "row qualifier", with "" for no cell, or why Flink's job fails.
	cell, flinkLeaves, weLeave, flinkFails string
}

func TestChangeFormats(t *testing.T) {
	r := start(t)
	mirrors := flinkMistakes()
	for _, format := range []string{"debezium", "canal", "maxwell", "ogg", "upsert_kafka"} {
		mirrors = append(mirrors, mirror{name: format + " equals Flink", format: format, stream: history(format)})
	}
	var script strings.Builder // one JVM runs all the jobs that succeed
	for i, m := range mirrors {
		name := fmt.Sprint("mirror", i)
		require.NoError(t, r.kafka.FillTopic(t.Context(), name, 1, m.stream))
		for _, table := range []string{name + "_flink", name + "_connect"} {
			require.NoError(t, r.hbase.Witness.Create(t.Context(), table, []string{"f"}))
			if m.existing != nil {
				require.NoError(t, r.hbase.Witness.Put(t.Context(), table, m.existing...))
			}
		}
		if m.flinkFails == "" {
			script.WriteString(r.mirrorSQL(name, m.format))
		}
	}
	r.runFlink(t, script.String())

	for i, m := range mirrors {
		t.Run(m.name, func(t *testing.T) {
			name := fmt.Sprint("mirror", i)
			process, err := r.connect.RunYAML(mirrorYAML, map[string]string{"KAFKA": r.kafka.Addr(), "ZOOKEEPER": r.hbase.Quorum, "NAME": name, "FORMAT": m.format})
			require.NoError(t, err)
			require.NoError(t, process.Succeed(deadline(t)))
			ours, theirs := r.mirrored(t, name+"_connect"), r.mirrored(t, name+"_flink")
			if m.cell == "" {
				require.NotEmpty(t, theirs)
				require.Equal(t, theirs, ours)
				return
			}
			assert.Equal(t, m.weLeave, ours[m.cell])
			if m.flinkFails == "" {
				assert.Equal(t, m.flinkLeaves, theirs[m.cell])
				return
			}
			_, err = r.bed.RunFlink(deadline(t), r.mirrorSQL(name, m.format), nil)
			assert.ErrorContains(t, err, m.flinkFails)
		})
	}
}

func flinkMistakes() []mirror {
	const lamp, moved = `{"id":"a","name":"Lamp"}`, `{"id":"b","name":"Lamp"}`
	values := func(messages ...string) records {
		return func(yield func(key, value []byte) bool) {
			for _, message := range messages {
				if !yield(nil, []byte(message)) {
					return
				}
			}
		}
	}
	return []mirror{
		{
			name: "Flink's delete revives an older version", format: "debezium", cell: "a name", flinkLeaves: "Old lamp",
			existing: []testbed.Cell{
				{Row: "a", Family: "f", Qualifier: "name", Value: "Old lamp", Stamp: 100},
				{Row: "a", Family: "f", Qualifier: "name", Value: "Lamp", Stamp: 200},
			},
			stream: values(`{"op":"d","before":` + lamp + `}`),
		},
		{
			name: "Flink keeps the old row of a changed key", format: "maxwell", cell: "a name", flinkLeaves: "Lamp",
			stream: values(`{"type":"insert","data":`+lamp+`}`, `{"type":"update","data":`+moved+`,"old":{"id":"a"}}`),
		},
		{
			name: "Flink nulls the columns that an OGG update omits", format: "ogg", cell: "a name", flinkLeaves: "null", weLeave: "Lamp",
			stream: values(`{"op_type":"I","after":`+lamp+`}`, `{"op_type":"U","before":{"id":"a"},"after":{"id":"a","stock":1}}`),
		},
		{
			name: "Flink stores Debezium's placeholder", format: "debezium", cell: "a name", flinkLeaves: "__debezium_unavailable_value", weLeave: "Lamp",
			stream: values(`{"op":"c","after":`+lamp+`}`, `{"op":"u","before":{"id":"a"},"after":{"id":"a","name":"__debezium_unavailable_value","stock":1}}`),
		},
		{
			name: "Flink reads MySQL's true as false", format: "canal", cell: "a active", flinkLeaves: "\x00", weLeave: "\xff",
			stream: values(`{"type":"INSERT","data":[{"id":"a","active":"1"}]}`),
		},
		{
			name: "Flink fails on Maxwell's bootstrap", format: "maxwell", cell: "a name", flinkFails: "bootstrap-insert", weLeave: "Lamp",
			stream: values(`{"type":"bootstrap-insert","data":` + lamp + `}`),
		},
		{
			name: "Flink fails on an update with no before image", format: "debezium", cell: "a name", flinkFails: "REPLICA IDENTITY", weLeave: "Lamp",
			stream: values(`{"op":"u","before":null,"after":` + lamp + `}`),
		},
	}
}

// history yields the same inserts, updates and deletes of a few rows in any format.
func history(format string) records {
	return func(yield func(key, value []byte) bool) {
		random, rows := rand.New(rand.NewPCG(5, 6)), map[string]map[string]any{}
		for n := range 1000 {
			id := fmt.Sprint("p", random.IntN(80))
			before, after := rows[id], map[string]any{
				"id": id, "name": pick[any](random, nil, "", fmt.Sprint("näme ", n)), "price": pick[any](random, nil, decimal(random, 17, 4)),
				"stock": random.Int64(), "active": pick[any](random, nil, true, false),
				"seen": fmt.Sprintf("2026-02-03 04:05:%02d.%03d", n%60, n),
			}
			if before != nil && random.IntN(3) == 0 {
				after = nil
			}
			rows[id] = after
			key := marshal(map[string]string{"id": id})
			if !yield(key, envelope(format, before, after)) || format == "debezium" && after == nil && !yield(key, nil) {
				return
			}
		}
	}
}

func envelope(format string, before, after map[string]any) []byte {
	kind, row, old := 0, after, map[string]any(nil) // kind indexes a format's words for insert, update and delete
	if after == nil {
		kind, row = 2, before
	} else if before != nil {
		kind, old = 1, map[string]any{}
		for name, value := range before {
			if value != after[name] {
				old[name] = value
			}
		}
	}
	word := []string{"insert", "update", "delete"}[kind]
	switch format {
	case "debezium":
		return marshal(map[string]any{"op": "cud"[kind : kind+1], "before": before, "after": after})
	case "ogg":
		return marshal(map[string]any{"op_type": "IUD"[kind : kind+1], "before": before, "after": after})
	case "maxwell":
		return marshal(map[string]any{"type": word, "data": row, "old": old})
	case "canal":
		return marshal(map[string]any{"type": strings.ToUpper(word), "data": asCanalRows(row), "old": asCanalRows(old)})
	}
	if after == nil {
		return nil
	}
	return marshal(after)
}

// asCanalRows spells every value as text, in a list of one row.
func asCanalRows(row map[string]any) []map[string]any {
	if row == nil {
		return nil
	}
	texts := map[string]any{}
	for name, value := range row {
		if texts[name] = nil; value != nil {
			texts[name] = fmt.Sprint(value)
		}
	}
	return []map[string]any{texts}
}

const mirrorYAML = `
input:
  redpanda: { seed_brokers: ["${KAFKA}"], topics: ["${NAME}"], stop_at_end: true, batching: { count: 20 } }
pipeline:
  processors:
    - changelog: { format: "${FORMAT}", key: [id] }
output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER}
    table: ${NAME}_connect
    row_key: { field: id }
    families:
      f: { name: STRING, price: "DECIMAL(20,2)", stock: BIGINT, active: BOOLEAN, seen: TIMESTAMP(3) }
`

// mirrorSQL gives Flink one flush, since across two its deletes revive old versions.
func (r *rig) mirrorSQL(name, format string) string {
	const columns = "name STRING, price DECIMAL(20,2), stock BIGINT, active BOOLEAN, seen TIMESTAMP(3)"
	source := fmt.Sprintf("'connector' = 'kafka', 'scan.startup.mode' = 'earliest-offset', 'format' = '%s-json'", format)
	if format == "upsert_kafka" {
		source = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'"
	}
	return fmt.Sprintf(`SET 'parallelism.default' = '1';
CREATE TABLE %[1]s (id STRING, %[2]s, PRIMARY KEY (id) NOT ENFORCED) WITH (%[3]s, 'topic' = '%[1]s',
  'properties.bootstrap.servers' = '%[4]s', 'properties.group.id' = '%[1]s', 'scan.bounded.mode' = 'latest-offset');
CREATE TABLE %[1]s_flink (id STRING, f ROW<%[2]s>, PRIMARY KEY (id) NOT ENFORCED) WITH ('connector' = 'hbase-2.2',
  'table-name' = '%[1]s_flink', 'zookeeper.quorum' = '%[5]s', 'sink.buffer-flush.max-rows' = '100000', 'sink.buffer-flush.interval' = '1 h');
INSERT INTO %[1]s_flink SELECT id, ROW(name, price, stock, active, seen) FROM %[1]s;
`, name, columns, source, r.kafka.Addr(), r.hbase.Quorum)
}

func (r *rig) mirrored(t *testing.T, table string) map[string]string {
	cells, err := r.hbase.Witness.Dump(t.Context(), table)
	require.NoError(t, err)
	left := map[string]string{}
	for _, c := range cells {
		left[c.Row+" "+c.Qualifier] = c.Value
	}
	return left
}
