package hbase

import (
	"bytes"
	"context"
	"time"

	"github.com/tsuna/gohbase/pb"
)

const (
	// The server counts every block that a call's Gets touch against its cap on a reply, and refuses the rest.
	maxGetsPerCall = 500
	minKeysPerCall = 100
	maxKeysPerScan = 4000

	getRowField    = 1
	getColumnField = 2
)

// A Lookup asks for the newest cells of many rows.
type Lookup struct {
	Keys     [][]byte // sorted and distinct
	Families []Family
	Limit    int // of retries
	// Done is called once for each key, concurrently, with its row or else an error. A row that does not exist is no error.
	Done func(key int, row Row, err error)
}

// Get returns when Done has been called for every key.
func (t *Table) Get(ctx context.Context, lookup Lookup) {
	op := &readOperation{table: t, Lookup: lookup}
	for _, column := range columnsProto(lookup.Families) {
		op.columns = appendBytesField(op.columns, getColumnField, marshal(column))
	}
	t.dispatch(ctx, "reading", lookup.Limit, len(lookup.Keys), op)
}

type readOperation struct {
	Lookup
	table   *Table
	columns []byte // encoded once for all Gets
}

func (op *readOperation) row(item int32) []byte { return op.Keys[item] }

func (op *readOperation) giveUp(item int32, err error) { op.Done(int(item), Row{}, err) }

func (op *readOperation) found(item int32, row Row) { op.Done(int(item), row, nil) }

// weight spreads a region's keys over several calls, since the server runs the Gets of one call in turn.
func (op *readOperation) weight(item int32, n int) int {
	perCall := min(max(n/4, minKeysPerCall), maxKeysPerScan)
	return max(2*len(op.Keys[item]), callWeight/perCall+1)
}

func (op *readOperation) send(ctx context.Context, call []regionItems) []failure {
	first := call[0]
	if len(call) > 1 || len(first.items) < minKeysPerScan {
		return op.sendGets(ctx, call)
	}
	costs := first.region.costs.at(first.total)
	way, trial := costs.choose()
	items := first.items
	if trial || way == byGets {
		items = items[:min(len(items), maxGetsPerCall)]
	}
	var failures []failure
	start := time.Now()
	if way == byGets {
		failures = op.sendGets(ctx, []regionItems{{first.region, items, first.total}})
	} else {
		failures = op.sendScan(ctx, first.region, items)
	}
	if len(failures) == 0 {
		costs.observe(way, time.Since(start), len(items))
	}
	if rest := first.items[len(items):]; len(rest) > 0 {
		failures = append(failures, failure{items: rest})
	}
	return failures
}

func (op *readOperation) sendGets(ctx context.Context, call []regionItems) []failure {
	m := newMulti()
	defer m.release()
	var untried []failure
	for _, part := range call {
		n := min(len(part.items), maxGetsPerCall-len(m.items))
		if n < len(part.items) {
			untried = append(untried, failure{items: part.items[n:]})
		}
		m.openRegion(part.region)
		for _, item := range part.items[:n] {
			m.openAction(item, actionGetField)
			m.body.bytes = append(appendBytesField(m.body.bytes, getRowField, op.Keys[item]), op.columns...)
			m.closeAction()
		}
		m.closeRegion()
	}
	return append(m.send(ctx, op.table.client, call[0].region.endpoint(), "get", op.found), untried...)
}

// sendScan reads the keys with one scanner that seeks from each to the next.
func (op *readOperation) sendScan(ctx context.Context, r *region, items []int32) []failure {
	s := scanner{
		client: op.table.client, operation: "range_get", filter: op.rangeFilter(items), includeStop: true,
		scan: Scan{Start: op.Keys[items[0]], Stop: op.Keys[items[len(items)-1]], Families: op.Families, CacheBlocks: true},
	}
	s.visit = func(row Row) error {
		for ; len(items) > 0; items = items[1:] {
			switch order := bytes.Compare(op.Keys[items[0]], row.Key); {
			case order < 0:
				op.found(items[0], Row{})
			case order == 0:
				op.found(items[0], row)
			default:
				return nil
			}
		}
		return nil
	}
	if _, err := s.scanRegion(ctx, r); err != nil && len(items) > 0 {
		return []failure{{items, err}}
	}
	for _, item := range items {
		op.found(item, Row{})
	}
	return nil
}

// rangeFilter encodes a MultiRowRangeFilter with one closed range a key: start, its flag, stop, its flag.
func (op *readOperation) rangeFilter(items []int32) *pb.Filter {
	ranges := make([]byte, 0, len(items)*(16+2*len(op.Keys[items[0]])))
	for _, item := range items {
		var mark int
		ranges, mark = openMessage(ranges, 1)
		ranges = appendVarintField(appendBytesField(ranges, 1, op.Keys[item]), 2, 1)
		ranges = appendVarintField(appendBytesField(ranges, 3, op.Keys[item]), 4, 1)
		closeMessage(ranges, mark)
	}
	return &pb.Filter{Name: new("org.apache.hadoop.hbase.filter.MultiRowRangeFilter"), SerializedFilter: ranges}
}
