package hbase

import (
	"bytes"
	"context"
	"slices"
	"sort"
	"sync"
)

// An operation is batched work on items 0 to n-1, each of which concerns one row. Items are sorted by row.
type operation interface {
	row(item int32) []byte
	// weight is the share of one call that an item takes, out of callWeight, when the operation has n items in its region.
	weight(item int32, n int) int
	// send makes one attempt, on one server, and returns the items that are not done. It runs concurrently.
	send(ctx context.Context, call []regionItems) []failure
	// giveUp ends an item with an error. It runs concurrently.
	giveUp(item int32, err error)
}

const (
	callWeight = 1 << 22
	// Calls halve after each timeout, since a slow server might never finish a whole one in time.
	maxHalvings = 5
)

type regionItems struct {
	region *region
	items  []int32
	total  int // how many items the operation has in the region, done or not
}

// A failure is items that failed for one reason. With no error, they were not tried and go again at once.
type failure struct {
	items []int32
	err   error
}

func failAll(call []regionItems, err error) []failure {
	failures := make([]failure, len(call))
	for i, part := range call {
		failures[i] = failure{part.items, err}
	}
	return failures
}

// A dispatcher runs an operation to its end. Each call has a goroutine, which also retries that call's failures, so
// trouble in one region delays no other.
type dispatcher struct {
	table *Table
	op    operation
	size  int
	work  sync.WaitGroup
}

// dispatch returns when every item is done or given up, which all are once ctx ends.
func (t *Table) dispatch(ctx context.Context, verb string, limit, n int, op operation) {
	items := make([]int32, n)
	for i := range items {
		items[i] = int32(i)
	}
	d := dispatcher{table: t, op: op, size: n}
	d.start(ctx, items, retrier{client: t.client, what: verb + " table " + string(t.name), limit: limit})
	d.work.Wait()
}

// start routes sorted items and starts their calls.
func (d *dispatcher) start(ctx context.Context, items []int32, r retrier) {
	if len(items) == 0 {
		return
	}
	regions, err := d.table.regionMap(ctx)
	if err != nil {
		d.work.Go(func() { d.again(ctx, failure{items, err}, r) })
		return
	}
	byServer, unassigned := d.route(*regions, items)
	if len(unassigned) > 0 {
		d.table.regions.drop(regions)
		d.work.Go(func() { d.again(ctx, failure{unassigned, errUnassigned}, r) })
	}
	for _, parts := range byServer {
		for _, call := range d.pack(parts, callWeight>>min(r.timeouts, maxHalvings)) {
			d.work.Go(func() { d.run(ctx, regions, call, r) })
		}
	}
}

func (d *dispatcher) route(regions regionMap, items []int32) (byServer map[string][]regionItems, unassigned []int32) {
	byServer = map[string][]regionItems{}
	for len(items) > 0 {
		r := regions.find(d.op.row(items[0]))
		if r == nil {
			unassigned, items = append(unassigned, items[0]), items[1:]
			continue
		}
		n := sort.Search(len(items), func(i int) bool { return !r.endsAfter(d.op.row(items[i])) })
		byServer[r.server], items = append(byServer[r.server], regionItems{r, items[:n:n], d.countIn(r)}), items[n:]
	}
	return byServer, unassigned
}

func (d *dispatcher) countIn(r *region) int {
	first := sort.Search(d.size, func(i int) bool { return bytes.Compare(d.op.row(int32(i)), r.start) >= 0 })
	return sort.Search(d.size, func(i int) bool { return !r.endsAfter(d.op.row(int32(i))) }) - first
}

// pack divides one server's items into calls. The regions of a call run one after another, so each region gets calls
// of its own, unless there are more regions than the server takes calls.
func (d *dispatcher) pack(parts []regionItems, capacity int) [][]regionItems {
	regionsPerCall := 1 + 2*(len(parts)-1)/d.table.client.config.MaxServerCalls
	var calls [][]regionItems
	var call []regionItems
	weight := 0
	flush := func() { calls, call, weight = append(calls, call), nil, 0 }
	for _, part := range parts {
		from := 0
		for i, item := range part.items {
			if weight += d.op.weight(item, part.total); weight >= capacity {
				call, from = append(call, regionItems{part.region, part.items[from : i+1 : i+1], part.total}), i+1
				flush()
			}
		}
		if from < len(part.items) {
			call = append(call, regionItems{part.region, part.items[from:], part.total})
		}
		if len(call) >= regionsPerCall {
			flush()
		}
	}
	if len(call) > 0 {
		flush()
	}
	return calls
}

func (d *dispatcher) run(ctx context.Context, regions *regionMap, call []regionItems, r retrier) {
	failures := d.sendInTurn(ctx, call)
	size, left := 0, 0
	for _, part := range call {
		size += len(part.items)
	}
	for _, f := range failures {
		left += len(f.items)
	}
	if !slices.ContainsFunc(failures, func(f failure) bool { return f.err != nil }) {
		r.succeeded()
	}
	for _, f := range failures {
		switch remedy := remedyFor(f.err); {
		case ctx.Err() == nil && (f.err == nil || remedy == resend && left < size):
			d.start(ctx, f.items, r)
		case (remedy == divide || remedy == reject) && size > 1:
			// One bad row can fail all that were sent with it, so halve them until it stands alone.
			half := (len(f.items) + 1) / 2
			d.start(ctx, f.items[:half], r)
			d.start(ctx, f.items[half:], r)
		case remedy == divide || remedy == reject:
			d.op.giveUp(f.items[0], &RejectedError{f.err})
		default:
			d.table.afterFailure(regions, f.err)
			d.work.Go(func() { d.again(ctx, f, r) })
		}
	}
}

// sendInTurn waits for room under each cap on calls in flight, narrowest first.
func (d *dispatcher) sendInTurn(ctx context.Context, call []regionItems) []failure {
	client, first := d.table.client, call[0].region
	for _, tokens := range []chan struct{}{first.calls, client.server(first.endpoint()).calls, client.calls} {
		select {
		case tokens <- struct{}{}:
			defer func() { <-tokens }() // all are held until the call ends
		case <-ctx.Done():
			return failAll(call, ctx.Err())
		}
	}
	return d.op.send(ctx, call)
}

func (d *dispatcher) again(ctx context.Context, f failure, r retrier) {
	if err := r.pause(ctx, f.err); err != nil {
		for _, item := range f.items {
			d.op.giveUp(item, err)
		}
		return
	}
	d.start(ctx, f.items, r)
}

// A RejectedError means that the server refused a row for what the row is, and would do so again.
type RejectedError struct{ cause error }

func (e *RejectedError) Error() string { return "HBase refused the row: " + e.cause.Error() }

func (e *RejectedError) Unwrap() error { return e.cause }
