package delivery

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// A Handout is records of one ordered log that an input has given to the pipeline, and has not yet settled. A record
// that is sent again is in a new Handout, so any copies of its earlier messages stay void.
type Handout struct {
	source    *Source // nil if a halt concerns nothing but these records, as with one request or one dead letter
	partition *Partition
	first     int64

	isLetter    bool
	letterCause string

	limit atomic.Int64 // the records from this offset on are void

	mu       sync.Mutex // guards the fields below, and changes of limit
	halt     *halt      // at limit
	owed     map[int64]halt
	metadata func(offset int64, msg *service.Message)
	settled  bool
}

// A halt is where a partition stops, and why.
type halt struct {
	partition *Partition
	offset    int64
	cause     error
}

func (h *halt) isFault() bool { return is[faultError](h.cause) }

func newHandout(source *Source, partition *Partition, first int64) *Handout {
	h := &Handout{source: source, partition: partition, first: first}
	h.limit.Store(math.MaxInt64)
	return h
}

// OnMetadata names a function that gives a message the metadata which the input skipped for a record. It is called
// only for dead letters, and only until the handout is settled.
func (h *Handout) OnMetadata(set func(offset int64, msg *service.Message)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.metadata = set
}

func (h *Handout) isWhole() bool { return h.limit.Load() == math.MaxInt64 }

// stop halts the handout. If it was settled whole, the record is committed and lost, which ends the run.
func (h *Handout) stop(at halt) {
	if tooLate := h.stopUnlessSettled(at); tooLate && h.source != nil {
		h.source.Abort(fmt.Errorf("a step acknowledged a message before it was stored, so it is lost: %w", at.cause))
	}
}

func (h *Handout) stopUnlessSettled(at halt) (tooLate bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if at.offset >= h.limit.Load() {
		return false
	}
	if h.settled {
		return true
	}
	h.limit.Store(at.offset)
	h.halt = &at
	if h.source != nil {
		h.source.noteHalt(&at)
	}
	return false
}

// owe notes that a flagged message is on its way to one of our outputs. Unless it arrives, the partition halts at it.
func (h *Handout) owe(at halt) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.owed == nil {
		h.owed = map[int64]halt{}
	}
	h.owed[at.offset] = at
}

func (h *Handout) arrived(offset int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.owed, offset)
}

// outcome returns the halt at or below last, if there is one. The pipeline must be done with the records from first
// to last.
func (h *Handout) outcome(first, last int64) *halt {
	var missing []halt
	h.mu.Lock()
	for offset, at := range h.owed {
		if first <= offset && offset <= last {
			missing = append(missing, at)
			delete(h.owed, offset)
		}
	}
	h.mu.Unlock()
	for _, at := range missing {
		at.cause = fmt.Errorf("%w. A later step removed the message, so it did not reach the output that takes bad "+
			"messages; have that step pass on a message that is errored()", at.cause)
		h.stop(at)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.halt != nil && h.halt.offset <= last {
		return h.halt
	}
	return nil
}

// settle ends the handout, and returns its halt, if it has one.
func (h *Handout) settle() *halt {
	h.outcome(math.MinInt64, math.MaxInt64)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.settled = true
	h.metadata = nil
	return h.halt
}

// restoreMetadata adds the metadata that the input skipped, where the message has no such key.
func (h *Handout) restoreMetadata(offset int64, msg *service.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.metadata == nil {
		return
	}
	skipped := service.NewMessage(nil)
	h.metadata(offset, skipped)
	_ = skipped.MetaWalkMut(func(key string, value any) error {
		if _, has := msg.MetaGetMut(key); !has {
			msg.MetaSetMut(key, value)
		}
		return nil
	})
}
