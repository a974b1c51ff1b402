package hbaseoutput

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/schema"
	"github.com/connect/connect/internal/wait"
	"github.com/connect/connect/resources"
)

const (
	// gatherPeriod and gatherCount are the engine's own batching, which joins messages that arrive one at a time.
	gatherPeriod = 5 * time.Millisecond
	gatherCount  = 2000
	// unreadyAfter is how long HBase may fail before the output reports that it is not connected.
	unreadyAfter = 5 * time.Second
)

// An output writes messages to HBase.
//
//  1. A message is acknowledged only after HBase confirmed its row, unless the Outlet has dealt with it.
//  2. Batches are queued in the order of their tickets, which is the input's. They have none when the input has
//     only one batch of a partition out at a time.
//  3. No passing fault is nacked, because a nacked message returns after newer ones.
//
// The watchdog runs from construction and the flusher from the first Connect. Close ends both, and awaits them for as
// long as its context lasts.
type output struct {
	*settings
	log     *service.Logger
	metrics *metrics
	client  *hbase.Client
	release func()

	encoders sync.Pool // of *change.Encoder
	unused   *schema.UnusedFields
	outlet   *delivery.Outlet
	queue    *queue
	flusher  *flusher
	watchdog *watchdog

	life    context.Context // ends at Close, or with a gaveUp as its cause
	end     context.CancelCauseFunc
	work    sync.WaitGroup
	started bool // the engine never calls Connect concurrently

	// resumable holds queued batches whose WriteBatch has reported ErrNotConnected, and will be called again.
	resumable sync.Map // from the batch's first context, which is its own, to *change.Batch
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	s, err := parseSettings(conf)
	if err == nil {
		err = requireOrder(conf, res)
	}
	if err != nil {
		return nil, service.BatchPolicy{}, 0, err
	}
	var policy service.BatchPolicy
	advice := plan.For(conf)
	if !advice.NoTickets { // tickets cost about a microsecond a message
		s.thresholds.gathered = gatherPeriod
		if policy, err = delivery.WithTickets(s.thresholds.enginePolicy()); err != nil {
			return nil, policy, 0, err
		}
	}
	o := &output{settings: s, log: res.Logger(), metrics: newMetrics(res.Metrics())}
	if o.client, o.release, err = resources.Acquire(conf, res); err != nil {
		return nil, policy, 0, err
	}
	o.outlet, err = delivery.NewOutlet(conf, res, delivery.OutletOptions{
		CauseKey:    metadataError,
		InOrder:     s.Position != nil && !s.Position.Sequence.IsZero(),
		Refused:     o.metrics.nacks,
		DeadLetters: o.metrics.deadLetters,
	})
	if err != nil {
		o.release()
		return nil, policy, 0, err
	}
	o.encoders.New = func() any { return change.NewEncoder(&s.Rules, o.client.MaxCellBytes()) }
	var uses []string
	for i := range s.Schema.Columns {
		column := &s.Schema.Columns[i]
		uses = append(uses, fmt.Sprintf("%s, for column %s", column.Source, column))
	}
	o.unused = schema.NewUnusedFields(uses, o.log)
	o.queue = newQueue(s.thresholds, s.maxInFlight)
	o.flusher = newFlusher(s, o.client, o.queue, advice.OutputAdvice, o.log, o.metrics)
	o.watchdog = newWatchdog(s.giveUpAfter, o.client, o.outlet, o.metrics)
	o.life, o.end = context.WithCancelCause(context.Background())
	o.work.Go(o.watch)
	return o, policy, s.maxInFlight, nil
}

// A gaveUp is the cause that ends the output's life after give_up_after.
type gaveUp struct{ error }

func (o *output) watch() {
	if err := o.watchdog.run(o.life); err != nil {
		o.log.Errorf("Giving up after %s: %v", o.giveUpAfter, err)
		cause := gaveUp{err}
		o.end(cause)
		o.outlet.GiveUp(cause)
	}
}

func (o *output) hasGivenUp() bool {
	_, given := errors.AsType[gaveUp](context.Cause(o.life))
	return given
}

