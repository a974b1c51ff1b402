package workload

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
)

// Changes turns records into Debezium events on the row of each record's key.
// Of the events on a row that exists, deletePercent delete it.
//
//	{"op":"u","before":{...},"after":{...}}
func Changes(rows iter.Seq2[[]byte, []byte], deletePercent int, seed uint64) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		const null = "null"
		random := rand.New(rand.NewPCG(seed, 'd'))
		live := map[string]string{}
		for key, row := range rows {
			op, after := 'u', string(row)
			before, exists := live[string(key)]
			live[string(key)] = after
			if !exists {
				op, before = 'c', null
			} else if random.IntN(100) < deletePercent {
				op, after = 'd', null
				delete(live, string(key))
			}
			if !yield(key, fmt.Appendf(nil, `{"op":"%c","before":%s,"after":%s}`, op, before, after)) {
				return
			}
		}
	}
}

// Wide yields count records with the given number of integer fields, keyed by order.
//
//	{"order_id":"o9e3779b1","f0":12,"f1":345}
func Wide(fields, count int, seed uint64) iter.Seq2[[]byte, []byte] {
	return shaped(count, seed, func(b []byte, random *rand.Rand) []byte {
		for field := range fields {
			b = strconv.AppendInt(append(b, `,"f`...), int64(field), 10)
			b = strconv.AppendInt(append(b, `":`...), random.Int64N(1e6), 10)
		}
		return b
	})
}

// Large yields count records whose status is size random letters, keyed by order.
func Large(size, count int, seed uint64) iter.Seq2[[]byte, []byte] {
	return shaped(count, seed, func(b []byte, random *rand.Rand) []byte {
		b = append(b, `,"status":"`...)
		for range size {
			b = append(b, byte('a'+random.IntN(26)))
		}
		return append(b, '"')
	})
}

// Tagged yields count records with five tags out of a thousand, keyed by order.
//
//	{"order_id":"o9e3779b1","tags":{"t17":"DE","t203":"US",...}}
func Tagged(count int, seed uint64) iter.Seq2[[]byte, []byte] {
	return shaped(count, seed, func(b []byte, random *rand.Rand) []byte {
		b = append(b, `,"tags":{`...)
		for tag := range 5 {
			b = fmt.Appendf(b, `"t%d":%q,`, tag*200+random.IntN(200), countries[random.IntN(len(countries))])
		}
		return append(b[:len(b)-1], '}')
	})
}

func shaped(count int, seed uint64, appendFields func([]byte, *rand.Rand) []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		random := rand.New(rand.NewPCG(seed, 's'))
		for n := range count {
			key := appendID(nil, 'o', n)
			if !yield(key, append(appendFields(fmt.Appendf(nil, `{"order_id":%q`, key), random), '}')) {
				return
			}
		}
	}
}
