package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
)

const producerConnectPause = 5 * time.Second

func init() {
	for _, name := range []string{"redpanda", "kafka_franz"} {
		delivery.RegisterSender(name, fields.LintWith(name+"_output", outputSpec(), parseProducer, outputLintRule, "conflicts"), newProducer)
	}
}

// A producer is the Kafka output. Its client reconnects and retries in place, which keeps each partition's order.
type producer struct {
	connection connection
	client     *kgo.Client
	template   recordTemplate
	maxBytes   int
}

func newProducer(conf *service.ParsedConfig, res *service.Resources) (delivery.Sender, error) {
	template, templateErr := parseRecordTemplate(conf)
	opts, optsErr := parseProducer(conf)
	if err := errors.Join(templateErr, optsErr); err != nil {
		return nil, err
	}
	conn, err := parseConnection(conf)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat(conn.opts, opts, []kgo.Opt{kgo.WithLogger(newLogger(res.Logger()))})...)
	if err != nil {
		conn.close()
		return nil, err
	}
	maxBytes := fields.NewReader(conf).Bytes(outMaxMessageBytes)
	return &producer{connection: conn, client: client, template: template, maxBytes: maxBytes}, nil
}

func (p *producer) Connect(ctx context.Context) error {
	if err := p.client.Ping(ctx); err != nil {
		return service.NewErrBackOff(fmt.Errorf("check seed_brokers, tls and sasl: %w", err), producerConnectPause)
	}
	return nil
}

func (p *producer) Send(ctx context.Context, batch *delivery.Batch, indexes iter.Seq[int]) func() map[int]error {
	s := &sending{done: make(chan struct{})}
	s.waiting.Store(1) // The extra count keeps it from finishing early, and lets an empty one finish.
	fill, answer := p.template.over(batch.Messages), s.answer
	var spare []sentRecord
	for i := range indexes {
		if len(spare) == 0 {
			spare = make([]sentRecord, min(len(batch.Messages)-i, 1+2*len(s.records)))
		}
		sent := &spare[0]
		spare = spare[1:]
		sent.index = i
		err := fill(i, &sent.Record)
		if size := len(sent.Key) + len(sent.Value); err == nil && size > p.maxBytes {
			err = fmt.Errorf("the record has %d bytes, and max_message_bytes allows %d", size, p.maxBytes)
		}
		if err != nil {
			batch.Reject(i, err)
			continue
		}
		for _, header := range batch.LetterHeaders(i) {
			sent.Headers = slices.DeleteFunc(sent.Headers, func(h kgo.RecordHeader) bool { return h.Key == header.Name })
			sent.Headers = append(sent.Headers, kgo.RecordHeader{Key: header.Name, Value: []byte(header.Value)})
		}
		s.records = append(s.records, sent)
		s.waiting.Add(1)
		p.client.Produce(ctx, &sent.Record, answer)
	}
	answer(nil, nil)
	return func() map[int]error { return p.failures(ctx, batch, s) }
}

// failures waits for the answers, and sorts the errors by whose fault they are.
func (p *producer) failures(ctx context.Context, batch *delivery.Batch, s *sending) map[int]error {
	failures := map[int]error{}
	select {
	case <-s.done:
	case <-ctx.Done():
		for _, sent := range s.records {
			failures[sent.index] = ctx.Err()
		}
		return failures
	}
	if s.failed == nil {
		return nil
	}
	for _, sent := range s.records {
		cause := s.failed[&sent.Record]
		if cause == nil {
			continue
		}
		isOneOf := func(kinds ...error) bool {
			return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(cause, kind) })
		}
		err := fmt.Errorf("topic %q: %w", sent.Topic, cause)
		_, fromBroker := errors.AsType[*kerr.Error](cause)
		switch {
		case isOneOf(kerr.MessageTooLarge, kerr.RecordListTooLarge):
			failures[sent.index] = delivery.MayPass(fmt.Errorf("check max_message_bytes and the topic's max.message.bytes: %w", err))
		case isOneOf(kerr.InvalidRecord, kerr.CorruptMessage, kerr.InvalidTimestamp):
			failures[sent.index] = delivery.MayPass(err)
		case isOneOf(kgo.ErrRecordTimeout, kgo.ErrRecordRetries), // limits that the user set
			p.template.topicVaries && isOneOf(kerr.UnknownTopicOrPartition, kerr.TopicAuthorizationFailed, kerr.InvalidTopicException):
			batch.Reject(sent.index, delivery.MayPass(err))
		case p.template.partitionVaries && !fromBroker && ctx.Err() == nil: // the topic has no such partition
			failures[sent.index] = delivery.MayPass(err)
		default:
			failures[sent.index] = err
		}
	}
	return failures
}

// Close abandons what is unanswered, which was not acknowledged either.
func (p *producer) Close(context.Context) error {
	p.client.Close()
	p.connection.close()
	return nil
}

type sentRecord struct {
	kgo.Record
	index int // in the batch
}

// A sending collects the answers for one Send.
type sending struct {
	records []*sentRecord
	waiting atomic.Int64
	done    chan struct{}

	mu     sync.Mutex // guards failed until done is closed
	failed map[*kgo.Record]error
}

func (s *sending) answer(record *kgo.Record, err error) {
	if err != nil {
		s.mu.Lock()
		if s.failed == nil {
			s.failed = map[*kgo.Record]error{}
		}
		s.failed[record] = err
		s.mu.Unlock()
	}
	if s.waiting.Add(-1) == 0 {
		close(s.done)
	}
}
