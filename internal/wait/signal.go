package wait

import (
	"context"
	"sync/atomic"
	"time"
)

// A Signal wakes every goroutine that waits for some state to change. The zero Signal is ready for use, and Notify
// costs next to nothing while none waits.
type Signal struct {
	next atomic.Pointer[chan struct{}] // nil while none waits
}

// Notify wakes all that wait. Call it after changing the state.
func (s *Signal) Notify() {
	if s.next.Load() == nil {
		return
	}
	if next := s.next.Swap(nil); next != nil {
		close(*next)
	}
}

// Next returns a channel that the next Notify closes. Call it before looking at the state, so as to miss no change.
func (s *Signal) Next() <-chan struct{} {
	for {
		if next := s.next.Load(); next != nil {
			return *next
		}
		s.next.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

// Await calls ready after each Notify until it returns true, or ctx ends.
func (s *Signal) Await(ctx context.Context, ready func() bool) error {
	return s.AwaitTimed(ctx, func() (bool, time.Duration) { return ready(), 0 })
}

// AwaitTimed is Await for a state that also changes with time. If again is above 0, ready is called that much later
// at the latest.
func (s *Signal) AwaitTimed(ctx context.Context, ready func() (done bool, again time.Duration)) error {
	for {
		changed := s.Next()
		done, again := ready()
		if done {
			return nil
		}
		var due <-chan time.Time
		if again > 0 {
			due = time.After(again)
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
