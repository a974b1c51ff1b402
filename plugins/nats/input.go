package nats

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
)

const (
	fieldSendAck       = "send_ack"
	fieldNakDelay      = "nak_delay"
	fieldPrefetchCount = "prefetch_count"
)

func tracingField() *service.ConfigField {
	return service.NewExtractTracingSpanMappingField().
		Description("A Bloblang mapping that finds a tracing span in the first message of a batch.")
}

func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Subscribes to a NATS subject.").
		Description("Core NATS delivers at most once. Messages are lost while this input is disconnected, when the "+
			"process stops, and when the output falls more than about 128 MiB behind, which is logged. Use "+
			"`nats_jetstream` to lose none.\n\nMessages keep their order, also when the output rejects some. Each has "+
			"its headers as metadata, with `nats_subject` and `nats_reply_subject`.").
		Fields(connectionFields()...).
		Fields(
			service.NewStringField(fieldSubject).Description("The subject, which may have wildcards.").Example("orders.>"),
			service.NewStringField(fieldQueue).
				Description("A queue group, whose members share the messages in no order.").Optional(),
			service.NewAutoRetryNacksToggleField().
				Description("Whether a bad message halts the input. If not, its batch is dropped and answered with `-NAK`."),
			service.NewBoolField(fieldSendAck).
				Description("Whether a message with a reply subject gets `+ACK` once it is written.").Default(true).Advanced(),
			service.NewDurationField(fieldNakDelay).
				Description("The delay in the `-NAK` that answers a dropped message.").Optional().Advanced(),
			service.NewIntField(fieldPrefetchCount).
				Description("How many messages may wait behind a full buffer before newer ones are lost.").
				LintRule(`root = if this.type() == "number" && this < 1 { "prefetch_count must be at least 1" }`).
				Default(500_000).Advanced(),
			delivery.ReplayField(),
			tracingField(),
		)
}

func init() {
	plan.Declare(plan.Input, "nats", inputSpec(), func(conf *service.ParsedConfig) (plan.Traits, error) {
		halts := fields.NewReader(conf).Bool(service.AutoRetryNacksToggleFieldName)
		return plan.Traits{Does: plan.Gated | plan.GivesPositions.If(halts) | plan.AnswersRequests.If(!halts)}, nil
	})
	service.MustRegisterBatchInput("nats", inputSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			in, err := newInput(conf, res)
			if err != nil {
				return nil, err
			}
			return conf.WrapBatchInputExtractTracingSpanMapping("nats", in)
		})
}

type input struct {
	link           *link
	source         *delivery.Source
	subject, queue string
	replay         bool
	sendAck        bool
	nakDelay       time.Duration
	prefetch       int

	feed *feed
	stop context.CancelFunc // frees the subscription's handler
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (*input, error) {
	f := fields.NewReader(conf)
	link, err := parseLink(conf, res.Logger())
	f.Check(nil, err)
	return &input{
		link:     link,
		source:   delivery.NewSource(conf, res),
		subject:  f.String(fieldSubject),
		queue:    f.String(fieldQueue),
		replay:   f.Bool(service.AutoRetryNacksToggleFieldName),
		sendAck:  f.Bool(fieldSendAck),
		nakDelay: f.Duration(fieldNakDelay),
		prefetch: f.Int(fieldPrefetchCount),
		stop:     func() {},
	}, f.Err()
}

func (in *input) Connect(ctx context.Context) error {
	in.stop()
	conn, err := in.link.open()
	if err != nil {
		return service.NewErrBackOff(err, retryPause)
	}
	feed := newFeed(in.source, &delivery.Partition{Source: in.subject})
	ctx, in.stop = context.WithCancel(context.WithoutCancel(ctx))
	in.feed = feed
	conn.SetClosedHandler(func(*nats.Conn) { feed.finish(service.ErrNotConnected) })

	var count int64
	sub, err := conn.QueueSubscribe(in.subject, in.queue, func(msg *nats.Msg) {
		if feed.awaitAtMost(ctx, bufferBytes()) == nil {
			count++
			feed.push(newRecord(msg, count, nil))
		}
	})
	if err == nil {
		err = errors.Join(sub.SetPendingLimits(in.prefetch, bufferBytes()), conn.FlushTimeout(requestTimeout))
	}
	if err != nil {
		conn.Close()
		return service.NewErrBackOff(fmt.Errorf("subject %q: %w", in.subject, err), retryPause)
	}
	return nil
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	feed := in.feed
	records, handout, err := feed.take(ctx, func([]record) {})
	if err != nil {
		return nil, nil, err
	}
	batch := make(service.MessageBatch, len(records))
	positions := make([]delivery.Position, len(records))
	for i, r := range records {
		batch[i] = r.message()
		batch[i].MetaSetMut("nats_reply_subject", r.msg.Reply)
		if in.replay {
			batch[i] = in.source.Attach(batch[i], &positions[i], handout, r.offset)
		}
	}
	return batch, func(_ context.Context, result error) error {
		var nack *delivery.Nack
		if in.replay {
			nack = in.source.ReadNack(result)
			result = nil
		}
		var done int
		feed.change(func() { done, _ = feed.queue.Settle(nack) })
		return in.answer(records[:done], result)
	}, nil
}

func (in *input) answer(records []record, result error) (err error) {
	for _, r := range records {
		switch {
		case err != nil || r.msg.Reply == "":
		case result != nil:
			err = r.msg.NakWithDelay(in.nakDelay)
		case in.sendAck:
			err = r.msg.Ack()
		}
	}
	return err
}

func (in *input) Close(context.Context) error {
	in.stop()
	in.source.Close()
	in.link.close()
	return nil
}
