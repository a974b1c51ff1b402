package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/wait"
)

const fieldReplay = "replay"

var errStarved = errors.New("`idle_timeout` ran out while the input was waiting for the output, so there may be more to read. " +
	"Run the job again, and raise `idle_timeout` or use the Kafka input's `stop_at_end`")

// ReplayField is the field that NewSource reads.
func ReplayField() *service.ConfigField {
	return service.NewBoolField(fieldReplay).Optional().Advanced().
		Description("Whether a message that was not stored may go through the pipeline again without a restart. That is wrong " +
			"behind a step that remembers messages, such as `dedupe`. Unset, the plan decides; where there is none, it may not.")
}

// A Source is one input's part in delivery. It is safe for concurrent use.
type Source struct {
	// Changed is notified when the input must end. The input uses it for its own changes of state too.
	Changed wait.Signal

	advice plan.Advice
	run    *Run
	log    *service.Logger
	halted *service.MetricGauge

	mu      sync.Mutex // guards the fields below
	out     map[*Handout]struct{}
	halts   map[string]*lastingHalt // by the partition's name
	highest map[string]int64        // the last offset handed out, by the partition's name and identity
	opened  time.Time               // when the last handout started
	starved bool                    // since then, a handout has been out for longer than a wrapper's idle timeout
	aborted error
	closed  bool
}

// A lastingHalt is a halt that has not cleared.
type lastingHalt struct {
	*halt
	since time.Time
}

// NewSource reads the ReplayField, if the input has it, and the plan's advice.
func NewSource(conf *service.ParsedConfig, res *service.Resources) *Source {
	s := &Source{
		advice:  plan.For(conf),
		run:     RunOf(res),
		log:     res.Logger(),
		halted:  res.Metrics().NewGauge("input_halted", "source", "partition"),
		out:     map[*Handout]struct{}{},
		halts:   map[string]*lastingHalt{},
		highest: map[string]int64{},
	}
	if f := fields.NewReader(conf); f.Has(fieldReplay) {
		replay := f.Bool(fieldReplay)
		s.advice.ReplayNacks = replay
		s.advice.ReplayHalts = replay
	}
	return s
}

// Advice is what the plan told the input.
func (s *Source) Advice() plan.Advice { return s.advice }

// BeginJob says that the input is finite. A run that is interrupted before End then fails. name follows "the end of".
func (s *Source) BeginJob(name string) { s.run.beginJob(s, name) }

// Attach returns the message with a position, which it fills in.
func (s *Source) Attach(msg *service.Message, position *Position, h *Handout, offset int64) *service.Message {
	return s.attach(msg, position, Position{Partition: h.partition, Handout: h, Offset: offset})
}

func (s *Source) attach(msg *service.Message, storage *Position, position Position) *service.Message {
	if s.advice.Untracked {
		return msg
	}
	position.Context = msg.Context()
	*storage = position
	return msg.WithContext(storage)
}

// Abort fails the run, and has the input hand out nothing more. It may still commit what was stored.
func (s *Source) Abort(cause error) {
	s.mu.Lock()
	first := s.aborted == nil
	if first {
		s.aborted = cause
	}
	s.mu.Unlock()
	if first {
		s.run.abort(cause)
		s.Changed.Notify()
	}
}

// Aborted returns the cause that Abort was given, or nil.
func (s *Source) Aborted() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.aborted
}

// End returns the error for ReadBatch once the input has nothing more to give. If the job is not done, it fails the
// run. It then blocks until ctx ends wherever the end of this input would be taken for success.
func (s *Source) End(ctx context.Context, unreadable error) error {
	aborted := s.Aborted()
	failure := errors.Join(unreadable, s.haltError())
	if aborted != nil {
		failure = aborted
	}
	s.run.endJob(s)
	if failure == nil {
		return service.ErrEndOfInput
	}
	s.log.Errorf("The input stops, and its job is not done: %v", failure)
	s.run.fail(failure)
	host := s.run.Host()
	switch {
	case s.advice.Followed:
		s.run.abort(failure)
	case host.ReportsErr, aborted != nil && !host.OneThread:
		return service.ErrEndOfInput
	}
	<-ctx.Done()
	return ctx.Err()
}

