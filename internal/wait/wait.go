// Package wait has sleeps that end with their context.
package wait

import (
	"context"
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
