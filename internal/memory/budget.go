// Package memory says how much the components may hold, and tunes the garbage collector to match.
package memory

import (
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	// MaxMessageBytes is the largest message that the components take.
	MaxMessageBytes = 128 << 20

	// MessageOverhead is about what one unacknowledged message costs beside its bytes, in the engine and in an output.
	MessageOverhead = 750
	// MetadataOverhead is the part of that which is its metadata.
	MetadataOverhead = 400
	// JoinOverhead is about what a lookup adds to that.
	JoinOverhead = 400

	defaultBudget = 160 << 20
	// parsedSize stands for a message that is a tree, since measuring it would mean serialising it.
	parsedSize = 1500
)

// limit is the process's memory limit as it was given, before TuneCollector starts to move it.
var limit = sync.OnceValue(func() int64 { return debug.SetMemoryLimit(-1) })

// SizeOf is about what an unacknowledged message costs.
func SizeOf(msg *service.Message) int {
	if !msg.HasBytes() {
		return MessageOverhead + parsedSize
	}
	body, _ := msg.AsBytes()
	return MessageOverhead + len(body)
}

// Budget is how many bytes one component may hold. It shrinks with the process's memory limit.
func Budget() int { return int(min(defaultBudget, limit()/4)) }

// cached is the size of all the process's caches.
var cached atomic.Int64

// MessageBudget is how many bytes of unacknowledged messages an input may hold now, MessageOverhead included. It gives
// way as caches fill, since they spare more work than larger batches would.
func MessageBudget() int {
	budget := Budget()
	return max(budget-int(cached.Load())*2/3, budget*2/5)
}

// A Claim is one cache's share of memory. It is not safe for concurrent use.
type Claim struct{ bytes int }

// Set records the cache's size. Set 0 when the cache is done with.
func (c *Claim) Set(bytes int) {
	cached.Add(int64(bytes - c.bytes))
	c.bytes = bytes
}
