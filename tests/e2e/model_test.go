//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

const modelPartitions = 3

// changeStream returns upserts, partial updates, nulls and deletes on few keys, and the table that they leave in order.
func changeStream(seed uint64, nulls string) (records []*kgo.Record, table cells) {
	random, table := rand.New(rand.NewPCG(seed, 0)), cells{}
	for n := range 900 {
		key := random.IntN(24)
		id := fmt.Sprintf("k%02d", key)
		message := map[string]any{"id": id, "op": "upsert"}
		deletes, surely := random.IntN(5) == 0, random.IntN(3)
		for i, column := range []struct{ address, field, null, cell string }{
			{id + " a:n", "n", "", i32(n)}, {id + " a:s", "s", "null", fmt.Sprint(n)}, {id + " b:d", "d", "", cents(int64(n) * 100)},
		} {
			switch {
			case deletes:
				message["op"] = "delete"
				delete(table, column.address)
			case i != surely && random.IntN(2) == 0:
			case random.IntN(4) > 0:
				message[column.field], table[column.address] = n, column.cell
			default:
				if message[column.field] = nil; nulls == "write" {
					table[column.address] = column.null
				} else if nulls == "delete" {
					delete(table, column.address)
				}
			}
		}
		value, _ := json.Marshal(message)
		records = append(records, &kgo.Record{Partition: int32(key % modelPartitions), Value: value})
	}
	return records, table
}

func TestTuningNeverChangesTheTable(t *testing.T) {
	t.Parallel()
	const seed = 7
	for _, c := range []struct {
		name, nulls, output string
		kafka               string // the input's settings; empty for a file
		threads             int
	}{
		{"file/defaults", "write", ``, ``, 1},
		{"file/single", "write", `, batching: {count: 1}, max_in_flight: 256`, ``, 1},
		{"file/one in flight", "delete", `, batching: {count: 7, period: 1h}, max_in_flight: 1`, ``, 1},
		{"file/bytes", "skip", `, batching: {byte_size: 500, period: 1ms}, max_in_flight: 3`, ``, 1},
		{"file/whole", "delete", `, batching: {count: 100000, period: 1h}, delete_scope: row`, ``, 1},
		{"kafka/defaults", "write", ``, wholeTopic, 4},
		{"kafka/small", "delete", `, batching: {count: 1}, max_in_flight: 2`, wholeTopic + `, batching: {count: 3}`, 8},
		{"kafka/one in flight", "skip", `, batching: {count: 50, period: 1h}, max_in_flight: 1`, wholeTopic + `, max_yield_batch_bytes: 1KB`, 2},
		{"kafka/rows", "write", `, delete_scope: row, clock: local`, wholeTopic + `, batching: {count: 5}`, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t)
			s.create(s.name, []string{"a", "b"}, "k08", "k16")
			records, want := changeStream(seed, c.nulls)
			input := fromFile
			if c.kafka != "" {
				input = fromKafka(c.kafka)
				s.createTopic(modelPartitions)
				s.produceRecords(records...)
			} else {
				var lines []string
				for _, record := range records {
					lines = append(lines, string(record.Value))
				}
				s.give(lines...)
			}
			s.run(pipeline(input, upsert(keyedByID+`families: {a: {n: INT, s: STRING}, b: {d: "DECIMAL(9,2)"}},
				operation: '${! this.op }', nulls: `+c.nulls+c.output)), fmt.Sprint("pipeline.threads=", c.threads))
			s.requireCells(want)
		})
	}
}
