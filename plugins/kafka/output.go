package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/gate"
)

const producerConnectPause = 5 * time.Second

func init() {
	for _, name := range []string{"redpanda", "kafka_franz"} {
		gate.RegisterOutput(name, fields.LintWith(name+"_output", outputSpec(), parseProducer, outputLintRule, "conflicts"), newProducer)
	}
}

// A producer is the Kafka output. Its client reconnects and retries in place, which keeps each partition's order.
type producer struct {
	connection connection
	client     *kgo.Client
	template   recordTemplate
}

func newProducer(conf *service.ParsedConfig, res *service.Resources) (gate.Sender, error) {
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
	return &producer{connection: conn, client: client, template: template}, nil
}

func (p *producer) Connect(ctx context.Context) error {
	if err := p.client.Ping(ctx); err != nil {
		return service.NewErrBackOff(fmt.Errorf("check seed_brokers, tls and sasl: %w", err), producerConnectPause)
	}
	return nil
}

func (p *producer) Send(ctx context.Context, batch service.MessageBatch) func() (map[int]error, error) {
	d := &delivery{records: make([]kgo.Record, len(batch)), done: make(chan struct{})}
	d.waiting.Store(int64(len(batch)) + 1)
	fill, answer := p.template.over(batch), d.answer
	for i := range batch {
		record := &d.records[i]
		if err := fill(i, record); err != nil {
			answer(record, err)
			continue
		}
		p.client.Produce(ctx, record, answer)
	}
	answer(nil, nil) // The extra count lets an empty batch finish too.
	return func() (map[int]error, error) { return d.wait(ctx) }
}

// Close abandons what is unanswered, which was not acknowledged either.
func (p *producer) Close(context.Context) error {
	p.client.Close()
	p.connection.close()
	return nil
}

// A delivery collects the answers for one batch.
type delivery struct {
	records []kgo.Record
	waiting atomic.Int64
	done    chan struct{}

	mu     sync.Mutex // guards failed until done is closed
	failed map[*kgo.Record]error
}

func (d *delivery) answer(record *kgo.Record, err error) {
	if err != nil {
		d.mu.Lock()
		if d.failed == nil {
			d.failed = map[*kgo.Record]error{}
		}
		d.failed[record] = err
		d.mu.Unlock()
	}
	if d.waiting.Add(-1) == 0 {
		close(d.done)
	}
}

func (d *delivery) wait(ctx context.Context) (map[int]error, error) {
	select {
	case <-d.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if d.failed == nil {
		return nil, nil
	}
	failures := make(map[int]error, len(d.failed))
	for i := range d.records {
		switch err := d.failed[&d.records[i]]; {
		case errors.Is(err, kerr.MessageTooLarge):
			failures[i] = fmt.Errorf("topic %q: check max_message_bytes and the topic's max.message.bytes: %w",
				d.records[i].Topic, err)
		case err != nil:
			failures[i] = fmt.Errorf("topic %q: %w", d.records[i].Topic, err)
		}
	}
	return failures, nil
}
