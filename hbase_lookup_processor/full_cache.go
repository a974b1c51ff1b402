package hbaselookup

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/wait"
)

const (
	fullEntryOverhead = 90
	loadParallelism   = 4
	// A reload gives up after this many retries without progress, so that the log can say that the copy is ageing.
	reloadRetries = 15
	// firstLoadPause is the wait after a failed first load.
	firstLoadPause = 30 * time.Second
)

// A fullCache holds a copy of the whole table, and swaps in a new one when that is whole.
type fullCache struct {
	table   *tableReader
	log     *service.Logger
	metrics cacheMetrics

	current atomic.Pointer[tableCopy]
	ready   chan struct{} // closed once current is set
}

// A tableCopy is never changed once it is current. It has rows or else an error.
type tableCopy struct {
	rows    map[string][]byte
	misfits map[string]error // the rows that do not fit the schema
	bytes   int
	taken   time.Time
	err     error
}

func newFullCache(table *tableReader, res *service.Resources) *fullCache {
	return &fullCache{table: table, log: res.Logger(), metrics: newCacheMetrics(res.Metrics()), ready: make(chan struct{})}
}

func (c *fullCache) find(ctx context.Context, keys *keyList, wanted []int32, results []result) {
	select {
	case <-c.ready:
	case <-ctx.Done():
		share(results, wanted, result{err: ctx.Err()})
		return
	}
	current := c.current.Load()
	if current.err != nil {
		share(results, wanted, result{err: current.err})
		return
	}
	for _, i := range wanted {
		results[i] = result{current.rows[string(keys.at(i))], current.misfits[string(keys.at(i))]}
	}
	asked := len(wanted)
	// A partition may halt at these, and must go on once the row is added or mended, so the copy's answer will not do.
	doubted := slices.DeleteFunc(wanted, func(i int32) bool {
		return results[i].err == nil && (results[i].row != nil || c.table.settings.onMissing != missingError)
	})
	c.metrics.hits.Incr(int64(asked - len(doubted)))
	if len(doubted) > 0 {
		c.metrics.misses.Incr(int64(len(doubted)))
		c.table.find(ctx, keys, doubted, results)
	}
}

func (c *fullCache) run(ctx context.Context) {
	s, name := c.table.settings, c.table.table.Name()
	var good *tableCopy
	var claim memory.Claim
	defer claim.Set(0)
	for limit := s.maxRetries; ; {
		loaded, pause := c.load(ctx, limit), s.cache.reloadInterval
		switch {
		case ctx.Err() != nil:
			return
		case loaded.err == nil:
			c.log.Infof("Loaded %d rows of table %s (%s) in %s", len(loaded.rows), name,
				humanize.IBytes(uint64(loaded.bytes)), time.Since(loaded.taken).Round(time.Millisecond))
			c.metrics.loaded(len(loaded.rows), time.Since(loaded.taken))
			c.metrics.holds(len(loaded.rows), loaded.bytes)
			claim.Set(loaded.bytes)
			c.publish(loaded)
			good, limit = loaded, reloadRetries
		case good != nil:
			c.log.Errorf("Reloading failed, so lookups keep using the copy from %s ago: %v", time.Since(good.taken).Round(time.Second), loaded.err)
		default:
			c.log.Errorf("The full cache could not be loaded: %v", loaded.err)
			if pause = firstLoadPause; s.maxRetries != hbase.Forever {
				c.publish(loaded)
			}
		}
		if wait.Sleep(ctx, cmp.Or(pause, math.MaxInt64)) != nil {
			return
		}
	}
}

func (c *fullCache) publish(loaded *tableCopy) {
	if c.current.Swap(loaded) == nil {
		close(c.ready)
	}
}

func (c *fullCache) load(ctx context.Context, limit int) *tableCopy {
	loaded := &tableCopy{rows: map[string][]byte{}, misfits: map[string]error{}, taken: time.Now()}
	table, maxBytes := c.table.table, c.table.settings.cache.maxBytes
	var mu sync.Mutex // guards loaded
	keep := func(row hbase.Row) error {
		found := c.table.render(row)
		mu.Lock()
		defer mu.Unlock()
		if loaded.bytes += fullEntryOverhead + len(row.Key) + len(found.row); loaded.bytes > maxBytes {
			return fmt.Errorf("table %s passes cache.max_bytes (%s) after %d rows; raise it, declare fewer columns, or use a cache with max_rows",
				table.Name(), humanize.IBytes(uint64(maxBytes)), len(loaded.rows))
		}
		if found.err != nil {
			loaded.misfits[string(row.Key)] = found.err
			loaded.bytes += len(found.err.Error())
		} else {
			loaded.rows[string(row.Key)] = found.row
		}
		return nil
	}
	err := table.ScanInParallel(ctx, hbase.Scan{Families: c.table.families}, loadParallelism, limit, func(ctx context.Context, piece hbase.Scan) error {
		return table.Scan(ctx, piece, limit, keep)
	})
	if err != nil {
		return &tableCopy{err: err}
	}
	return loaded
}
