package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// softLimit is what a busy process may take, unless what is live needs more.
	softLimit = 460 << 20
	// gcPercent is how far the heap grows between collections below that.
	gcPercent = 200
)

// TuneCollector takes the process's memory limit from its container's, unless GOMEMLIMIT sets it, and lets the heap
// grow further between collections while it is small, unless GOGC is set.
//
// Messages are short-lived and full of pointers, so collection is much of their cost. A GOGC high enough to make that
// cheap would multiply a large cache too, and a fixed limit would thrash once a cache passed it.
func TuneCollector() {
	_, _ = memlimit.Set(memlimit.WithRatio(0.8), memlimit.WithProvider(memlimit.FromCgroup)) // fails where there is no limit
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
		retune(limit())
	}
}

// retune runs after each collection.
func retune(hardLimit int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(min(max(softLimit, int64(live[0].Value.Uint64())*5/4), hardLimit))
	runtime.AddCleanup(new([32]byte), retune, hardLimit)
}
