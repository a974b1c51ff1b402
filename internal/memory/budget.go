// Package memory says how much the components may hold, and tunes the garbage collector to match.
package memory

import "runtime/debug"

// MessageOverhead is about what one unacknowledged message costs beside its bytes, in the engine and in an output.
const MessageOverhead = 700

const defaultBudget = 160 << 20

// Budget is how many bytes of unacknowledged messages one component may hold, MessageOverhead included. It shrinks
// with the process's memory limit.
func Budget() int {
	return int(min(defaultBudget, debug.SetMemoryLimit(-1)/4))
}