// whileAlive returns a context that also ends when the output gives up.
func (o *output) whileAlive(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(o.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// Connect blocks until HBase is ready, since the engine would log every failed attempt. The client says what is wrong.
func (o *output) Connect(ctx context.Context) error {
	ctx, done := o.whileAlive(ctx)
	defer done()
	err := o.connect(ctx)
	switch {
	case !o.hasGivenUp():
		return err
	case o.outlet.Advice().NoPositions:
		return service.ErrEndOfInput // which closes the output
	}
	return nil // so that a batch comes, whose positions lead to the input
}

func (o *output) connect(ctx context.Context) error {
	if o.started {
		return o.awaitRecovery(ctx)
	}
	if err := o.flusher.open(ctx); err != nil {
		return err
	}
	o.started = true
	o.work.Go(func() { o.flusher.run(o.life) })
	return nil
}

func (o *output) awaitRecovery(ctx context.Context) error {
	for {
		if lasted, _ := o.client.Trouble(); lasted < unreadyAfter || o.anyStored() {
			return nil
		}
		if err := wait.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}

// anyStored reports whether a waiting batch got through, as when the trouble is with another component's table.
func (o *output) anyStored() bool {
	for _, waiting := range o.resumable.Range {
		select {
		case <-waiting.(*change.Batch).Done: // the map holds nothing else
			return true
		default:
		}
	}
	return false
}

func (o *output) WriteBatch(ctx context.Context, messages service.MessageBatch) error {
	alive, done := o.whileAlive(ctx)
	defer done()
	b, err := o.store(alive, messages)
	stored := err == nil
	if stored {
		err = b.Finish(alive)
	}
	switch {
	case err != nil && o.hasGivenUp() && o.outlet.Advice().NoPositions:
		return service.ErrEndOfInput // The engine then answers no more batches.
	case err != nil && o.hasGivenUp():
		return b.Abandon(ctx, context.Cause(o.life))
	case stored:
		o.watchdog.settle(b)
		b.Recycle()
	}
	return err
}

// store returns once the flush of the messages is done.
func (o *output) store(ctx context.Context, messages service.MessageBatch) (*change.Batch, error) {
	var b *change.Batch
	if resumed, found := o.resumable.LoadAndDelete(messages[0].Context()); found {
		b = resumed.(*change.Batch) // the map holds nothing else
	} else {
		b = o.encode(messages)
		o.watchdog.hold(b)
		if err := o.queueInTurn(ctx, b); err != nil {
			return b, err
		}
	}
	err := o.awaitFlush(ctx, b)
	if errors.Is(err, service.ErrNotConnected) {
		o.resumable.Store(messages[0].Context(), b)
	}
	return b, err
}

func (o *output) encode(messages service.MessageBatch) *change.Batch {
	e := o.encoders.Get().(*change.Encoder) // the pool holds nothing else
	defer o.encoders.Put(e)
	b := e.Encode(o.outlet.Receive(messages))
	if slices.Contains(e.Present(), true) { // deletes carry no fields
		o.unused.Observe(e.Present(), len(b.Changes))
	}
	return b
}

func (o *output) queueInTurn(ctx context.Context, b *change.Batch) error {
	if !o.outlet.Advice().NoTickets {
		ticket := delivery.TicketOf(b.Messages)
		defer ticket.Release()
		if err := ticket.Wait(ctx); err != nil {
			return err
		}
	}
	b.Admit()
	return o.queue.push(ctx, b)
}

// awaitFlush returns ErrNotConnected during an outage, which is the only way to make /ready show it. The batch keeps
// its place in the queue meanwhile.
func (o *output) awaitFlush(ctx context.Context, b *change.Batch) error {
	for {
		select {
		case <-b.Done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
			if lasted, _ := o.client.Trouble(); lasted >= unreadyAfter {
				return service.ErrNotConnected
			}
		}
	}
}

// Close abandons what is not confirmed. It was not acknowledged, so the input delivers it again on the next run.
func (o *output) Close(ctx context.Context) error {
	o.end(nil)
	if err := wait.Group(ctx, &o.work); err != nil {
		return err
	}
	o.release()
	o.unused.Warn()
	if n := o.watchdog.held(); n > 0 {
		o.log.Errorf("Shut down with %d messages that HBase has not confirmed. They are not acknowledged, so their offsets stay uncommitted.", n)
	}
	return o.outlet.Close(ctx)
}
