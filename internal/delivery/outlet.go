package delivery

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
)

// An Outlet is one output's part in delivery: it decides what becomes of each message that the output cannot store.
// It is safe for concurrent use.
//
//  1. A bad message goes to dead_letter if there is one. Else it is nacked if a handler is certain to get it.
//  2. Else its partition halts at it, and the batch is acknowledged: the input commits only what lies below.
//  3. A bad message without a position is nacked if it is a request. Any other ends the run.
type Outlet struct {
	OutletOptions
	advice  plan.Advice
	run     *Run
	log     *service.Logger
	letters *service.OwnedOutput // nil without dead_letter

	// Messages without a position are numbered as they are received, and halt together.
	unplaced *Handout
	received atomic.Int64

	letterLoggedAt atomic.Int64 // in Unix seconds

	mu      sync.Mutex // guards sources
	sources map[*Source]struct{}
}

// OutletOptions are what differs between outputs.
type OutletOptions struct {
	// CauseKey, if set, is a further metadata key for a dead letter's cause.
	CauseKey string
	// InOrder makes a bad message without a position stop all that follow it, even among requests.
	InOrder bool
	// Refused and DeadLetters count messages. They may be nil.
	Refused, DeadLetters *service.MetricCounter
}

// NewOutlet reads the DeadLetterField and the plan's advice. Close it.
func NewOutlet(conf *service.ParsedConfig, res *service.Resources, options OutletOptions) (*Outlet, error) {
	f := fields.NewReader(conf)
	o := &Outlet{
		OutletOptions: options,
		advice:        plan.For(conf),
		run:           RunOf(res),
		log:           res.Logger(),
		letters:       f.Output(fieldDeadLetter),
		unplaced:      newHandout(nil, &Partition{}, 1),
		sources:       map[*Source]struct{}{},
	}
	if o.letters != nil {
		f.Check([]string{fieldDeadLetter}, o.letters.Prime()) // or Close would hang if it was never used
	}
	return o, f.Err()
}

// Advice is what the plan told the output.
func (o *Outlet) Advice() plan.Advice { return o.advice }

func (o *Outlet) noteSource(source *Source) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if source != nil {
		o.sources[source] = struct{}{}
	}
}

func (o *Outlet) knownSources() []*Source {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.sources, func(s *Source, _ struct{}) bool { return s.isClosed() })
	return slices.Collect(maps.Keys(o.sources))
}

// Halted returns for how long a partition that feeds the output has been halted, and why. It is 0 if none is.
func (o *Outlet) Halted() (lasted time.Duration, cause error) {
	for _, source := range o.knownSources() {
		if h := source.oldestHalt(); h != nil && time.Since(h.since) > lasted {
			lasted = time.Since(h.since)
			cause = h.cause
		}
	}
	return lasted, cause
}

// GiveUp fails the run, and ends the inputs that have fed the output. Answer each later batch with Batch.Abandon.
func (o *Outlet) GiveUp(cause error) {
	o.run.abort(cause)
	for _, source := range o.knownSources() {
		source.Abort(cause)
	}
}

// Close closes the dead letter output.
func (o *Outlet) Close(ctx context.Context) error {
	if o.letters == nil {
		return nil
	}
	// The engine closes an output with a context that never ends, and this one may be stuck on a letter.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return o.letters.Close(ctx)
}
