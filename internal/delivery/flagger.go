package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
)

const (
	fieldOnError = "on_error"

	onErrorHalt = "halt"
	onErrorFlag = "flag"

	unhandled = "%w. Fix that, or handle errors: set `dead_letter` on the output, or add `catch`"
)

// OnErrorField is the field that NewFlagger reads.
func OnErrorField() *service.ConfigField {
	return service.NewStringEnumField(fieldOnError, onErrorHalt, onErrorFlag).Optional().Advanced().
		Description("For a message that cannot be processed: `flag` passes it on with an error, and `halt` stops its " +
			"partition at it. Unset, it is flagged only where the plan finds that the pipeline handles errors.")
}

// A Flagger deals with the messages that a processor cannot process. Benthos's outputs ignore flags, so unless the
// pipeline handles errors it halts the partition, and lets nothing from there on pass. It is safe for concurrent use.
type Flagger struct {
	advice plan.Advice
	run    *Run
	log    *service.Logger

	halted atomic.Bool           // some partition has been halted, so messages may be void
	fatal  atomic.Pointer[error] // set if a message could be neither passed on nor removed
}

// NewFlagger reads the OnErrorField and the plan's advice. likelyInBranch guesses what only a plan can know.
func NewFlagger(conf *service.ParsedConfig, res *service.Resources, likelyInBranch bool) *Flagger {
	f := &Flagger{advice: plan.For(conf), run: RunOf(res), log: res.Logger()}
	if !f.advice.Planned {
		f.advice.MustPass = likelyInBranch
		f.advice.Guarded = true
		f.advice.Requests = true
	}
	if reader := fields.NewReader(conf); reader.Has(fieldOnError) {
		f.advice.OnError = plan.Halt
		if reader.Choice(fieldOnError, onErrorHalt, onErrorFlag) == onErrorFlag {
			f.advice.OnError = plan.Flag
		}
	}
	return f
}

// Fail flags a message. Call Pass with its batch afterwards.
func (f *Flagger) Fail(msg *service.Message, cause error) {
	msg.SetError(cause)
	position := Of(msg.Context())
	switch {
	case position != nil && errors.Is(cause, context.Canceled): // a shutdown is not the message's fault
		f.halted.Store(true)
		position.Halt(faultError{cause})
	case f.advice.OnError == plan.Flag:
	case position == nil:
		if f.advice.OnError == plan.Halt && !f.advice.Requests {
			f.end(fmt.Errorf(unhandled, fmt.Errorf("bad message: %w", cause)))
		}
	case f.advice.OnError == plan.FlagForOutput:
		position.Handout.owe(halt{position.Partition, position.Offset, badMessage(position.Partition, position.Offset, cause)})
	default:
		cause = fmt.Errorf(unhandled, badMessage(position.Partition, position.Offset, cause))
		f.halted.Store(true)
		position.Halt(cause)
		if f.advice.MustPass && !f.advice.Guarded {
			f.end(cause)
		}
	}
}

func (f *Flagger) end(cause error) {
	if f.fatal.CompareAndSwap(nil, &cause) {
		f.log.Errorf("The pipeline stops, since the message would be written as if it were good: %v", cause)
		f.run.abort(cause)
	}
}

// Pass returns the messages that may go on, and changes the slice. After a message that could be neither passed on nor
// removed, it blocks until ctx ends, so that the batch is never acknowledged.
func (f *Flagger) Pass(ctx context.Context, batch service.MessageBatch) service.MessageBatch {
	switch {
	case f.fatal.Load() != nil:
		<-ctx.Done()
		return nil
	case !f.halted.Load() || f.advice.MustPass:
		return batch
	}
	return slices.DeleteFunc(batch, func(msg *service.Message) bool {
		position := Of(msg.Context())
		return position != nil && position.Void()
	})
}
