package gate

import "github.com/redpanda-data/benthos/v4/public/service"

// A Refusal is a nack that lists every message that failed. It is for a buffer, to which the engine does not show a
// BatchError's marks.
type Refusal struct {
	Cause    error
	Messages service.MessageBatch
}

func (r *Refusal) Error() string { return r.Cause.Error() }

func (r *Refusal) Unwrap() error { return r.Cause }
