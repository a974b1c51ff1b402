package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/wait"
)

const (
	noEnd = math.MaxInt64

	// While it waits for redeliveries, a session asks for one message this often.
	probePause = 200 * time.Millisecond

	ackDone       = "+ACK"
	ackInProgress = "+WPI"
	ackRedeliver  = "-NAK"
)

var errGap = errors.New("some deliveries went elsewhere: the connection broke, or another instance reads this consumer")

// A span is the part of a stream that remains to be read, in stream sequences.
type span struct {
	written int64 // the last that this process wrote
	end     int64 // the last to read, or noEnd
}

// A session turns a consumer's deliveries into the stream's order, for as long as it can account for each of them.
//
//  1. It passes nothing on until it holds every message that was unacknowledged at its start. The server hands out
//     newer messages while those wait for their ack_wait, and redelivers in no fixed order.
//  2. The server numbers every delivery. At a gap in the numbers, the session passes nothing more on, waits for
//     the batch that is out while its lease lasts, and ends. The next session finds the missing messages by rule 1.
//  3. A message at or before the last one passed on is a duplicate, and is dropped.
type session struct {
	conn      *nats.Conn
	start     *jetstream.ConsumerInfo
	partition *delivery.Partition
	end       int64
	feed      *feed
	log       *service.Logger
	written   atomic.Int64
	deadline  delivery.Deadline // of the batch that is out
	counted   atomic.Uint64     // the number of the last delivery before any gap

	consumerMu sync.Mutex // guards consumer, which caches each answer
	consumer   jetstream.Consumer

	cancel  context.CancelFunc
	lose    context.CancelCauseFunc // ends the session early, with a cause
	running sync.WaitGroup

	// Only the goroutine in run uses these.
	puller    *puller
	passed    int64            // the last stream sequence in the feed
	missing   int              // how many of the messages of rule 1 have not come yet
	lastFound time.Time        // when missing last fell
	aside     map[int64]record // received, but not passed on
}

func startSession(conn *nats.Conn, consumer jetstream.Consumer, source *delivery.Source, partition *delivery.Partition,
	span span, log *service.Logger,
) (*session, error) {
	start := consumer.CachedInfo()
	puller, err := newPuller(conn, start)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	owned, lose := context.WithCancelCause(ctx)
	s := &session{
		conn: conn, consumer: consumer, start: start, partition: partition, end: span.end, log: log,
		cancel: cancel, lose: lose,
		feed:   newFeed(source, partition),
		puller: puller, passed: span.written,
		missing: start.NumAckPending, lastFound: time.Now(), aside: map[int64]record{},
	}
	partition.Lease = delivery.NewLease(&s.deadline)
	s.written.Store(span.written)
	s.counted.Store(start.Delivered.Consumer)
	if s.missing > 0 {
		log.Infof("Consumer %q has %d unacknowledged messages, which come first: waiting up to %s for them",
			start.Name, s.missing, start.Config.AckWait)
	}
	s.running.Go(func() { s.run(ctx, owned) })
	s.running.Go(func() { s.reportProgress(ctx) })
	s.running.Go(func() { s.keepLease(owned) })
	return s, nil
}

// stop ends the session and hands back what is unwritten.
func (s *session) stop() {
	s.cancel()
	s.running.Wait()
}

// run lasts until ctx ends at the latest. owned ends earlier if another instance may have our messages.
func (s *session) run(ctx, owned context.Context) {
	defer s.cancel()
	err := s.receive(owned)
	unread := s.puller.close()
	for _, r := range unread {
		_ = s.count(r) // A gap shows when the lease is renewed.
	}
	s.tell(ackRedeliver, append(unread, slices.Collect(maps.Values(s.aside))...)...)
	if err == nil {
		err = s.feed.await(owned, func() bool { return s.feed.queue.Len() == 0 || s.feed.queue.Stuck() })
	}
	s.feed.pause()
	if err == nil {
		s.feed.finish(service.ErrEndOfInput)
		<-ctx.Done() // Releasing the partition would clear its halt, which the input has yet to report.
	} else if ctx.Err() == nil {
		s.log.Warnf("Consumer %q resumes from its last acknowledgement: %v", s.start.Name, cmp.Or(context.Cause(owned), err))
		s.lose(err)
		leased, cancel := context.WithTimeout(ctx, s.deadline.Left())
		_ = s.feed.await(leased, func() bool { return !s.feed.queue.Busy() })
		cancel()
	}
	s.feed.release()
	s.tell(ackRedeliver, s.feed.held()...)
	if err != nil {
		_ = wait.Sleep(ctx, retryPause) // Benthos connects again at once.
		s.feed.finish(service.ErrNotConnected)
	}
}

