package hbaselookup

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/keysort"
	"github.com/connect/connect/internal/memory"
)

// entryOverhead is what the list and the map spend on one row.
const entryOverhead = 150

// A partialCache keeps the rows most recently used. It never keeps a failure.
type partialCache struct {
	cacheSettings
	table   *tableReader
	metrics cacheMetrics
	seed    maphash.Seed
	epoch   time.Time // entries hold times since this, which need no pointer

	mu      sync.Mutex                    // guards the fields below; never held during a load
	rows    *simplelru.LRU[uint64, entry] // by the key's hash; of two keys that share one, the later replaces the earlier
	bytes   int
	claimed memory.Claim
	loading []*load
}

// An entry has a single pointer, since the collector follows each of them in every cycle.
type entry struct {
	data          []byte // the key's length in 2 bytes, the key, and the row if it exists
	read, touched time.Duration
}

func newEntry(key, row []byte, read time.Duration) entry {
	data := binary.BigEndian.AppendUint16(make([]byte, 0, 2+len(key)+len(row)), uint16(len(key)))
	return entry{append(append(data, key...), row...), read, read}
}

// rowOf returns the row, which is nil if it does not exist, provided that the entry is this key's.
func (e entry) rowOf(key []byte) (row []byte, same bool) {
	end := 2 + int(binary.BigEndian.Uint16(e.data))
	if end < len(e.data) {
		row = e.data[end:]
	}
	return row, bytes.Equal(e.data[2:end], key)
}

// A load is one batch's misses on their way from HBase. Other batches that miss the same keys wait for it.
type load struct {
	keys    [][]byte // sorted
	results []result // set before done closes
	done    chan struct{}
}

// A claim is where a group of messages will find its row.
type claim struct {
	load *load
	key  int
}

func newPartialCache(table *tableReader, m *service.Metrics) *partialCache {
	c := &partialCache{cacheSettings: table.settings.cache, table: table, metrics: newCacheMetrics(m), seed: maphash.MakeSeed(), epoch: time.Now()}
	c.rows, _ = simplelru.NewLRU(c.maxRows, func(_ uint64, e entry) { c.bytes -= entryOverhead + len(e.data) })
	return c
}

func (c *partialCache) find(ctx context.Context, keys *keyList, wanted []int32, results []result) {
	now, asked := time.Since(c.epoch), len(wanted)
	own := &load{done: make(chan struct{})}

	c.mu.Lock()
	misses := keysort.Sort(c.takeHits(keys, wanted, results, now), keys.at)
	claims := make([]claim, misses.Len())
	for g := range claims {
		claims[g] = c.claim(own, keys.at(misses.At(g)[0]))
	}
	if len(own.keys) > 0 {
		c.loading = append(c.loading, own)
	}
	c.mu.Unlock()

	c.metrics.hits.Incr(int64(asked - len(misses.Items)))
	c.metrics.misses.Incr(int64(len(misses.Items)))
	if len(own.keys) > 0 {
		c.fetch(ctx, own, now)
	}
	for g, claim := range claims {
		<-claim.load.done // its own context ends it at shutdown, as ours does
		share(results, misses.At(g), claim.load.results[claim.key])
	}
}

// takeHits returns the messages that missed. The caller holds mu.
func (c *partialCache) takeHits(keys *keyList, wanted []int32, results []result, now time.Duration) []int32 {
	return slices.DeleteFunc(wanted, func(i int32) bool {
		hash := maphash.Bytes(c.seed, keys.at(i))
		e, hit := c.rows.Get(hash)
		if !hit || c.expireAfterWrite > 0 && now-e.read >= c.expireAfterWrite || c.expireAfterAccess > 0 && now-e.touched >= c.expireAfterAccess {
			return false
		}
		if results[i].row, hit = e.rowOf(keys.at(i)); hit && c.expireAfterAccess > 0 && e.touched < now {
			e.touched = now
			c.rows.Add(hash, e)
		}
		return hit
	})
}

// claim joins a load that has the key, or else adds it to own. The caller holds mu.
func (c *partialCache) claim(own *load, key []byte) claim {
	for _, other := range c.loading {
		if i, found := slices.BinarySearchFunc(other.keys, key, bytes.Compare); found {
			return claim{other, i}
		}
	}
	own.keys = append(own.keys, key)
	return claim{own, len(own.keys) - 1}
}

// fetch dates its rows from before the read, so that a slow one does not lengthen their life.
func (c *partialCache) fetch(ctx context.Context, l *load, started time.Duration) {
	l.results = c.table.get(ctx, l.keys)
	c.metrics.loaded(len(l.keys), time.Since(c.epoch)-started)

	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(l.done)
	c.loading = slices.DeleteFunc(c.loading, func(other *load) bool { return other == l })
	evicted := 0
	for i, found := range l.results {
		hash := maphash.Bytes(c.seed, l.keys[i])
		if c.rows.Remove(hash); found.err != nil || found.row == nil && !c.cacheMissing {
			continue
		}
		e := newEntry(l.keys[i], found.row, started)
		if c.bytes += entryOverhead + len(e.data); c.rows.Add(hash, e) {
			evicted++
		}
		for ; c.bytes > c.maxBytes; evicted++ {
			c.rows.RemoveOldest()
		}
	}
	c.metrics.evictions.Incr(int64(evicted))
	c.metrics.holds(c.rows.Len(), c.bytes)
	c.claimed.Set(c.bytes)
}

// run gives the cache's memory back to the inputs once ctx ends.
func (c *partialCache) run(ctx context.Context) {
	<-ctx.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.claimed.Set(0)
}
