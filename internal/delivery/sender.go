package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/wait"
)

const (
	fieldBatching = "batching"

	// An input that waits for its acknowledgement never fills a count, so a batch must also end with time.
	defaultPeriod = "100ms"
)

// A Sender writes to a broker whose client sends messages in the order in which it got them.
type Sender interface {
	Connect(ctx context.Context) error
	// Send hands the messages that indexes yields to the client, and is never called concurrently. wait, which is,
	// blocks until the broker has answered. Both reject the messages that are certainly bad. wait returns the other
	// failures by index, marked with MayPass where one message of several may be at fault.
	Send(ctx context.Context, batch *Batch, indexes iter.Seq[int]) (wait func() map[int]error)
	Close(ctx context.Context) error
}

// SenderFields are the fields that RegisterSender reads.
func SenderFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewOutputMaxInFlightField().
			Description("How many batches may await the broker's answer. They are sent in order whatever the value.").
			LintRule(`root = if this.type() == "number" && this < 1 { "max_in_flight must be at least 1" }`),
		service.NewBatchPolicyField(fieldBatching).Description("Joins batches before they are sent, which speed " +
			"rarely needs. Without a `period`, a batch waits at most " + defaultPeriod + ".").Advanced(),
		DeadLetterField(),
		service.NewInjectTracingSpanMappingField().
			Description("A Bloblang mapping that puts the tracing span into each message."),
	}
}

// RegisterSender registers an output that hands its batches to a Sender in order, several of them in flight. The spec
// has the SenderFields, and a metadata filter named `metadata`.
func RegisterSender(name string, spec *service.ConfigSpec,
	newSender func(*service.ParsedConfig, *service.Resources) (Sender, error),
) {
	plan.Declare(plan.Output, name, spec, func(conf *service.ParsedConfig) (plan.Traits, error) {
		f := fields.NewReader(conf)
		sendsMetadata := !f.MetadataFilter("metadata").IsEmpty()
		return plan.Traits{Does: plan.Halts | plan.ReadsMetadata.If(sendsMetadata) |
			plan.Joins.If(!f.BatchPolicy(fieldBatching).IsNoop())}, f.Err()
	})
	service.MustRegisterBatchOutput(name, spec,
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			out, policy, maxInFlight, err := newSenderOutput(conf, res)
			if err == nil {
				out.Sender, err = newSender(conf, res)
			}
			if err != nil {
				return nil, policy, 0, err
			}
			traced, err := conf.WrapBatchOutputExtractTracingSpanMapping(name, out)
			return traced, policy, maxInFlight, err
		})
}

// A senderOutput waits out a broker's faults in place, and gives its Outlet only the messages that fail on their own.
type senderOutput struct {
	Sender
	outlet     *Outlet
	ticketed   bool
	processors []*service.OwnedProcessor // those of the user's batch policy, which the ticket's policy replaces

	sending sync.Mutex // held while Send runs
}

func newSenderOutput(conf *service.ParsedConfig, res *service.Resources) (*senderOutput, service.BatchPolicy, int, error) {
	f := fields.NewReader(conf)
	maxInFlight := f.Count(1, "max_in_flight")
	policy := f.BatchPolicy(fieldBatching)
	if policy.Count > 1 || policy.ByteSize > 0 || policy.Check != "" {
		policy.Period = cmp.Or(policy.Period, defaultPeriod)
	}
	deadLetters := res.Metrics().NewCounter("output_dead_letters")
	deadLetters.Incr(0) // so that an alert sees the first one as an increase
	outlet, err := NewOutlet(conf, res, OutletOptions{DeadLetters: deadLetters})
	f.Check(nil, err)
	out := &senderOutput{outlet: outlet, ticketed: maxInFlight > 1 && !outlet.advice.NoTickets}
	if out.ticketed {
		out.processors = f.Processors(fieldBatching, "processors")
		policy, err = WithTickets(policy)
		f.Check(nil, err)
	}
	return out, policy, maxInFlight, f.Err()
}

