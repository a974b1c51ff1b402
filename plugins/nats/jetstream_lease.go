package nats

import (
	"context"
	"errors"
	"time"
)

// JetStream has no owner of a consumer, but another instance passes nothing on until it has every message that is
// unacknowledged (rule 1 of a session). So our lease lasts as long as the server will not redeliver the last message of
// the batch that is out.

// term is ack_wait less a margin for the clocks' rates and for HBase's servers' skew.
func (s *session) term() time.Duration { return s.start.Config.AckWait * 4 / 5 }

// startLease dates the lease of a new batch. The caller holds the feed's lock.
func (s *session) startLease(batch []record) {
	s.deadline.Set(batch[len(batch)-1].asked.Add(s.term()))
}

// keepLease renews the lease whenever a batch is out and half the term has passed.
func (s *session) keepLease(ctx context.Context) {
	for {
		var last record
		if s.feed.source.Changed.AwaitTimed(ctx, func() (due bool, again time.Duration) {
			s.feed.mu.Lock()
			defer s.feed.mu.Unlock()
			out := s.feed.queue.Out()
			if len(out) == 0 {
				return false, 0
			}
			last = out[len(out)-1]
			again = s.deadline.Left() - s.term()/2
			return again <= 0, again
		}) != nil {
			return
		}
		if err := s.renewLease(ctx, last); err != nil {
			s.lose(err)
			return
		}
	}
}

// renewLease restarts a message's ack_wait, and then makes sure that it was still ours: the server has sent nothing to
// anyone else if we can count all its deliveries.
func (s *session) renewLease(ctx context.Context, last record) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	sent := time.Now()
	if _, err := s.conn.RequestWithContext(ctx, last.msg.Reply, []byte(ackInProgress)); err != nil {
		return err
	}
	info, err := s.consumerInfo(ctx)
	if err != nil {
		return err
	}
	arrival, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	err = s.feed.source.Changed.AwaitTimed(arrival, func() (bool, time.Duration) {
		return s.counted.Load() >= info.Delivered.Consumer, probePause
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return errGap
	}
	s.feed.change(func() {
		if out := s.feed.queue.Out(); err == nil && len(out) > 0 && out[len(out)-1].msg == last.msg {
			s.deadline.Set(sent.Add(s.term()))
		}
	})
	return err
}
