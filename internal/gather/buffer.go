// Package gather is a buffer that joins messages which arrive one at a time into batches, so that hbase_lookup can
// fetch their rows together. A processor gets its next message only after it has returned the last, so it cannot do
// this itself.
package gather

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/gate"
	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/plan"
)

func init() {
	spec := service.NewConfigSpec().Stable().Categories("Utility").
		Summary("Joins the messages that arrive while the pipeline is busy into one batch, in order.").
		Description("It adds no delay, and acknowledges a message only once the output has. `connect run` uses it by itself when an input " +
			"such as `stdin` or `http_server` feeds `hbase_lookup` and no component could tell the difference.").
		Field(service.NewObjectField("").Default(map[string]any{}))
	service.MustRegisterBatchBuffer(plan.GatherBuffer, spec, func(_ *service.ParsedConfig, res *service.Resources) (service.BatchBuffer, error) {
		return newBuffer(plan.For(res).Rebatch), nil
	})
}

// A source is one of the batches that were joined.
type source struct {
	end int // in the joined batch
	ack service.AckFunc
}

type buffer struct {
	limit int
	whole bool // each batch reaches the output in one piece, so that a Refusal lists all its failures

	mu       sync.Mutex // guards the fields below
	changed  *sync.Cond
	messages service.MessageBatch
	sources  []source
	cost     int
	ended    bool
}

func newBuffer(whole bool) *buffer {
	// A waiting message also holds a goroutine of the engine's, which is several times its own cost.
	b := &buffer{limit: memory.Budget() / 16, whole: whole}
	b.changed = sync.NewCond(&b.mu)
	return b
}

// await holds mu when it returns.
func (b *buffer) await(ctx context.Context, ready func() bool) error {
	if b.mu.Lock(); ready() {
		return nil
	}
	defer context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.changed.Broadcast()
	})()
	for !ready() && ctx.Err() == nil {
		b.changed.Wait()
	}
	return ctx.Err()
}

func (b *buffer) WriteBatch(ctx context.Context, batch service.MessageBatch, ack service.AckFunc) error {
	err := b.await(ctx, func() bool { return b.cost < b.limit })
	defer b.mu.Unlock()
	if err != nil {
		return err
	}
	for _, msg := range batch {
		b.cost += memory.SizeOf(msg)
	}
	b.messages = append(b.messages, batch...)
	b.sources = append(b.sources, source{len(b.messages), ack})
	b.changed.Broadcast()
	return nil
}

func (b *buffer) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	err := b.await(ctx, func() bool { return len(b.sources) > 0 || b.ended })
	defer b.mu.Unlock()
	if err != nil {
		return nil, nil, err
	}
	if len(b.sources) == 0 {
		return nil, nil, service.ErrEndOfBuffer
	}
	messages, sources := b.messages, b.sources
	b.messages, b.sources, b.cost = nil, nil, 0
	b.changed.Broadcast()
	indexer := messages.Index()
	return messages, func(ctx context.Context, nack error) error { return b.acknowledge(ctx, sources, indexer, nack) }, nil
}

// acknowledge nacks only the sources that had a failed message, where the error says which.
func (b *buffer) acknowledge(ctx context.Context, sources []source, indexer *service.Indexer, nack error) (err error) {
	failures := map[int]error{}
	if refusal, exact := errors.AsType[*gate.Refusal](nack); exact && b.whole {
		for _, msg := range refusal.Messages {
			failures[indexer.IndexOf(msg)] = refusal.Cause
		}
	}
	start := 0
	for _, s := range sources {
		outcome := nack
		if len(failures) > 0 {
			for outcome = nil; start < s.end; start++ {
				outcome = cmp.Or(outcome, failures[start])
			}
		}
		err = errors.Join(err, s.ack(ctx, outcome))
	}
	return err
}

func (b *buffer) EndOfInput() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	b.changed.Broadcast()
}

func (b *buffer) Close(context.Context) error { return nil }
