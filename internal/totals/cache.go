package totals

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/memory"
)

const (
	indexEntryBytes = 32
	cacheChunkBytes = 256 << 10
)

// A totalsCache keeps the totals that we last wrote. An entry counts only for the Partition that wrote it: once that is
// lost and gained again, someone else may have written the row. A nil cache holds nothing.
//
// Every use of a row ends in a write, so the cache is a log: rows are appended to the young generation, and when that is
// full the old one is dropped. Unlike an LRU list, it gives the collector no pointers to follow.
type totalsCache struct {
	seed       maphash.Seed
	young, old generation
	maxBytes   int // of one generation
	claim      memory.Claim
}

type generation struct {
	index  map[uint64]entryRef // by the hash of the row
	chunks [][]byte
	scopes []cacheScope
	bytes  int
}

// An entryRef finds an entry: its scope's number, its stamp, its row and its packed totals.
type entryRef struct{ chunk, offset uint32 }

type cacheScope struct {
	table *hbase.Table
	owner *delivery.Partition
}

func newTotalsCache() *totalsCache {
	return &totalsCache{seed: maphash.MakeSeed(), maxBytes: memory.Budget() / 3}
}

func (c *totalsCache) hash(table *hbase.Table, row []byte) uint64 {
	return maphash.Bytes(c.seed, row) ^ maphash.Comparable(c.seed, table)
}

// get returns totals that alias the cache, and are never changed.
func (c *totalsCache) get(scope cacheScope, row []byte) (rowState, bool) {
	if c == nil {
		return rowState{}, false
	}
	g, hash := &c.young, c.hash(scope.table, row)
	ref, found := g.index[hash]
	if !found { // the young entry hides the old even if it is another row's, so a hash collision is only a miss
		g = &c.old
		if ref, found = g.index[hash]; !found {
			return rowState{}, false
		}
	}
	entry := cellReader{rest: g.chunks[ref.chunk][ref.offset:]}
	storedScope, stamp := g.scopes[entry.unsigned(math.MaxInt)], int64(entry.unsigned(math.MaxInt64))
	if storedScope != scope || !bytes.Equal(entry.bytes(), row) {
		return rowState{}, false
	}
	return rowState{entry.bytes(), stamp}, true
}

func (c *totalsCache) put(scope cacheScope, row []byte, state rowState) {
	if c == nil {
		return
	}
	g := &c.young
	if g.index == nil || g.bytes+len(g.index)*indexEntryBytes > c.maxBytes {
		c.old, c.young = c.young, generation{index: make(map[uint64]entryRef, len(g.index))}
	}
	number := slices.Index(g.scopes, scope)
	if number < 0 {
		number, g.scopes = len(g.scopes), append(g.scopes, scope)
	}
	need := 4*binary.MaxVarintLen64 + len(row) + len(state.packed)
	if last := len(g.chunks) - 1; last < 0 || cap(g.chunks[last])-len(g.chunks[last]) < need {
		g.chunks, g.bytes = append(g.chunks, make([]byte, 0, max(need, cacheChunkBytes))), g.bytes+max(need, cacheChunkBytes)
		c.claim.Set(g.bytes + c.old.bytes + (len(g.index)+len(c.old.index))*indexEntryBytes)
	}
	last := len(g.chunks) - 1
	chunk := g.chunks[last]
	g.index[c.hash(scope.table, row)] = entryRef{uint32(last), uint32(len(chunk))}
	chunk = binary.AppendUvarint(binary.AppendUvarint(chunk, uint64(number)), uint64(state.stamp))
	chunk = append(binary.AppendUvarint(chunk, uint64(len(row))), row...)
	g.chunks[last] = append(binary.AppendUvarint(chunk, uint64(len(state.packed))), state.packed...)
}

func (c *totalsCache) close() {
	if c != nil {
		c.claim.Set(0)
	}
}
