package nats

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/gate"
	"github.com/connect/connect/internal/memory"
)

// clientOverhead is roughly what the client keeps for a message beside its body.
const clientOverhead = 256

func bufferBytes() int { return memory.Budget() * 2 / 5 }

// batchBytes is half of the buffer, so that the next batch gathers while one is out.
func batchBytes() int { return bufferBytes() / 2 }

type record struct {
	msg    *nats.Msg
	offset int64
	size   int
	meta   *nats.MsgMetadata // nil outside JetStream
}

func newRecord(msg *nats.Msg, offset int64, meta *nats.MsgMetadata) record {
	return record{msg: msg, offset: offset, size: msg.Size() + clientOverhead + memory.MessageOverhead, meta: meta}
}

func (r record) message() *service.Message {
	msg := service.NewMessage(r.msg.Data)
	for key := range r.msg.Header {
		msg.MetaSetMut(key, r.msg.Header.Get(key))
	}
	msg.MetaSetMut("nats_subject", r.msg.Subject)
	return msg
}

// A feed passes records from a subscription to ReadBatch, one batch at a time. It is safe for concurrent use.
type feed struct {
	mu      sync.Mutex // guards queue and end
	changed sync.Cond
	queue   *gate.Queue[record]
	end     error // what take returns once the queue is empty
}

func newFeed(name string, log *service.Logger) *feed {
	f := &feed{queue: gate.NewQueue(name, log, func(r record) (int64, int) { return r.offset, r.size })}
	f.changed.L = &f.mu
	return f
}

func (f *feed) change(do func()) {
	f.mu.Lock()
	do()
	f.mu.Unlock()
	f.changed.Broadcast()
}

func (f *feed) wake()            { f.change(func() {}) }
func (f *feed) push(r record)    { f.change(func() { f.queue.Push(r) }) }
func (f *feed) settle(err error) { f.change(func() { f.queue.Settle(err) }) }
func (f *feed) finish(end error) { f.change(func() { f.end = end }) }

// await calls ready, with the lock held, until it returns true.
func (f *feed) await(ctx context.Context, ready func() bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for !ready() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		stop := context.AfterFunc(ctx, f.wake)
		f.changed.Wait()
		stop()
	}
	return nil
}

// awaitAtMost returns once the feed holds no more than that many bytes.
func (f *feed) awaitAtMost(ctx context.Context, bytes int) error {
	return f.await(ctx, func() bool { return f.queue.Bytes() <= bytes })
}

// take returns the next batch, which is valid until settle.
func (f *feed) take(ctx context.Context) (batch []record, err error) {
	var pause *time.Timer
	if waitErr := f.await(ctx, func() bool {
		var wait time.Duration
		if batch, wait = f.queue.Take(batchBytes()); wait > 0 && pause == nil {
			pause = time.AfterFunc(wait, f.wake)
		}
		if f.queue.Len() == 0 {
			err = f.end
		}
		return len(batch) > 0 || err != nil
	}); waitErr != nil {
		return nil, waitErr
	}
	return batch, err
}

func (f *feed) held() []record {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.queue.All())
}
