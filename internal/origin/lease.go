package origin

import (
	"errors"
	"sync/atomic"
	"time"
)

// ErrLost marks messages whose partition now belongs to someone else, who will deliver them again.
var ErrLost = errors.New("the partition moved to another consumer, which will write these messages")

// A Lease says until when no other consumer can own a partition. It is a deadline and not a flag, because a flag
// would still read true after this process was frozen. It is safe for concurrent use.
type Lease struct {
	gained   time.Time
	deadline *Deadline
	lost     atomic.Bool
}

// NewLease starts a lease that runs to the group member's deadline.
func NewLease(deadline *Deadline) *Lease {
	return &Lease{gained: time.Now(), deadline: deadline}
}

// Gained is when this process got the partition.
func (l *Lease) Gained() time.Time { return l.gained }

// Held reports whether the partition is certainly ours now. If it is neither held nor lost, wait.
func (l *Lease) Held() bool { return !l.lost.Load() && !l.deadline.passed() }

// Lost reports whether the partition is gone for good.
func (l *Lease) Lost() bool { return l.lost.Load() }

// End gives the partition up. The input must commit no acknowledgement that comes after, since outputs drop its messages.
func (l *Lease) End() { l.lost.Store(true) }

// A Deadline is the earliest time at which the group can expel this member. The zero value has passed.
type Deadline struct {
	at atomic.Pointer[time.Time]
}

// Extend moves the deadline.
func (d *Deadline) Extend(to time.Time) { d.at.Store(&to) }

func (d *Deadline) passed() bool {
	at := d.at.Load()
	return at == nil || time.Now().After(*at)
}