func (o *senderOutput) WriteBatch(ctx context.Context, messages service.MessageBatch) error {
	b, answers, err := o.sendInTurn(ctx, messages)
	if err != nil {
		return err
	}
	if failures := answers(); len(failures) > 0 {
		if err := o.sendAgain(ctx, b, failures); err != nil {
			return err
		}
	}
	err = b.Finish(ctx)
	if is[*service.BatchError](err) && len(o.processors) > 0 {
		return errors.New(err.Error()) // The marks are those of the processed batch.
	}
	return err
}

func (o *senderOutput) sendInTurn(ctx context.Context, messages service.MessageBatch) (*Batch, func() map[int]error, error) {
	if o.ticketed {
		ticket := TicketOf(messages)
		defer ticket.Release()
		if err := ticket.Wait(ctx); err != nil {
			return nil, nil, err
		}
	}
	if len(o.processors) > 0 {
		batches, err := service.ExecuteProcessors(ctx, o.processors, messages.Copy())
		if err != nil {
			return nil, nil, err
		}
		messages = slices.Concat(batches...)
	}
	b := o.outlet.Receive(messages)
	b.Number()
	for i, msg := range messages {
		if err := msg.GetError(); err != nil && b.LetterHeaders(i) == nil {
			b.Reject(i, fmt.Errorf("a processor failed: %w", err))
		}
	}
	return b, o.send(ctx, b, 0, len(messages)), nil
}

// send sends the messages in a range that are still wanted.
func (o *senderOutput) send(ctx context.Context, b *Batch, from, to int) func() map[int]error {
	o.sending.Lock()
	defer o.sending.Unlock()
	return o.Send(ctx, b, func(yield func(int) bool) {
		for i := from; i < to; i++ {
			if b.Wanted(i) && !b.positionOf(i).Void() && !yield(i) {
				return
			}
		}
	})
}

// sendAgain goes on from the first failure. It sends that message alone, since a broker fails whole groups of records,
// and then twice as many each time. A message is bad only if it fails alone.
func (o *senderOutput) sendAgain(ctx context.Context, b *Batch, failures map[int]error) error {
	delivered := make([]bool, len(b.Messages))
	for i := range delivered {
		delivered[i] = failures[i] == nil
	}
	from := slices.Min(slices.Collect(maps.Keys(failures)))
	var loggedAt time.Time
	for window, pause := 1, firstPause; from < len(delivered) && ctx.Err() == nil; {
		if delivered[from] || !b.Wanted(from) {
			from++
			continue
		}
		to := min(from+window, len(delivered))
		failures = o.send(ctx, b, from, to)()
		if window == 1 && len(failures) == 0 && b.Wanted(from) {
			clear(delivered[to:]) // They have overtaken a good message, so they must follow it once more.
		}
		switch {
		case !b.Wanted(from) && window == 1:
		case len(failures) == 0:
			from = to
			window *= 2
			pause = firstPause
		case window > 1:
			from = slices.Min(slices.Collect(maps.Keys(failures)))
			for i := from; i < to; i++ {
				delivered[i] = failures[i] == nil
			}
			window = 1
		case is[passingError](failures[from]):
			b.Reject(from, failures[from])
		default:
			if ctx.Err() == nil && time.Since(loggedAt) >= remindAfter {
				loggedAt = time.Now()
				o.outlet.log.Errorf("Sending failed, and is retried until it works: %v", failures[from])
			}
			_ = wait.Sleep(ctx, pause)
			pause = min(2*pause, maxPause)
		}
	}
	return ctx.Err()
}

func (o *senderOutput) Close(ctx context.Context) error {
	err := errors.Join(o.Sender.Close(ctx), o.outlet.Close(ctx))
	for _, processor := range o.processors {
		err = errors.Join(err, processor.Close(ctx))
	}
	return err
}
