package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/connect/connect/tests/workload"
)

// A job is jobs/NAME.yaml for connect and jobs/NAME.sql for Flink.
type job struct {
	name   string
	input  dataset
	output *table // nil if the rows are discarded
	// The targets, as multiples of Flink's rows per second and rows per CPU second.
	speed, efficiency float64
}

// A dataset is a topic, and its number of records at scale 1.
type dataset struct {
	topic   string
	records int
}

func (d dataset) size(scale float64) int { return int(float64(d.records) * scale) }

type table struct {
	name     string
	families []string
	splits   []string
}

const (
	partitions = 8
	// positionColumn is where jobs/totals.yaml keeps its offsets. Flink has no such cell.
	positionColumn = "s:position"
	memoryTarget   = 512 << 20
)

var (
	customers = dataset{"customers", 2_000_000}
	orders    = dataset{"orders", 3_000_000}
	// Flink needs minutes to look up all the orders without a cache.
	fewOrders    = dataset{"few_orders", 300_000}
	warmUpOrders = dataset{"warm_up_orders", 100_000}

	customersTable    = &table{"crm:customers", []string{"info", "limits"}, workload.CustomerSplits}
	ordersTable       = &table{"crm:orders", []string{"o"}, workload.OrderSplits}
	latestOrdersTable = &table{"crm:orders", []string{"o"}, workload.CustomerSplits}
	statsTable        = &table{"crm:customer_stats", []string{"s"}, workload.CustomerSplits}

	allJobs = []job{
		{"write", orders, ordersTable, 1.6, 2.5},
		{"update", orders, latestOrdersTable, 2, 2.5},
		{"lookup", fewOrders, nil, 10, 20},
		{"cached", orders, nil, 4, 5},
		{"enrich", orders, ordersTable, 2.5, 5},
		{"scan", customers, nil, 1.75, 2},
		{"totals", orders, statsTable, 1.25, 2},
	}
	// warmUp exercises the server's reads and writes, and fills its block cache.
	warmUp = job{name: "enrich", input: warmUpOrders, output: ordersTable}
)

func selectJobs(names string) ([]job, error) {
	var selected []job
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(allJobs, func(j job) bool { return strings.EqualFold(j.name, strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("there is no job %q; choose from %s", name, jobNames())
		}
		selected = append(selected, allJobs[i])
	}
	return selected, nil
}

func jobNames() string {
	var names []string
	for _, j := range allJobs {
		names = append(names, j.name)
	}
	return strings.Join(names, ",")
}
