package nats

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/connect/connect/internal/fields"
)

// The server deletes the consumer of a run without durable this long after the process dies.
const ephemeralLife = 5 * time.Minute

// A subscription names a stream and a consumer, and says how to make them.
type subscription struct {
	stream, subject, consumer string
	ephemeral                 bool
	bind, createStream        bool
	deliver                   jetstream.DeliverPolicy
	ackWait                   time.Duration
	maxAckPending             int
}

func readSubscription(f *fields.Reader) subscription {
	s := subscription{
		stream:        f.String(fieldStream),
		subject:       f.String(fieldSubject),
		consumer:      cmp.Or(f.String(fieldDurable), f.String(fieldQueue)),
		bind:          f.Bool(fieldBind),
		createStream:  f.Bool(fieldCreateStream),
		ackWait:       f.Duration(fieldAckWait),
		maxAckPending: f.Int(fieldMaxAckPending),
	}
	if s.consumer == "" {
		s.consumer = "connect-" + rand.Text()
		s.ephemeral = true
	}
	policy := strconv.Quote(strings.ToLower(f.String(fieldDeliver)))
	f.Check([]string{fieldDeliver}, s.deliver.UnmarshalJSON([]byte(policy)))
	return s
}

func (s subscription) openStream(ctx context.Context, js jetstream.JetStream) (jetstream.Stream, error) {
	name := s.stream
	if name == "" {
		var err error
		if name, err = js.StreamNameBySubject(ctx, s.subject); err != nil {
			return nil, fmt.Errorf("looking for the stream that holds subject %q: %w", s.subject, err)
		}
	}
	stream, err := js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if !s.createStream {
			return nil, fmt.Errorf("stream %q does not exist: create it, or set create_stream", name)
		}
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Subjects: strings.Fields(s.subject)})
	}
	if err != nil {
		return nil, fmt.Errorf("stream %q: %w", name, err)
	}
	return stream, nil
}

// openConsumer returns the consumer, with fresh state. written is the last sequence that this process has written.
func (s subscription) openConsumer(ctx context.Context, stream jetstream.Stream, written int64) (jetstream.Consumer, error) {
	consumer, err := stream.Consumer(ctx, s.consumer)
	switch {
	case errors.Is(err, jetstream.ErrConsumerNotFound) && !s.bind:
		consumer, err = stream.CreateConsumer(ctx, s.newConsumer(stream.CachedInfo().Config.Retention, written))
	case errors.Is(err, jetstream.ErrNotPullConsumer):
		err = errors.New("it is a push consumer, which cannot keep order: delete it, or choose another durable")
	case err == nil:
		config := consumer.CachedInfo().Config
		err = s.check(consumer.CachedInfo())
		if err == nil && !s.bind && (config.AckWait != s.ackWait || config.MaxAckPending != s.maxAckPending) {
			config.AckWait, config.MaxAckPending = s.ackWait, s.maxAckPending
			consumer, err = stream.UpdateConsumer(ctx, config)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("consumer %q of stream %q: %w", s.consumer, stream.CachedInfo().Config.Name, err)
	}
	return consumer, nil
}

func (s subscription) newConsumer(retention jetstream.RetentionPolicy, written int64) jetstream.ConsumerConfig {
	config := jetstream.ConsumerConfig{
		Name:          s.consumer,
		FilterSubject: s.subject,
		DeliverPolicy: s.deliver,
		AckPolicy:     jetstream.AckAllPolicy, // One acknowledgement covers a batch, and can leave no hole.
		AckWait:       s.ackWait,
		MaxAckPending: s.maxAckPending,
	}
	if s.deliver == jetstream.DeliverLastPerSubjectPolicy {
		config.FilterSubject = cmp.Or(s.subject, ">")
	}
	if s.ephemeral {
		config.InactiveThreshold = ephemeralLife
	} else {
		config.Durable = s.consumer
	}
	if retention == jetstream.WorkQueuePolicy { // It allows only explicit acknowledgements, and holds nothing written.
		config.AckPolicy = jetstream.AckExplicitPolicy
	} else if written > 0 {
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, uint64(written)+1
	}
	return config
}

func (s subscription) check(info *jetstream.ConsumerInfo) error {
	filters := filtersOf(info)
	switch {
	case info.Config.AckPolicy == jetstream.AckNonePolicy:
		return errors.New("its ack_policy is none, so a crash would lose messages: use all or explicit")
	case info.Config.MaxDeliver > 0:
		return errors.New("it has a max_deliver, past which messages are lost: set that to -1")
	case s.subject != "" && !slices.Contains(filters, s.subject) && (len(filters) > 0 || !s.bind):
		return fmt.Errorf("it filters on %q, not on subject %q: choose another durable", filters, s.subject)
	case info.NumWaiting > 0:
		return errTaken
	}
	return nil
}

// filtersOf returns the subjects that a consumer reads, sorted. There are none if it reads the whole stream.
func filtersOf(info *jetstream.ConsumerInfo) []string {
	filters := append(strings.Fields(info.Config.FilterSubject), info.Config.FilterSubjects...)
	slices.Sort(filters)
	return filters
}