// Close reports the partitions that are still halted. They fail the run if it is ending by itself.
func (s *Source) Close() {
	halts := s.haltError()
	s.mu.Lock()
	first := !s.closed
	s.closed = true
	s.noteStarving()
	starved := s.starved
	s.mu.Unlock()
	if !first {
		return
	}
	if halts != nil {
		s.log.Errorf("Shut down while %v", halts)
	}
	if !s.run.interrupted() { // a wrapper such as read_until has had enough
		s.run.endJob(s)
		if halts != nil && s.advice.Planned {
			s.run.fail(halts)
		}
		if starved {
			s.run.fail(errStarved)
		}
	}
}

func (s *Source) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

// open starts a handout.
func (s *Source) open(partition *Partition, first int64) *Handout {
	h := newHandout(s, partition, first)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out[h] = struct{}{}
	s.opened = time.Now()
	s.starved = false
	return h
}

func (s *Source) forget(h *Handout) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteStarving()
	delete(s.out, h)
}

// noteStarving finds that a wrapper has taken the wait for an acknowledgement for idleness. The caller holds mu.
func (s *Source) noteStarving() {
	timeout := s.advice.IdleTimeout
	s.starved = s.starved || timeout > 0 && len(s.out) > 0 && time.Since(s.opened) >= timeout
}

// haltAll halts every handout at its start, for a message that may stand for any of their records.
func (s *Source) haltAll(cause error) {
	s.mu.Lock()
	handouts := slices.Collect(maps.Keys(s.out))
	s.mu.Unlock()
	for _, h := range handouts {
		h.stopUnlessSettled(halt{h.partition, h.first, cause})
	}
}

// noteHandedOut records how far a partition has gone into the pipeline. It returns the mark from before.
func (s *Source) noteHandedOut(p *Partition, last int64) (earlier int64, known bool) {
	name := p.String() + p.Identity
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, known = s.highest[name]
	s.highest[name] = max(earlier, last)
	return earlier, known
}

// noteHalt records a halt that will not pass by itself at once.
func (s *Source) noteHalt(at *halt) {
	if at.isFault() && s.advice.ReplayNacks {
		return
	}
	name := at.partition.String()
	s.mu.Lock()
	switch known := s.halts[name]; {
	case known == nil:
		s.halts[name] = &lastingHalt{at, time.Now()}
	case at.offset <= known.offset:
		known.halt = at
	}
	s.mu.Unlock()
	s.showHalted(at.partition, 1)
	s.Changed.Notify()
}

func (s *Source) clearHalt(p *Partition) {
	s.mu.Lock()
	_, known := s.halts[p.String()]
	delete(s.halts, p.String())
	s.mu.Unlock()
	if known {
		s.showHalted(p, 0)
	}
}

func (s *Source) showHalted(p *Partition, value int64) {
	s.halted.Set(value, p.Source, strconv.Itoa(int(p.Index)))
}

// oldestHalt returns the halt that has lasted longest, or nil.
func (s *Source) oldestHalt() *lastingHalt {
	s.mu.Lock()
	defer s.mu.Unlock()
	var oldest *lastingHalt
	for _, h := range s.halts {
		if !s.closed && (oldest == nil || h.since.Before(oldest.since)) {
			oldest = new(*h)
		}
	}
	return oldest
}

func (s *Source) haltError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.halts)) {
		errs = append(errs, fmt.Errorf("%s was halted: %w", name, s.halts[name].cause))
	}
	return errors.Join(errs...)
}

// mayRetry reports whether a halted partition sends its record again.
func (s *Source) mayRetry(at *halt) bool {
	if at.isFault() {
		return s.advice.ReplayNacks
	}
	return s.advice.ReplayHalts && (s.advice.Varies || is[passingError](at.cause))
}
