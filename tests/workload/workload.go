// Package workload generates the customers and orders that the benchmark, the
// demo and the tests use. A seed fixes the data.
//
// Each generator yields a Kafka key and a JSON value, in slices that the
// caller may keep. Customers and orders are keyed by customer.
package workload

import (
	"encoding/binary"
	"encoding/hex"
	"iter"
	"math/rand/v2"
	"strconv"
	"time"
)

// Split keys that give a table of customers or of orders four even regions.
var (
	CustomerSplits = []string{"c4", "c8", "cc"}
	OrderSplits    = []string{"o4", "o8", "oc"}
)

var (
	epoch     = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	tiers     = []string{"bronze", "silver", "gold", "platinum"}
	countries = []string{"DE", "US", "BR", "IN", "JP", "FR", "NG", "CN"}
	statuses  = []string{"new", "paid", "shipped", "returned"}
)

// Customers yields count records such as
//
//	{"customer_id":"c9e3779b1","name":"Customer 1","tier":"gold","country":"DE","credit_limit":1234.50,"updated_at":"2026-02-03 04:05:06.789"}
func Customers(count int, seed uint64) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		random := rand.New(rand.NewPCG(seed, 'c'))
		for n := range count {
			key := appendID(nil, 'c', n)
			b := append(make([]byte, 0, 160), `{"customer_id":"`...)
			b = append(b, key...)
			b = strconv.AppendInt(append(b, `","name":"Customer `...), int64(n), 10)
			b = append(append(b, `","tier":"`...), tiers[random.IntN(len(tiers))]...)
			b = append(append(b, `","country":"`...), countries[random.IntN(len(countries))]...)
			b = appendCents(append(b, `","credit_limit":`...), random.Int64N(1e6))
			b = appendTime(append(b, `,"updated_at":"`...), random.Int64N(1e10))
			if !yield(key, append(b, `"}`...)) {
				return
			}
		}
	}
}

// Orders yields count records such as
//
//	{"order_id":"o9e3779b1","customer_id":"c3c6ef362","amount":12.30,"quantity":4,"status":"paid","order_ts":"2026-01-01 00:00:00.050","channel":"web"}
//
// Of the given number of customers, 15% place 90% of the orders. One order in
// a hundred names a customer who does not exist.
func Orders(customers, count int, seed uint64) iter.Seq2[[]byte, []byte] {
	return OrdersBy(func(random *rand.Rand, _ int) int { return pickCustomer(random, customers) }, count, seed)
}

// OrdersBy is Orders with the number of the nth order's customer chosen by pick.
func OrdersBy(pick func(random *rand.Rand, n int) int, count int, seed uint64) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		random := rand.New(rand.NewPCG(seed, 'o'))
		for n := range count {
			key := appendID(nil, 'c', pick(random, n))
			b := appendID(append(make([]byte, 0, 160), `{"order_id":"`...), 'o', n)
			b = append(append(b, `","customer_id":"`...), key...)
			b = appendCents(append(b, `","amount":`...), 1+random.Int64N(1e5-1))
			b = strconv.AppendInt(append(b, `,"quantity":`...), 1+random.Int64N(19), 10)
			b = append(append(b, `,"status":"`...), statuses[random.IntN(len(statuses))]...)
			b = appendTime(append(b, `","order_ts":"`...), int64(n)*50)
			if !yield(key, append(b, `","channel":"web"}`...)) {
				return
			}
		}
	}
}

func pickCustomer(random *rand.Rand, customers int) int {
	switch percentile := random.IntN(100); {
	case percentile < 90:
		return random.IntN(max(1, customers*15/100))
	case percentile < 99:
		return random.IntN(customers)
	default:
		return customers + random.IntN(customers)
	}
}

// appendID spreads consecutive numbers evenly over the hex digits. The
// multiplier is odd, so different numbers give different ids.
func appendID(b []byte, prefix byte, n int) []byte {
	var spread [4]byte
	binary.BigEndian.PutUint32(spread[:], uint32(n)*2654435761)
	return hex.AppendEncode(append(b, prefix), spread[:])
}

func appendCents(b []byte, cents int64) []byte {
	return append(strconv.AppendInt(b, cents/100, 10), '.', byte('0'+cents/10%10), byte('0'+cents%10))
}

func appendTime(b []byte, milliseconds int64) []byte {
	return epoch.Add(time.Duration(milliseconds)*time.Millisecond).AppendFormat(b, "2006-01-02 15:04:05.000")
}
