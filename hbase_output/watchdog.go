package hbaseoutput

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/wait"
)

// nackLapse is how long after a nack the input is taken to have moved on, as it does behind a fallback. Inputs retry
// sooner than this.
const nackLapse = 10 * time.Second

// A watchdog knows how long the output has gone without progress. It reports that, and ends the process if told to.
type watchdog struct {
	limit   time.Duration // 0 for none
	client  *hbase.Client
	log     *service.Logger
	metrics *metrics

	mu                  sync.Mutex // guards the fields below
	holding             map[*change.Batch]time.Time
	lastAck             time.Time
	firstNack, lastNack time.Time // of the nacks that have followed one another
	nack                error
}

func newWatchdog(limit time.Duration, client *hbase.Client, log *service.Logger, m *metrics) *watchdog {
	return &watchdog{limit: limit, client: client, log: log, metrics: m, holding: map[*change.Batch]time.Time{}}
}

func (w *watchdog) hold(b *change.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holding[b] = time.Now()
}

func (w *watchdog) settle(b *change.Batch, nack error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.holding, b)
	now := time.Now()
	if nack == nil {
		w.lastAck = now
		return
	}
	if now.Sub(w.lastNack) > nackLapse {
		w.firstNack = now
	}
	if w.lastNack, w.nack = now, nack; len(b.Failures) < len(b.Messages) {
		w.lastAck = now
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

func (w *watchdog) run(ctx context.Context) {
	for wait.Sleep(ctx, 250*time.Millisecond) == nil {
		oldest, stalled, cause := w.inspect()
		w.metrics.oldestUnacked.Set(int64(oldest.Seconds()))
		if w.limit > 0 && stalled > w.limit {
			w.log.Errorf("Giving up after %s without progress (give_up_after); nothing unwritten is committed. The last failure: %v", w.limit, cause)
			os.Exit(1) // Benthos gives a component no way to fail its stream
		}
	}
}

// inspect returns the age of the oldest message that is held or being nacked, and for how long nothing has got through.
func (w *watchdog) inspect() (oldest, stalled time.Duration, cause error) {
	// The client's trouble may be a lookup's, which keeps messages from reaching us at all.
	stalled, cause = w.client.Trouble()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, since := range w.holding {
		oldest = max(oldest, time.Since(since))
	}
	stalled = max(stalled, oldest)
	if time.Since(w.lastNack) < nackLapse {
		oldest = max(oldest, time.Since(w.firstNack))
		if w.lastNack.After(w.firstNack) { // one nack alone may have gone to a fallback
			stalled, cause = max(stalled, time.Since(w.firstNack)), cmp.Or(cause, w.nack)
		}
	}
	return oldest, min(stalled, time.Since(w.lastAck)), cmp.Or(cause, errNoAnswer)
}

var errNoAnswer = errors.New("HBase or the dead letter output has not answered")
