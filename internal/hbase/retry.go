package hbase

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// Forever is the retry limit that waits out any fault.
	Forever = -1
	// maxPause bounds how long after a server's return we notice it.
	maxPause = time.Second
	// quietAttempts go unlogged, since a region's move is routine and takes a few.
	quietAttempts = 4
	logInterval   = 30 * time.Second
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
	wait := min(first<<min(r.attempts-1, 16), max(first, maxPause))
	if err := sleep(ctx, wait/2+rand.N(wait/2+1)); err != nil { //nolint:gosec // jitter
		return fmt.Errorf("%s: %w (after: %w)", r.what, err, cause)
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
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

// troubles spaces out log lines, since one fault fails many calls.
type troubles struct {
	mu     sync.Mutex
	logged map[troubleKey]time.Time
	open   map[string]trouble // by work
}

type troubleKey struct{ what, cause string }

type trouble struct {
	since, last time.Time
	cause       error
	announced   bool
}

func (c *Client) reportTrouble(r *retrier, cause error) {
	t, now, key := &c.troubles, time.Now(), troubleKey{r.what, causeOf(cause)}
	t.mu.Lock()
	defer t.mu.Unlock()
	due := now.Sub(t.logged[key]) >= logInterval
	t.open[r.what] = trouble{since: r.since, last: now, cause: cause, announced: due || t.open[r.what].announced}
	if !due {
		return
	}
	t.logged[key] = now
	if remedyFor(cause) == await {
		c.observer.Errorf("Blocked %s as user %q until this is fixed: %v", r.what, c.config.identity(), cause)
	} else {
		c.observer.Warnf("Waiting for HBase, and retrying, while %s (%s so far): %v", r.what, now.Sub(r.since).Round(time.Second), cause)
	}
}

func (c *Client) reportRecovery(r *retrier) {
	t := &c.troubles
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open[r.what].announced {
		c.observer.Infof("Resumed %s after %s", r.what, time.Since(r.since).Round(time.Millisecond))
	}
	delete(t.open, r.what)
}

// Trouble returns for how long the oldest work that is still being retried has failed, and why. It is 0 if none is.
func (c *Client) Trouble() (lasted time.Duration, cause error) {
	t := &c.troubles
	t.mu.Lock()
	defer t.mu.Unlock()
	for what, open := range t.open {
		// Work that was given up or cancelled reports no recovery; it just stops failing.
		if time.Since(open.last) > c.config.CallTimeout+c.config.DialTimeout+maxPause {
			delete(t.open, what)
		} else if age := time.Since(open.since); age > lasted {
			lasted, cause = age, fmt.Errorf("%s: %w", what, open.cause)
		}
	}
	return lasted, cause
}
