package main

import (
	"cmp"
	"context"
	"time"

	"github.com/connect/connect/tests/workload"
)

// A job is jobs/BASE.yaml for connect and jobs/BASE.sql for Flink, with any edits.
type job struct {
	name  string
	base  string // default: the name
	edits edits
	input dataset
	feed  feed // default: fromKafka

	output *table              // nil if the rows are discarded
	rows   func(records) int64 // how many the input must leave; default: one for each record
	// Jobs with the same twin and input size must leave equal tables.
	twin string

	flink    bool
	sqlEdits map[string]string // replacements in Flink's script
	peers    []string
	// The main suite's targets, as multiples of Flink's rows per second and rows per CPU second.
	speed, efficiency float64
}

func (j job) file(extension string) string {
	if j.output == customersTable {
		return "examples/load_customers" + extension
	}
	return "bench/jobs/" + cmp.Or(j.base, j.name) + extension
}

type table struct {
	name     string
	families []string
	splits   []string
}

const (
	// positionColumn is where jobs/totals.yaml keeps its offsets. Flink has no such cell.
	positionColumn = "s:position"
	memoryTarget   = 512 << 20
)

var (
	customersTable    = &table{"crm:customers", []string{"info", "limits"}, workload.CustomerSplits}
	ordersTable       = &table{"crm:orders", []string{"o"}, workload.OrderSplits}
	latestOrdersTable = &table{"crm:orders", []string{"o"}, workload.CustomerSplits}
	statsTable        = &table{"crm:customer_stats", []string{"s"}, workload.CustomerSplits}

	mainCluster = &cluster{name: "main", customers: 2_000_000, servers: 1, warmFlink: true, settle: time.Minute, timeout: 20 * time.Minute}
	// warmUp exercises the server's reads and writes, and fills its block cache.
	warmUp = job{name: "enrich", input: orders(100_000), output: ordersTable}
)

func mainSuite() (scenarios []scenario) {
	all := orders(3_000_000)
	for _, j := range []job{
		{name: "write", input: all, output: ordersTable, speed: 1.6, efficiency: 2.5},
		{name: "update", input: all, output: latestOrdersTable, rows: liveKeys, speed: 2, efficiency: 2.5},
		// Flink needs minutes to look up all the orders without a cache.
		{name: "lookup", input: orders(300_000), speed: 10, efficiency: 20},
		{name: "cached", input: all, speed: 4, efficiency: 5},
		{name: "enrich", input: all, output: ordersTable, speed: 2.5, efficiency: 5},
		{name: "scan", input: customers(mainCluster.customers), speed: 1.75, efficiency: 2},
		{name: "totals", input: all, output: statsTable, rows: liveKeys, speed: 1.25, efficiency: 2},
	} {
		j.flink = true
		scenarios = append(scenarios, scenario{j.name, mainCluster, func(ctx context.Context, r *rig) error {
			result, err := r.compare(ctx, j)
			if err == nil {
				r.results = append(r.results, result)
			}
			return err
		}})
	}
	return scenarios
}

// writing and updating are the main suite's write and update on other input.
func writing(name string, input dataset, via feed) job {
	return job{name: name, base: "write", input: input, feed: via, output: ordersTable, twin: "write " + input.name}
}

func updating(name string, input dataset) job {
	return job{name: name, base: "update", input: input, output: latestOrdersTable, rows: liveKeys}
}

func (j job) with(change func(*job)) job {
	change(&j)
	return j
}
