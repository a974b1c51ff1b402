//go:build integration

package composition

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	partitions   = 2
	perPartition = 60
	oddOffset    = 10 // of the record in partition 1 that a fault makes bad

	lateCustomer = "late"
)

// A record changes a row that only its partition has.
type record struct {
	partition int32
	offset    int64
	row       string
	n         int
	customer  string
	malformed bool
}

func (r record) id() string { return fmt.Sprintf("p%do%02d", r.partition, r.offset) }

func (r record) isOdd() bool { return r.partition == 1 && r.offset == oddOffset }

func (r record) json() string {
	n := fmt.Sprint(r.n)
	if r.malformed {
		n = `1.5`
	}
	// The keys are in the order in which Bloblang writes them.
	return fmt.Sprintf(`{"c":%q,"id":%q,"k":%q,"n":%s,"seen":{%[2]q:"y"}}`, r.customer, r.id(), r.row, n)
}

// newRecords returns both partitions' records, taking turns.
func newRecords(random *rand.Rand) []record {
	var records []record
	for offset := range int64(perPartition) {
		for partition := range int32(partitions) {
			records = append(records, record{
				partition: partition,
				offset:    offset,
				row:       fmt.Sprintf("k%d-%d", random.IntN(6), partition),
				n:         random.IntN(500),
				customer:  fmt.Sprint("c", random.IntN(2)),
			})
		}
	}
	return records
}

func tierOf(customer string) string { return "tier of " + customer }

// model returns the table that the records give when they are applied in order.
func model(records []record, totals bool) map[string]string {
	smallint := func(n int) string { return string(binary.BigEndian.AppendUint16(nil, uint16(n))) }
	cells, counts, sums := map[string]string{}, map[string]int{}, map[string]int{}
	for _, r := range records {
		cells[r.row+" seen:"+r.id()] = "y"
		cells[r.row+" f:tier"] = tierOf(r.customer)
		if !totals {
			cells[r.row+" f:n"] = smallint(r.n)
			continue
		}
		counts[r.row]++
		sums[r.row] += r.n
		cells[r.row+" f:count"] = smallint(counts[r.row])
		cells[r.row+" f:sum"] = smallint(sums[r.row])
	}
	return cells
}

func without(records []record, unwanted func(record) bool) []record {
	return slices.DeleteFunc(slices.Clone(records), unwanted)
}
