package hbaseoutput

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/gate"
	"github.com/connect/connect/internal/origin"
	"github.com/connect/connect/internal/wait"
)

const (
	maxRemembered  = 10_000
	reportInterval = 30 * time.Second
)

// rejects deals with the messages that were not stored.
type rejects struct {
	output  *service.OwnedOutput // nil if there is none
	log     *service.Logger
	metrics *metrics

	reported atomic.Int64 // when a dead letter was last logged, in Unix seconds

	// These are used only by locate, which tickets call one at a time.
	received int
	seed     maphash.Seed
	numbers  map[uint64]int // of bad messages, by hash, so that one keeps its number when it comes again
}

func newRejects(conf *service.ParsedConfig, log *service.Logger, m *metrics) (*rejects, error) {
	r := &rejects{log: log, metrics: m, seed: maphash.MakeSeed(), numbers: map[uint64]int{}}
	if !conf.Contains(fieldDeadLetter) {
		return r, nil
	}
	var err error
	if r.output, err = conf.FieldOutput(fieldDeadLetter); err != nil {
		return nil, err
	}
	return r, r.output.Prime() // or Close would hang if it was never used
}

func (r *rejects) hasOutput() bool { return r.output != nil }

// locate numbers the bad messages whose input gives no position. For a file, the number is usually the line's.
func (r *rejects) locate(b *change.Batch) {
	repeats := 0
	for _, i := range failedInOrder(b) {
		bad, isBad := change.AsBad(b.Failures[i])
		if !isBad || b.Positions[i] != nil {
			continue
		}
		body, _ := b.Messages[i].AsBytes()
		hash := maphash.Bytes(r.seed, body)
		if bad.Number = r.numbers[hash]; bad.Number != 0 {
			repeats++
			continue
		}
		if bad.Number = r.received + i + 1 - repeats; !r.hasOutput() && len(r.numbers) < maxRemembered {
			r.numbers[hash] = bad.Number
		}
	}
	r.received += len(b.Messages) - repeats
}

func failedInOrder(b *change.Batch) []int {
	if len(b.Failures) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(b.Failures))
}

func describe(b *change.Batch, i int, bad *change.BadMessage) string {
	if position := b.Positions[i]; position != nil {
		return "at " + position.String()
	}
	where := "of this run"
	if path, found := b.Messages[i].MetaGet("path"); found {
		where += fmt.Sprintf(", from %q", path)
	}
	if bad.Number == 0 {
		return where
	}
	return fmt.Sprintf("number %d %s", bad.Number, where)
}

// deadLetter sends the batch's bad messages that have not been sent yet, and retries until they are accepted.
func (r *rejects) deadLetter(ctx context.Context, b *change.Batch) error {
	var letters service.MessageBatch
	for _, i := range failedInOrder(b) {
		bad, isBad := change.AsBad(b.Failures[i])
		if !isBad || bad.DeadLettered || !r.hasOutput() {
			continue
		}
		letter := b.Messages[i].Copy()
		letter.MetaSetMut(metadataError, bad.Error())
		letters, bad.DeadLettered = append(letters, letter), true
		if last, now := r.reported.Load(), time.Now().Unix(); now-last >= int64(reportInterval.Seconds()) && r.reported.CompareAndSwap(last, now) {
			r.log.Warnf("Sending bad messages to dead_letter, such as the message %s: %v", describe(b, i, bad), bad)
		}
	}
	for pause := 100 * time.Millisecond; len(letters) > 0; pause = min(2*pause, 10*time.Second) {
		if r.output.WriteBatch(ctx, letters.Copy()) == nil { // the engine logs its errors
			r.metrics.deadLetters.Incr(int64(len(letters)))
			break
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// nack returns the error that marks every message that is neither stored nor dead-lettered, or nil if there is none.
// A lost partition's messages are left out. Their input commits nothing more for it, and a fan_out or retry output would
// send them back for ever, blocking all others.
func (r *rejects) nack(b *change.Batch) error {
	if len(b.Failures) == 0 {
		return nil
	}
	refusal := &gate.Refusal{}
	marks, outer := service.NewBatchError(b.Messages, refusal), service.NewBatchError(b.Messages, refusal)
	for _, i := range failedInOrder(b) {
		cause := b.Failures[i]
		if bad, isBad := change.AsBad(cause); isBad && bad.DeadLettered || errors.Is(cause, origin.ErrLost) {
			continue
		} else if isBad {
			cause = fmt.Errorf("bad message %s: %w. Fix the data or the schema, or set `dead_letter` to move past it", describe(b, i, bad), bad)
		}
		if refusal.Messages = append(refusal.Messages, b.Messages[i]); refusal.Cause == nil {
			if refusal.Cause = cause; b.Positions[i] != nil {
				refusal.Cause = &origin.HaltError{Offset: b.Positions[i].Offset, Cause: cause}
			}
		}
		// The engine's batcher passes on only the first failed message's error, for its whole source batch. When that
		// error is itself the marks, an input or a fallback still learns exactly which messages failed.
		outer = outer.Failed(i, marks.Failed(i, cause).Unwrap())
	}
	if len(refusal.Messages) == 0 {
		return nil
	}
	r.metrics.nacks.Incr(int64(len(refusal.Messages)))
	return outer
}

func (r *rejects) close(ctx context.Context) error {
	if !r.hasOutput() {
		return nil
	}
	// The engine closes us with a context that never ends, and the output may be stuck on a letter.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return r.output.Close(ctx)
}
