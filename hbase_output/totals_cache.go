package hbaseoutput

import (
	"math"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/origin"
)

// totalsEntryOverhead is what the list and the map spend on one row.
const totalsEntryOverhead = 200

// A totalsCache keeps the totals that we last wrote. An entry counts only for the Partition that wrote it: once that is
// lost and gained again, someone else may have written the row. A nil cache holds nothing.
type totalsCache struct {
	rows            *simplelru.LRU[totalsKey, cachedTotals]
	bytes, maxBytes int
}

type totalsKey struct {
	table *hbase.Table
	row   string
}

type cachedTotals struct {
	state rowState
	owner *origin.Partition
}

func newTotalsCache() *totalsCache {
	c := &totalsCache{maxBytes: memory.Budget() / 2}
	c.rows, _ = simplelru.NewLRU(math.MaxInt, func(key totalsKey, value cachedTotals) { c.bytes -= totalsEntrySize(key, value) })
	return c
}

func totalsEntrySize(key totalsKey, value cachedTotals) int {
	return totalsEntryOverhead + len(key.row) + len(value.state.packed)
}

func (c *totalsCache) get(table *hbase.Table, row []byte, owner *origin.Partition) (rowState, bool) {
	if c == nil {
		return rowState{}, false
	}
	if value, found := c.rows.Peek(totalsKey{table, string(row)}); found && value.owner == owner {
		return value.state, true
	}
	return rowState{}, false
}

func (c *totalsCache) put(table *hbase.Table, row []byte, owner *origin.Partition, state rowState) {
	if c == nil {
		return
	}
	key, value := totalsKey{table, string(row)}, cachedTotals{state, owner}
	if old, found := c.rows.Peek(key); found {
		c.bytes -= totalsEntrySize(key, old)
	}
	c.rows.Add(key, value)
	for c.bytes += totalsEntrySize(key, value); c.bytes > c.maxBytes; {
		c.rows.RemoveOldest()
	}
}
