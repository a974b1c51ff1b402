package hbase

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/connect/connect/internal/wait"
)

const (
	// Forever is the retry limit that waits out any fault.
	Forever = -1
	// maxPause bounds how long after a server's return we notice it.
	maxPause = time.Second
	// quietAttempts go unlogged, since a region's move is routine and takes a few.
	quietAttempts = 4
)

// A retrier is the retry policy's state for one piece of work. Copy it to hand the work on.
type retrier struct {
	client   *Client
	what     string // as in "writing table t"
	limit    int
	attempts int
	timeouts int // among those
	since    time.Time
}

// pause waits before the next attempt. It returns an error if there must be none.
func (r *retrier) pause(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", r.what, ctx.Err())
	}
	if r.limit != Forever && r.attempts >= r.limit {
		return fmt.Errorf("%s: %w", r.what, cause)
	}
	if r.attempts++; r.attempts == 1 {
		r.since = time.Now()
	}
	if errors.Is(cause, errTimeout) {
		r.timeouts++
	}
	r.client.observer.Retried(causeOf(cause))
	if r.attempts > quietAttempts || remedyFor(cause) == await {
		r.client.reportTrouble(r, cause)
	}
	first := r.client.config.Pause
	longest := min(first<<min(r.attempts-1, 16), max(first, maxPause))
	if err := wait.Sleep(ctx, longest/2+rand.N(longest/2+1)); err != nil { // jitter
		return fmt.Errorf("%s: %w (after: %w)", r.what, err, cause)
	}
	return nil
}

// succeeded notes that all of the work's last attempt went through.
func (r *retrier) succeeded() {
	if r.attempts > 0 {
		r.client.reportRecovery(r)
		r.attempts = 0
	}
}

// retry runs attempt until it succeeds.
func (c *Client) retry(ctx context.Context, what string, limit int, attempt func() error) error {
	r := retrier{client: c, what: what, limit: limit}
	for {
		err := attempt()
		if err == nil {
			r.succeeded()
			return nil
		}
		if err := r.pause(ctx, err); err != nil {
			return err
		}
	}
}
