// Package gather is the buffer that stands in for an input which is not ours. It gives messages positions, so that our
// components can halt at one, and joins those that arrive one at a time, so that hbase_lookup can fetch their rows
// together. A processor gets its next message only after it has returned the last, so it cannot do that itself.
package gather

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/plan"
)

// FieldJoin is the buffer's one field.
const FieldJoin = "join"

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Utility").
		Summary("Tracks the messages of an input that has no positions, and joins those that arrive while the pipeline is busy.").
		Description("It keeps their order, adds no delay, and acknowledges a message only once the output has. A bad request " +
			"gets a nack, and any other bad message ends the run. `connect run` adds it by itself when an input such as " +
			"`http_server` feeds `hbase_lookup`, or one of this project's outputs inside another.").
		Field(service.NewBoolField(FieldJoin).Default(true).Description("Whether to make one batch of all that waits."))
}

func init() {
	plan.Declare(plan.Buffer, plan.GatherBuffer, spec(), plan.Always(plan.GivesPositions))
	service.MustRegisterBatchBuffer(plan.GatherBuffer, spec(), newBuffer)
}

type buffer struct {
	source    *delivery.Source
	backlog   *delivery.Backlog
	partition *delivery.Partition
}

func newBuffer(conf *service.ParsedConfig, res *service.Resources) (service.BatchBuffer, error) {
	f := fields.NewReader(conf)
	source := delivery.NewSource(conf, res)
	backlog := delivery.NewBacklog(source, delivery.BacklogOptions{
		// A waiting message also holds a goroutine of the engine's, which is several times its own cost.
		MaxCost:     memory.Budget() / 16,
		Join:        f.Bool(FieldJoin),
		Independent: source.Advice().Requests || !source.Advice().Planned,
		PassNacks:   true,
	})
	return &buffer{source, backlog, backlog.Begin("")}, f.Err()
}

func (b *buffer) WriteBatch(ctx context.Context, batch service.MessageBatch, ack service.AckFunc) error {
	return b.backlog.Write(ctx, b.partition, batch, ack)
}

func (b *buffer) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	return b.backlog.Read(ctx) // The engine takes the end of an input for the end of a buffer too.
}

func (b *buffer) EndOfInput() { b.backlog.End(nil) }

func (b *buffer) Close(context.Context) error {
	b.source.Close()
	return nil
}
