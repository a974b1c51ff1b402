package nats

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	pullCount = 4096
	pullBytes = 8 << 20
	pullWait  = 2 * time.Second
)

// A puller asks a consumer for messages. The client's own iterators limit a request by count or by bytes but not
// both, or buffer messages out of sight, where they get no in-progress acknowledgements.
type puller struct {
	conn     *nats.Conn
	sub      *nats.Subscription
	subject  string
	inbox    string
	limits   jetstream.ConsumerConfig
	requests int
	asked    time.Time // of the last request, or of an earlier one that may still be open
	open     bool      // the last request has not been seen to end
}

func newPuller(conn *nats.Conn, consumer *jetstream.ConsumerInfo) (*puller, error) {
	inbox := conn.NewInbox()
	sub, err := conn.SubscribeSync(inbox + ".*")
	if err != nil {
		return nil, err
	}
	return &puller{
		conn: conn, sub: sub, inbox: inbox, limits: consumer.Config,
		subject: jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + consumer.Stream + "." + consumer.Name,
	}, sub.SetPendingLimits(-1, -1) // The requests set the limits.
}

// pull yields up to count messages as they arrive, and ends early at the limit of bytes or time.
func (p *puller) pull(ctx context.Context, count int) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		count = capped(min(count, pullCount), p.limits.MaxRequestBatch)
		reply, err := p.request(count)
		if err != nil {
			yield(record{}, err)
			return
		}
		waiting, cancel := context.WithTimeout(ctx, 2*pullWait)
		defer cancel()
		for count > 0 {
			msg, err := p.sub.NextMsgWithContext(waiting)
			switch {
			case errors.Is(err, context.DeadlineExceeded): // The request or its end was lost.
				return
			case err != nil:
				yield(record{}, err)
				return
			case msg.Reply != "":
				count--
				p.open = count > 0
				if !yield(p.parseDelivery(msg)) {
					return
				}
			case msg.Subject == reply:
				p.open = false
				if err := statusError(msg); err != nil {
					yield(record{}, err)
				}
				return
			}
		}
	}
}

func (p *puller) request(count int) (reply string, err error) {
	const room = 64 << 10 // for the subjects, which count against max_bytes
	if !p.conn.IsConnected() {
		return "", errOffline
	}
	p.requests++
	if !p.open {
		p.asked = time.Now()
	}
	p.open = true
	reply = fmt.Sprintf("%s.%d", p.inbox, p.requests)
	maxBytes := capped(max(pullBytes, int(p.conn.MaxPayload())+room), p.limits.MaxRequestMaxBytes)
	return reply, p.conn.PublishRequest(p.subject, reply, fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`,
		count, maxBytes, capped(pullWait, p.limits.MaxRequestExpires)))
}

func capped[T int | time.Duration](value, limit T) T {
	if limit > 0 {
		return min(value, limit)
	}
	return value
}

func (p *puller) parseDelivery(msg *nats.Msg) (record, error) {
	meta, err := msg.Metadata()
	if err != nil {
		return record{}, err
	}
	r := newRecord(msg, int64(meta.Sequence.Stream), meta)
	r.asked = p.asked
	return r, nil
}

// statusError returns nil if a request ended in the ordinary way.
func statusError(msg *nats.Msg) error {
	status, description := msg.Header.Get("Status"), msg.Header.Get("Description")
	if status == "408" || strings.EqualFold(description, "Message Size Exceeds MaxBytes") ||
		strings.EqualFold(description, "Batch Completed") {
		return nil
	}
	return fmt.Errorf("the server answered %s %s", status, description)
}

// close ends the open request, and returns the messages that were on their way.
func (p *puller) close() (unread []record) {
	defer p.sub.Unsubscribe() //nolint:errcheck // It fails only if the subscription has ended already.
	if !p.conn.IsConnected() || p.sub.Drain() != nil || p.conn.FlushTimeout(retryPause) != nil {
		return nil
	}
	for {
		msg, err := p.sub.NextMsg(0)
		if err != nil {
			return unread
		}
		if r, err := p.parseDelivery(msg); err == nil {
			unread = append(unread, r)
		}
	}
}
