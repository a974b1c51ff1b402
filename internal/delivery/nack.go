package delivery

import (
	"errors"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// flagRefusal is in the error of each nack that reject_errored gives. The engine has no type for it.
const flagRefusal = "rejecting due to failed processing"

// A Nack is an error from one of Benthos's outputs, as far as an input can read it. Ours give an input none.
type Nack struct {
	err error
	// deliberate says that an output refused a message, as opposed to failing to send it.
	deliberate bool
	// marks lists the records that failed, where it is certain that all others were delivered. Otherwise it is nil.
	marks map[*Handout][]halt
}

// ReadNack reads the result of a batch. It returns nil for nil.
func (s *Source) ReadNack(err error) *Nack {
	if err == nil {
		return nil
	}
	nack := &Nack{err: err, deliberate: s.isRefusal(err)}
	batchErr, marked := errors.AsType[*service.BatchError](err)
	if !marked || !s.advice.ExactNacks || batchErr.IndexedErrors() == 0 {
		return nack
	}
	nack.marks = map[*Handout][]halt{}
	//nolint:staticcheck // Positions say which record a message is of, so its index in the batch does not matter.
	batchErr.WalkMessages(func(_ int, msg *service.Message, cause error) bool {
		if cause == nil {
			return true
		}
		position := Of(msg.Context())
		if position == nil {
			nack.marks = nil
			return false
		}
		at := halt{position.Partition, position.Offset, faultError{cause}}
		if s.isRefusal(cause) {
			at.cause = badMessage(at.partition, at.offset, cause)
		}
		nack.marks[position.Handout] = append(nack.marks[position.Handout], at)
		return true
	})
	return nack
}

func (s *Source) isRefusal(err error) bool {
	holds := func(text string) bool { return strings.Contains(err.Error(), text) }
	return holds(flagRefusal) || slices.ContainsFunc(s.advice.Refusals, holds)
}
