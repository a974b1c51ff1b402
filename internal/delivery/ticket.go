package delivery

import (
	"context"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/plan"
)

const ticketProcessor = "delivery_ticket"

func init() {
	// Deprecated hides it from listings. A batch policy can only name a processor that is registered.
	spec := service.NewConfigSpec().Deprecated().
		Summary("Numbers the batches of an output. For internal use.").
		Field(service.NewObjectField("").Default(map[string]any{}))
	plan.Declare(plan.Processor, ticketProcessor, spec, plan.Always(0))
	service.MustRegisterBatchProcessor(ticketProcessor, spec,
		func(*service.ParsedConfig, *service.Resources) (service.BatchProcessor, error) {
			first := make(chan struct{})
			close(first)
			return &dispenser{last: first}, nil
		})
}

// WithTickets returns the policy's thresholds in a policy that gives each batch a Ticket, and runs no other
// processor. Concurrent WriteBatch calls enter in any order, but a batch policy runs on one goroutine ahead of them.
func WithTickets(policy service.BatchPolicy) (service.BatchPolicy, error) {
	conf, err := service.NewConfigSpec().Field(service.NewBatchPolicyField("batching")).
		ParseYAML("batching: {processors: [{"+ticketProcessor+": {}}]}", nil)
	if err != nil {
		return policy, err
	}
	ticketed, err := conf.FieldBatchPolicy("batching")
	ticketed.Count, ticketed.ByteSize, ticketed.Check, ticketed.Period =
		policy.Count, policy.ByteSize, policy.Check, policy.Period
	if policy.Count <= 0 && policy.ByteSize <= 0 && policy.Check == "" && policy.Period == "" {
		ticketed.Count = 1
	}
	return ticketed, err
}

// A Ticket is a batch's place in line. Release it on every path, or all later batches wait for ever.
type Ticket struct {
	previous <-chan struct{}
	released chan struct{}
}

type ticketKey struct{}

// TicketOf returns the ticket of a batch that came through a policy from WithTickets.
func TicketOf(batch service.MessageBatch) *Ticket {
	ticket, _ := batch[0].Context().Value(ticketKey{}).(*Ticket)
	return ticket
}

// Wait returns once the batch before this one has released its ticket.
func (t *Ticket) Wait(ctx context.Context) error {
	select {
	case <-t.previous:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Release lets the next batch go. Call it once.
func (t *Ticket) Release() { close(t.released) }

type dispenser struct {
	last chan struct{} // touched only by the batch policy's goroutine
}

func (d *dispenser) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	ticket := &Ticket{previous: d.last, released: make(chan struct{})}
	d.last = ticket.released
	batch = slices.Clone(batch)
	batch[0] = batch[0].WithContext(context.WithValue(batch[0].Context(), ticketKey{}, ticket))
	return []service.MessageBatch{batch}, nil
}

func (*dispenser) Close(context.Context) error { return nil }
