// Package wait has the one way to wake a goroutine, a Signal, and waits that end with their context.
package wait

import (
	"context"
	"sync"
	"time"
)

// Sleep waits for d, and returns the context's error if that has ended.
func Sleep(ctx context.Context, d time.Duration) error {
	Until(ctx, d, nil)
	return ctx.Err()
}

// Until waits for a signal, for at most d, and reports whether the context is still alive.
func Until(ctx context.Context, d time.Duration, signal <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-signal:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Group waits for a group of goroutines, or until ctx ends.
func Group(ctx context.Context, group *sync.WaitGroup) error {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
