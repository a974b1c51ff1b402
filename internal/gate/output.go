package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/origin"
)

const (
	fieldBatching = "batching"

	// An input that waits for its acknowledgement never fills a count, so a batch must also end with time.
	defaultPeriod = "100ms"
)

// A Sender writes to a broker whose client sends messages in the order in which it got them.
type Sender interface {
	Connect(ctx context.Context) error
	// Send hands a batch to the client and is never called concurrently. wait, which is, blocks until the broker has
	// answered, and returns the failures by index.
	Send(ctx context.Context, batch service.MessageBatch) (wait func() (map[int]error, error))
	Close(ctx context.Context) error
}

// OutputFields are the fields that RegisterOutput reads.
func OutputFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewOutputMaxInFlightField().Description("How many batches may await the broker's answer. They are " +
			"sent in order whatever the value. Above 1, or with `batching`, one failed message fails the whole batch " +
			"that it arrived in, so set 1 if a `fallback` output must get only the failed messages.").
			LintRule(`root = if this.type() == "number" && this < 1 { "max_in_flight must be at least 1" }`),
		service.NewBatchPolicyField(fieldBatching).Description("Joins batches before they are sent, which speed " +
			"rarely needs. Without a `period`, a batch waits at most " + defaultPeriod + ".").Advanced(),
		service.NewInjectTracingSpanMappingField().
			Description("A Bloblang mapping that puts the tracing span into each message."),
	}
}

// RegisterOutput registers an output that hands its batches to a Sender in order, several of them in flight.
func RegisterOutput(name string, spec *service.ConfigSpec,
	newSender func(*service.ParsedConfig, *service.Resources) (Sender, error),
) {
	service.MustRegisterBatchOutput(name, spec,
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			maxInFlight, flightErr := conf.FieldMaxInFlight()
			policy, policyErr := conf.FieldBatchPolicy(fieldBatching)
			if err := errors.Join(flightErr, policyErr); err != nil {
				return nil, policy, 0, err
			}
			if policy.Count > 1 || policy.ByteSize > 0 || policy.Check != "" {
				policy.Period = cmp.Or(policy.Period, defaultPeriod)
			}
			out := &orderedOutput{concurrent: maxInFlight > 1}
			var err error
			if out.concurrent {
				if policy, err = WithTickets(policy); err != nil {
					return nil, policy, 0, err
				}
				if conf.Contains(fieldBatching, "processors") {
					if out.processors, err = conf.FieldProcessorList(fieldBatching, "processors"); err != nil {
						return nil, policy, 0, err
					}
				}
			}
			if out.Sender, err = newSender(conf, res); err != nil {
				return nil, policy, 0, err
			}
			traced, err := conf.WrapBatchOutputExtractTracingSpanMapping(name, out)
			return traced, policy, maxInFlight, err
		})
}

type orderedOutput struct {
	Sender
	concurrent bool
	processors []*service.OwnedProcessor // those of the user's batch policy, which the ticket's policy replaces
}

func (o *orderedOutput) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	wait, err := o.sendInTurn(ctx, batch)
	if err != nil {
		return err
	}
	failures, err := wait()
	if err != nil || len(failures) == 0 {
		return err
	}
	first := slices.Min(slices.Collect(maps.Keys(failures)))
	if len(o.processors) > 0 {
		return failures[first] // The indexes are those of the processed batch.
	}
	batchErr := service.NewBatchError(batch, haltAtMessage(batch[first], failures[first]))
	for i, cause := range failures {
		batchErr = batchErr.Failed(i, haltAtMessage(batch[i], cause))
	}
	return batchErr
}

func (o *orderedOutput) sendInTurn(ctx context.Context, batch service.MessageBatch,
) (func() (map[int]error, error), error) {
	if o.concurrent {
		ticket := TicketOf(batch)
		defer ticket.Release()
		if err := ticket.Wait(ctx); err != nil {
			return nil, err
		}
	}
	if len(o.processors) > 0 {
		batches, err := service.ExecuteProcessors(ctx, o.processors, batch.Copy())
		if err != nil {
			return nil, err
		}
		batch = slices.Concat(batches...)
	}
	return o.Send(ctx, batch), nil
}

func (o *orderedOutput) Close(ctx context.Context) error {
	err := o.Sender.Close(ctx)
	for _, processor := range o.processors {
		err = errors.Join(err, processor.Close(ctx))
	}
	return err
}

func haltAtMessage(msg *service.Message, cause error) error {
	if position := origin.Of(msg.Context()); position != nil {
		return &origin.HaltError{Offset: position.Offset, Cause: cause}
	}
	return cause
}
