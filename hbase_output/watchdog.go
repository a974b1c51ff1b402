package hbaseoutput

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/wait"
)

var errNoAnswer = errors.New("HBase or the dead letter output has not answered")

// A watchdog knows how long the output has gone without progress. It reports that, and gives up if told to.
type watchdog struct {
	limit   time.Duration // 0 for none
	client  *hbase.Client
	outlet  *delivery.Outlet
	metrics *metrics

	mu           sync.Mutex // guards the fields below
	holding      map[*change.Batch]time.Time
	lastProgress time.Time
}

func newWatchdog(limit time.Duration, client *hbase.Client, outlet *delivery.Outlet, m *metrics) *watchdog {
	return &watchdog{limit: limit, client: client, outlet: outlet, metrics: m, holding: map[*change.Batch]time.Time{}}
}

func (w *watchdog) hold(b *change.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holding[b] = time.Now()
}

func (w *watchdog) settle(b *change.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.holding, b)
	if b.Progressed() {
		w.lastProgress = time.Now()
	}
}

// held counts the messages that are not settled.
func (w *watchdog) held() (messages int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for b := range w.holding {
		messages += len(b.Messages)
	}
	return messages
}

// run returns nil when ctx ends, or an error once the limit has passed.
func (w *watchdog) run(ctx context.Context) error {
	for wait.Sleep(ctx, 250*time.Millisecond) == nil {
		oldest, stalled, cause := w.inspect()
		w.metrics.oldestUnacked.Set(int64(oldest.Seconds()))
		if w.limit > 0 && stalled > w.limit {
			return fmt.Errorf("no progress in %s (give_up_after), and nothing unwritten is committed; the last failure: %w", w.limit, cause)
		}
	}
	return nil
}

// inspect returns the age of the oldest message that is held or halted at, and for how long nothing has got through.
func (w *watchdog) inspect() (oldest, stalled time.Duration, cause error) {
	// The client's trouble may be a lookup's, which keeps messages from reaching us at all.
	troubled, trouble := w.client.Trouble()
	oldest, halt := w.outlet.Halted()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, since := range w.holding {
		oldest = max(oldest, time.Since(since))
	}
	return oldest, min(max(troubled, oldest), time.Since(w.lastProgress)), cmp.Or(trouble, halt, errNoAnswer)
}