// receive returns nil at the end of the span.
func (s *session) receive(ctx context.Context) error {
	if err := s.recoverPending(ctx); err != nil {
		return err
	}
	for {
		if done, err := s.atEnd(ctx); done || err != nil {
			return err
		}
		stuck := false
		if err := s.feed.await(ctx, func() bool {
			stuck = s.end != noEnd && s.feed.queue.Stuck()
			return stuck || s.feed.queue.Bytes() <= bufferBytes()-pullBytes
		}); stuck || err != nil {
			return err
		}
		for r, err := range s.puller.pull(ctx, pullCount) {
			if err == nil {
				err = s.count(r)
			}
			if err != nil {
				return err
			}
			s.pass(r)
			if s.end != noEnd && (r.offset >= s.end || r.meta.NumPending == 0) {
				break
			}
		}
	}
}

func (s *session) count(r record) error {
	if number := r.meta.Sequence.Consumer; !s.counted.CompareAndSwap(number-1, number) {
		s.aside[r.offset] = r
		return errGap
	}
	return nil
}

// recoverPending keeps rule 1.
func (s *session) recoverPending(ctx context.Context) error {
	for count := 1; s.missing > 0; {
		// The missing messages may have left the stream, or be with another instance. The next session counts again.
		if time.Since(s.lastFound) > s.start.Config.AckWait+2*pullWait {
			return fmt.Errorf("%d unacknowledged messages did not come back: check for another instance", s.missing)
		}
		early := false
		for r, err := range s.puller.pull(ctx, count) {
			if err == nil {
				err = s.count(r)
			}
			if err != nil {
				return err
			}
			if r.meta.Sequence.Stream > s.start.Delivered.Stream {
				early = true
			} else if _, seen := s.aside[r.offset]; !seen {
				s.missing, s.lastFound = s.missing-1, time.Now()
			}
			s.aside[r.offset] = r
		}
		// Redeliveries go first once they are due, so a new message means that they are not.
		if count = s.missing; early {
			count = 1
			_ = wait.Sleep(ctx, probePause)
		}
	}
	recovered := slices.SortedFunc(maps.Values(s.aside), func(a, b record) int { return cmp.Compare(a.offset, b.offset) })
	clear(s.aside)
	for _, r := range recovered {
		s.pass(r)
	}
	return nil
}

func (s *session) pass(r record) {
	switch {
	case r.offset <= s.written.Load():
		s.tell(ackDone, r) // Its acknowledgement was lost.
	case r.offset <= s.passed:
	case r.offset > s.end:
		s.aside[r.offset] = r
	default:
		s.passed = r.offset
		s.feed.push(r)
	}
}

func (s *session) atEnd(ctx context.Context) (bool, error) {
	if s.end == noEnd {
		return false, nil
	}
	if s.passed >= s.end || len(s.aside) > 0 {
		return true, nil
	}
	info, err := s.consumerInfo(ctx)
	if err != nil {
		return false, err
	}
	return info.NumPending == 0 && info.Delivered.Consumer == s.counted.Load(), nil
}

func (s *session) consumerInfo(ctx context.Context) (*jetstream.ConsumerInfo, error) {
	s.consumerMu.Lock()
	defer s.consumerMu.Unlock()
	return s.consumer.Info(ctx)
}

// reportProgress keeps the server from redelivering what waits for the output.
func (s *session) reportProgress(ctx context.Context) {
	var earlier int64 // the last offset that was held a round ago
	for wait.Sleep(ctx, s.start.Config.AckWait/4) == nil {
		held := s.feed.held()
		for _, r := range held {
			if r.offset <= earlier {
				s.tell(ackInProgress, r)
			}
		}
		if len(held) > 0 {
			earlier = held[len(held)-1].offset
		}
	}
}

// tell sends an acknowledgement that may be lost, since that only costs a redelivery or a wait.
func (s *session) tell(kind string, records ...record) {
	for _, r := range records {
		_ = s.conn.Publish(r.msg.Reply, []byte(kind))
	}
}

// settle returns once the server has recorded which of a batch's messages are written.
func (s *session) settle(ctx context.Context, batch []record, nack *delivery.Nack) error {
	s.feed.change(func() {
		done, last := s.feed.queue.Settle(nack)
		batch = batch[:done]
		if done > 0 {
			s.written.Store(last)
		}
	})
	if len(batch) == 0 {
		return nil
	}
	last := batch[len(batch)-1]
	if s.start.Config.AckPolicy != jetstream.AckAllPolicy {
		s.tell(ackDone, batch[:len(batch)-1]...)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := s.conn.RequestWithContext(ctx, last.msg.Reply, []byte(ackDone)); err != nil {
		return fmt.Errorf("stream %q may deliver messages up to sequence %d again: %w", s.partition.Source, last.offset, err)
	}
	return nil
}
