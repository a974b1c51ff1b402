package delivery

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/connect/connect/internal/wait"
)

// A Lease says until when no other consumer can own a partition. It is a deadline and not a flag, because a flag
// would still read true after this process was frozen. It is safe for concurrent use, and a nil Lease is always held.
type Lease struct {
	gained   time.Time
	deadline *Deadline
	lost     atomic.Bool
}

// NewLease starts a lease that runs to a deadline, which several leases may share.
func NewLease(deadline *Deadline) *Lease {
	return &Lease{gained: time.Now(), deadline: deadline}
}

// Held reports whether the partition is certainly ours now. If it is neither held nor lost, wait.
func (l *Lease) Held() bool { return l == nil || !l.lost.Load() && l.deadline.Left() > 0 }

// Lost reports whether the partition is gone for good.
func (l *Lease) Lost() bool { return l != nil && l.lost.Load() }

// await returns once the lease is held or lost.
func (l *Lease) await(ctx context.Context) error {
	return l.deadline.changed.Await(ctx, func() bool { return l.Held() || l.Lost() })
}

func (l *Lease) end() {
	if l != nil {
		l.lost.Store(true)
		l.deadline.changed.Notify()
	}
}

// A Deadline is the earliest time at which a broker can give our partitions to another. The zero value has passed.
type Deadline struct {
	at      atomic.Pointer[time.Time]
	changed wait.Signal
}

// Set moves the deadline.
func (d *Deadline) Set(to time.Time) {
	d.at.Store(&to)
	d.changed.Notify()
}

// Left is the time until the deadline. It is not above 0 once that has passed.
func (d *Deadline) Left() time.Duration {
	if at := d.at.Load(); at != nil {
		return time.Until(*at)
	}
	return 0
}
