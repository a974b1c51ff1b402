package memory

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// heapTarget is the heap that a busy process grows to between collections, if what is live allows.
	heapTarget = 400 << 20
	// The heap always gets at least this much room, and at most that, as a percentage of what is live.
	leastRoom, mostRoom = 40, 200
)

// TuneCollector sets the process's memory limit from its container's, and lets the heap grow further between
// collections while it is small. GOMEMLIMIT and GOGC, if set, stand.
//
// Messages are short-lived and full of pointers, so collection is most of their cost. A fixed GOGC high enough to
// make that cheap would multiply a large cache too, and a fixed limit would thrash once a cache passed it.
func TuneCollector() {
	_, _ = memlimit.Set(memlimit.WithRatio(0.8), memlimit.WithProvider(memlimit.FromCgroup)) // fails where there is no limit
	if os.Getenv("GOGC") == "" {
		retune(struct{}{})
	}
}

// retune runs after each collection.
func retune(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	room := 100 * (heapTarget/math.Max(float64(live[0].Value.Uint64()), 1) - 1)
	debug.SetGCPercent(int(min(max(room, leastRoom), mostRoom)))
	runtime.AddCleanup(new([32]byte), retune, struct{}{})
}
