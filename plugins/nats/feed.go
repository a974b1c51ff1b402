package nats

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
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
	asked  time.Time         // when JetStream was asked for it, and so before its ack_wait began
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
	source *delivery.Source // its Changed is notified of every change below

	mu     sync.Mutex // guards the fields below
	queue  *delivery.Queue[record]
	paused bool  // nothing more is handed out
	end    error // what take returns once nothing is left to hand out
}

func newFeed(source *delivery.Source, partition *delivery.Partition) *feed {
	measure := func(r record) (int64, int) { return r.offset, r.size }
	return &feed{source: source, queue: delivery.NewQueue(source, partition, measure)}
}

func (f *feed) change(do func()) {
	f.mu.Lock()
	do()
	f.mu.Unlock()
	f.source.Changed.Notify()
}

func (f *feed) push(r record)    { f.change(func() { f.queue.Push(r) }) }
func (f *feed) finish(end error) { f.change(func() { f.end = end }) }
func (f *feed) pause()           { f.change(func() { f.paused = true }) }
func (f *feed) release()         { f.change(f.queue.Release) }

// await calls ready, with the lock held, until it returns true.
func (f *feed) await(ctx context.Context, ready func() bool) error {
	return f.source.Changed.Await(ctx, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return ready()
	})
}

// awaitAtMost returns once the feed holds no more than that many bytes.
func (f *feed) awaitAtMost(ctx context.Context, bytes int) error {
	return f.await(ctx, func() bool { return f.queue.Bytes() <= bytes })
}

// take returns a copy of the next batch's records. It calls handedOut with them while it holds the lock.
func (f *feed) take(ctx context.Context, handedOut func([]record)) ([]record, *delivery.Handout, error) {
	var records []record
	var handout *delivery.Handout
	var end error
	err := f.source.Changed.AwaitTimed(ctx, func() (done bool, again time.Duration) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.source.Aborted() != nil {
			end = service.ErrEndOfInput
			return true, 0
		}
		if f.paused || f.queue.Len() == 0 {
			end = f.end
			return end != nil, 0
		}
		if records, again = f.queue.Ready(batchBytes()); len(records) == 0 {
			return false, again
		}
		handout = f.queue.HandOut(len(records))
		records = slices.Clone(records)
		handedOut(records)
		return true, 0
	})
	if errors.Is(end, service.ErrEndOfInput) {
		end = f.source.End(ctx, nil)
	}
	f.source.Changed.Notify()
	return records, handout, cmp.Or(err, end)
}

func (f *feed) held() []record {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.queue.All())
}
