// Package memory says how much the components may hold, and tunes the garbage collector to match.
package memory

import (
	"runtime/debug"

	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	// MessageOverhead is about what one unacknowledged message costs beside its bytes, in the engine and in an output.
	MessageOverhead = 900
	// MetadataOverhead is the part of that which is its metadata.
	MetadataOverhead = 400
)

const (
	defaultBudget = 160 << 20
	// parsedSize stands for a message that is a tree, since measuring it would mean serialising it.
	parsedSize = 1500
)

// SizeOf is about what an unacknowledged message costs.
func SizeOf(msg *service.Message) int {
	if !msg.HasBytes() {
		return MessageOverhead + parsedSize
	}
	body, _ := msg.AsBytes()
	return MessageOverhead + len(body)
}

// Budget is how many bytes of unacknowledged messages one component may hold, MessageOverhead included. It shrinks
// with the process's memory limit.
func Budget() int {
	return int(min(defaultBudget, debug.SetMemoryLimit(-1)/4))
}
