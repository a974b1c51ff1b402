package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/connect/connect/tests/workload"
)

const smallSize = 1000

// sideCluster describes a cluster for the suites other than main, on data of another seed.
func sideCluster(name string, customers int) *cluster {
	return &cluster{name: name, customers: customers, seedOffset: 1, servers: 1, settle: time.Second, timeout: 2 * time.Minute}
}

var widthCluster = sideCluster("width", 1_000_000)

// widthSuite runs each job small and then large. Flink, whose start alone takes seconds, runs large only.
func widthSuite() (scenarios []scenario) {
	for _, large := range append(inputJobs(), append(writeJobs(), lookupJobs()...)...) {
		small := large
		small.input.most, small.flink = min(smallSize, large.input.count/20), false
		scenarios = append(scenarios, comparing(widthCluster, small, large))
	}
	return scenarios
}

var someOrders = orders(250_000)

func inputJobs() []job {
	return []job{
		writing("kafka-1", someOrders, nil).with(func(j *job) { j.input.partitions = 1 }),
		writing("kafka-200", someOrders, nil).with(func(j *job) { j.input.partitions = 200 }),
		writing("kafka-zstd", someOrders, nil).with(func(j *job) { j.input.zstd = true }),
		writing("jetstream", orders(100_000), fromJetStream),
		writing("nats", orders(100_000), fromNATS),
		writing("file", someOrders, fromFile).with(func(j *job) { j.peers = []string{gohbasePeer} }),
		writing("stdin", orders(100_000), fromStdin),
		writing("http", orders(30_000), fromHTTP),
		{name: "stdin-lookup", base: "lookup", input: orders(50_000), feed: fromStdin},
	}
}

func writeJobs() []job {
	debezium := edits{"pipeline.processors": "[changelog: {format: debezium, key: [customer_id]}]"}
	reshaped := func(name string, input dataset, splits []string, field, value string) job {
		return job{name: name, base: "write", input: input, output: &table{ordersTable.name, ordersTable.families, splits}, edits: edits{upsert + field: value}}
	}
	var wideColumns, manySplits []string
	for i := range 200 {
		wideColumns = append(wideColumns, fmt.Sprintf("f%d: INT", i))
		manySplits = append(manySplits, fmt.Sprintf("o%04x", i<<16/200))
	}
	tagged := dataset{name: "tagged", count: 200_000, generate: func(_, count int, seed uint64) records { return workload.Tagged(count, seed) }}

	return []job{
		// It has no deletes, since Flink's remove one version and would leave another table.
		updating("debezium", changes("changes", 250_000, 0)).with(func(j *job) {
			j.edits, j.flink, j.sqlEdits = debezium, true, map[string]string{"'json'": "'debezium-json'"}
		}),
		updating("deletes", changes("deletes", 250_000, 100)).with(func(j *job) { j.edits = debezium }),
		updating("hot-key", ordersBy("hot", 500_000, func(*rand.Rand, int, int) int { return 0 })),
		reshaped("wide-rows", shaped("wide", 10_000, 200, workload.Wide), workload.OrderSplits, ".families.o", "{"+strings.Join(wideColumns, ", ")+"}"),
		writing("large-cells", shaped("large", 200, 1_000_000, workload.Large), nil),
		reshaped("salted-key", someOrders, []string{"4", "8", "c"}, ".row_key", `{field: order_id, separator: "|", salt: {hex_chars: 2}}`),
		reshaped("composite-key", someOrders, workload.CustomerSplits, ".row_key",
			`{parts: [{field: customer_id}, {field: order_ts, type: TIMESTAMP(3), reverse: true}], separator: "|"}`),
		reshaped("dynamic-qualifiers", tagged, workload.OrderSplits, ".families.o", `{"*": {type: STRING, field: tags}}`),
		writing("regions-200", someOrders, nil).with(func(j *job) { j.output = &table{ordersTable.name, ordersTable.families, manySplits[1:]} }),
		writing("mapping", orders(100_000), nil).with(func(j *job) {
			j.edits = edits{
				upsert + ".row_key":             "{mapping: this.order_id}",
				upsert + ".families.o.status":   "{type: STRING, mapping: this.status.lowercase()}",
				upsert + ".families.o.quantity": "{type: INT, mapping: this.quantity.abs()}",
			}
		}),
		writing("bloblang", orders(100_000), nil).with(func(j *job) {
			j.edits = edits{"pipeline.processors": `[mapping: "root = this\nroot.status = this.status.lowercase()"]`}
		}),
		{name: "totals-unkeyed", base: "totals", input: orders(40_000), output: statsTable, rows: liveKeys,
			edits: edits{upsert + ".position": fmt.Sprintf("{column: %q}", positionColumn)}},
	}
}

func lookupJobs() []job {
	// Like the peers, these read a file and count the rows that they find.
	keys := func(name string, count int, pick func(random *rand.Rand, n, known int) int) job {
		return job{name: name, base: "lookup", input: ordersBy(name, count, pick), feed: fromFile,
			edits: edits{lookup + ".on_missing": "drop"}, peers: []string{multiGetPeer}}
	}
	return []job{
		// Consecutive customers lie evenly over the table, so these keys are 100 rows apart and never repeat.
		keys("lookup-sparse", widthCluster.customers/100, func(_ *rand.Rand, n, _ int) int { return n }),
		keys("lookup-uniform", 100_000, func(random *rand.Rand, _, known int) int { return random.IntN(known) }).
			with(func(j *job) { j.peers = append(j.peers, gohbasePeer) }),
		keys("lookup-missing", 100_000, func(random *rand.Rand, _, known int) int { return known + random.IntN(known) }).
			with(func(j *job) { j.rows = func(records) int64 { return 0 } }),
		{name: "full-cache", base: "cached", input: someOrders, edits: edits{lookup + ".cache": "{full: true}"}},
	}
}
