package hbase

import (
	"fmt"
	"sync"
	"time"
)

const logInterval = 30 * time.Second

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
