//go:build integration && soak

package faults

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
	"github.com/connect/connect/tests/workload"
)

// One event of a large run can be a million check-and-puts.
func init() { patience = 15 * time.Minute }

const (
	orderPartitions = 8

	totalsPipeline = kafkaInput + `    max_yield_batch_bytes: "${BATCH_BYTES}"
output:
  hbase_upsert:
    zookeeper_quorum: ${ZOOKEEPER}
    properties: {hbase.rpc.timeout: "5000"}
    table: ${TABLE}
    row_key: {field: customer_id}
    families:
      f:
        orders: {type: BIGINT, aggregate: count}
        revenue: {type: "DECIMAL(14,2)", aggregate: sum, field: amount}
        last_order: {type: TIMESTAMP(3), aggregate: max, field: order_ts}
    position: {column: "f:position", keyed: ${KEYED}}
`
)

// orders is a topic, and the totals that it adds up to.
type orders struct {
	topic
	count  int
	totals model
}

func (t *trial) newOrders(customers, count int, partitionByCustomer bool) orders {
	seed := setting(t.T, "SOAK_SEED", rand.IntN(1e9))
	t.Logf("seed %d: %d orders", seed, count)
	o := orders{t.newTopic(orderPartitions), count, model{}}
	o.produce(func(yield func(key, value []byte) bool) {
		for key, value := range o.adding(workload.Orders(customers, count, uint64(seed))) {
			if !partitionByCustomer {
				key = value
			}
			yield(key, value)
		}
	})
	for name, value := range o.totals {
		if name.qualifier == "revenue" {
			o.totals[name] = decimalOfCents(int64(binary.BigEndian.Uint64([]byte(value))))
		}
	}
	return o
}

// adding passes records on, and adds each to the totals, with the revenue in cents.
func (o orders) adding(records iter.Seq2[[]byte, []byte]) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for key, value := range records {
			var order struct {
				Amount json.Number `json:"amount"`
				Time   string      `json:"order_ts"`
			}
			o.t.must(json.Unmarshal(value, &order))
			cents, err := strconv.ParseInt(strings.Replace(order.Amount.String(), ".", "", 1), 10, 64)
			o.t.must(err)
			at, err := time.Parse(time.DateTime, order.Time)
			o.t.must(err)
			o.totals.fold(string(key), "orders", func(n int64) int64 { return n + 1 })
			o.totals.fold(string(key), "revenue", func(n int64) int64 { return n + cents })
			o.totals.fold(string(key), "last_order", func(n int64) int64 { return max(n, at.UnixMilli()) })
			if !yield(key, value) {
				return
			}
		}
	}
}

// decimalOfCents is HBase's Bytes.toBytes(BigDecimal) of a positive amount: the scale, then the fewest bytes that
// leave the sign bit clear.
func decimalOfCents(cents int64) string {
	n := big.NewInt(cents)
	return "\x00\x00\x00\x02" + string(n.FillBytes(make([]byte, n.BitLen()/8+1)))
}

// total starts an instance that takes some hundreds of batches, so that there is a middle to its run.
func (o orders) total(table, group string, keyed bool) *instance {
	env := o.into(table)
	env["GROUP"], env["KEYED"], env["BATCH_BYTES"] = group, fmt.Sprint(keyed), fmt.Sprint(o.count/4)
	in := o.t.run(totalsPipeline, env, stopAtEnd)
	in.mayEnd = true
	return in
}

// awaitShare waits until the topic's own group is past a share of the orders, but not yet at their end.
func (o orders) awaitShare(percent int) {
	o.t.await(fmt.Sprint(percent, "% are committed"), func() bool { return o.committed().total() >= int64(o.count*percent/100) })
	require.Less(o.t, o.committed().total(), int64(o.count), "the run was over before the fault; raise SOAK_SCALE")
}

func TestSoakTotalsStayExactThroughCrashesAndAReplay(test *testing.T) {
	count := scaled(test, 1_500_000)
	o := newTrial(test).newOrders(count/3, count, true)
	for _, keyed := range []bool{true, false} {
		test.Run(fmt.Sprint("keyed ", keyed), func(test *testing.T) {
			t := newTrial(test)
			o := o
			o.t, o.group = t, unique("group")
			table := t.newTable(workload.CustomerSplits...)
			in := o.total(table, o.group, keyed)
			o.awaitShare(20)
			in.kill()
			in = o.total(table, o.group, keyed)
			o.awaitShare(50)
			t.crash(t.serverOf(table, "c"))
			in.succeed()
			t.expect(table, o.totals)
			o.total(table, unique("replay"), keyed).succeed()
			t.expect(table, o.totals)
			t.Logf("%d cells compared", len(o.totals))
		})
	}
}

func TestSoakCompetingInstancesKeepTotalsExact(test *testing.T) {
	test.Run(testbed.CurrentHBase, func(test *testing.T) { compete(newTrial(test)) })
	test.Run(testbed.OldHBase, func(test *testing.T) {
		t := newTrial(test)
		bed, err := testbed.New()
		t.must(err)
		t.Cleanup(bed.Close)
		old, options := *shared, hbaseOptions()
		options.Version = testbed.OldHBase
		old.hbase, err = bed.StartHBase(t.ctx(), options)
		t.must(err)
		compete(old.trial(test))
	})
}

// compete spreads each customer's orders over all partitions. Two instances share those in one group, while a third,
// in a group of its own, reads the same messages.
func compete(t *trial) {
	o := t.newOrders(2000, scaled(t.T, 300_000), false)
	table := t.newTable(workload.CustomerSplits...)
	t.takeHBaseAway() // so that all start together
	rivals := []*instance{o.total(table, o.group, false), o.total(table, o.group, false), o.total(table, unique("rival"), false)}
	o.awaitMembers(2)
	t.heal()
	for _, percent := range []int{10, 30, 50} {
		o.awaitShare(percent)
		t.eachProxy(func(p *testbed.Proxy) { p.CutAfter(testbed.Replies, 0) })
	}
	for _, in := range rivals {
		in.succeed()
	}
	t.expect(table, o.totals)
	t.Logf("%d cells compared", len(o.totals))
}

func TestSoakScanReturnsEachRowOnceThroughAKilledServer(test *testing.T) {
	t := newTrial(test)
	t.scanThrough(t.newScannedTable(8000, 4000), killScanned)
}

func TestSoakLargeScanReturnsEachRowOnce(test *testing.T) {
	t := newTrial(test)
	table := t.newScannedTable(scaled(test, 2_000_000), 100, "4", "8", "c")
	t.scanThrough(table, outwaitLease, moveScanned, splitScanned, killScanned, dropConnection, moveScanned, splitScanned)
}
