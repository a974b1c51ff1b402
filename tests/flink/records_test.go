//go:build integration && flink

package flink

import (
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"
)

type records = iter.Seq2[[]byte, []byte]

func marshal(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

// decimal returns a number with up to the given digits before and after its point. Fives are common, to test rounding.
func decimal(random *rand.Rand, whole, fraction int) json.Number {
	digits := func(most int) (text string) {
		for range random.IntN(most) {
			text += pick(random, "0", "5", "9", fmt.Sprint(random.IntN(10)))
		}
		return text
	}
	integer := pick(random, "0", fmt.Sprint(1+random.IntN(9))+digits(whole), fmt.Sprint(1+random.IntN(9))+digits(whole))
	return json.Number(pick(random, "", "-") + integer + "." + digits(fraction) + pick(random, "0", "1", "5"))
}

// mixed yields rows of every type, in which any field but the id may be null or missing. No expression of the scripts
// overflows on them, since there Flink and connect differ on purpose.
func mixed(count int, customerIDs []string) records {
	return func(yield func(key, value []byte) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		instant := func() time.Time { return time.UnixMilli(random.Int64N(4e12) - 1e12).UTC() }
		for n := range count {
			row := map[string]any{
				"customer_id": pick(random, customerIDs...),
				"s":           pick(random, "", " padded ", "Straße", "ΟΔΟΣ", "héllo😀wörld", "～", `a"b\c<`, "\t\x1f\u2028", "${HOME}", "null", "zebra"),
				"digits":      pick(random, "", " ") + string(decimal(random, 6, 3)),
				"i":           pick(random, 0, 7, random.IntN(2e6)-1e6),
				"j":           random.IntN(9) - 4,
				"b":           random.Int64N(2e15) - 1e15,
				"y":           random.IntN(256) - 128,
				"d":           decimal(random, 6, 4),
				"e":           decimal(random, 3, 6),
				"w":           decimal(random, 22, 12),
				"f":           decimal(random, 4, 8),
				"x":           decimal(random, 8, 12),
				"o":           random.IntN(2) == 0,
				"ts":          instant().Format("2006-01-02 15:04:05.999"),
				"t0":          instant().Format(pick(random, time.DateTime, "2006-01-02 15:04:05.9")),
				"dt":          instant().Format(time.DateOnly),
				"r":           pick[any](random, map[string]any{}, map[string]any{"a": random.IntN(5) - 1, "b.c": "x"}),
			}
			for _, name := range []string{"customer_id", "s", "digits", "i", "j", "b", "y", "d", "e", "w", "f", "x", "o", "ts", "t0", "dt", "r"} {
				switch random.IntN(12) {
				case 0:
					row[name] = nil
				case 1:
					delete(row, name)
				}
			}
			row["id"] = fmt.Sprint("row", n)
			if !yield(nil, marshal(row)) {
				return
			}
		}
	}
}

// changes yields inserts, updates and deletes of a few rows, as Debezium's events or as upsert-kafka's records.
func changes(count int, debezium bool) records {
	return func(yield func(key, value []byte) bool) {
		random := rand.New(rand.NewPCG(3, 4))
		rows := map[int]any{}
		for n := range count {
			id := random.IntN(60)
			before, op := rows[id], "u"
			row := map[string]any{"name": pick[any](random, nil, fmt.Sprint("name", n)), "price": decimal(random, 4, 3)}
			if debezium {
				row["id"] = id
			}
			rows[id] = row
			value := marshal(row)
			if before == nil {
				op = "c"
			} else if random.IntN(3) == 0 {
				op, value, rows[id] = "d", nil, nil
			}
			if debezium {
				value = marshal(map[string]any{"op": op, "before": before, "after": rows[id]})
			}
			if !yield(marshal(map[string]int{"id": id}), value) {
				return
			}
		}
	}
}
