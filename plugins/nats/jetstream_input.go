package nats

import (
	"context"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
)

const (
	fieldStream        = "stream"
	fieldDurable       = "durable"
	fieldBind          = "bind"
	fieldCreateStream  = "create_stream"
	fieldDeliver       = "deliver"
	fieldAckWait       = "ack_wait"
	fieldMaxAckPending = "max_ack_pending"
	fieldStopAtEnd     = "stop_at_end"
)

func jetStreamInputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Reads a NATS JetStream stream in order.").
		Description("A message is acknowledged once the output has written it. A bad message halts the "+
			"stream at it. After a crash, the input waits up to "+
			"`ack_wait` for the unacknowledged messages and delivers them first.\n\n"+
			"Order needs one reader for each consumer. A second instance logs an error and waits for the first to "+
			"stop. To share the work, give each instance its own `subject` and `durable`. The consumer must be a pull "+
			"consumer with acknowledgements and no `max_deliver`.\n\n"+
			"Each message has its headers as metadata, with `nats_subject`, `nats_sequence_stream`, "+
			"`nats_sequence_consumer`, `nats_num_delivered`, `nats_num_pending`, `nats_domain`, "+
			"`nats_timestamp_unix_nano` and `nats_consumer`.").
		Fields(connectionFields()...).
		Fields(
			service.NewStringField(fieldSubject).
				Description("The subject to read, which may have wildcards. The default is the whole stream.").Optional(),
			service.NewStringField(fieldStream).
				Description("The stream. The default is the one that holds `subject`.").Optional(),
			service.NewStringField(fieldDurable).
				Description("The consumer that keeps the position between runs. Without one, each run starts afresh.").
				Optional(),
			service.NewStringField(fieldQueue).
				Description("The consumer's name if `durable` is unset. Instances do not share its messages.").
				Optional().Advanced(),
			service.NewBoolField(fieldBind).
				Description("Whether to use an existing consumer as it is, and never create or change one.").
				Default(false).Advanced(),
			service.NewBoolField(fieldCreateStream).
				Description("Whether to create `stream`, for `subject`, if it is missing.").Default(false).Advanced(),
			service.NewStringEnumField(fieldDeliver, "all", "last", "last_per_subject", "new").
				Description("Where a new consumer starts.").Default("all"),
			service.NewDurationField(fieldAckWait).
				Description("How long the server waits before it takes this input for dead. A slow output does not "+
					"count against it. An input that has been frozen or cut off stops writing before then.").Default("10s").Advanced(),
			service.NewIntField(fieldMaxAckPending).
				Description("How many messages may be unacknowledged, which also limits a batch. The input itself "+
					"holds about 64 MiB at most.").Default(100_000).Advanced(),
			service.NewBoolField(fieldStopAtEnd).
				Description("Whether to stop once all that the stream held at the start is acknowledged.").Default(false),
			delivery.ReplayField(),
			tracingField(),
		).
		LintRule(`root = [
			if this.subject.or("") == "" && this.stream.or("") == "" { "set subject or stream" },
			if this.bind.or(false) == true && this.durable.or("") == "" && this.queue.or("") == "" { "bind needs durable" },
			if this.create_stream.or(false) == true && this.stream.or("") == "" { "create_stream needs stream" },
		]`)
}

func init() {
	plan.Declare(plan.Input, "nats_jetstream", jetStreamInputSpec(), plan.Always(plan.GivesPositions|plan.Gated|plan.Replays))
	service.MustRegisterBatchInput("nats_jetstream", jetStreamInputSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			in, err := newJetStreamInput(conf, res)
			if err != nil {
				return nil, err
			}
			return conf.WrapBatchInputExtractTracingSpanMapping("nats_jetstream", in)
		})
}

// A jetStreamInput runs one session at a time. When a session ends early, ReadBatch asks Benthos to connect again.
type jetStreamInput struct {
	link         *link
	log          *service.Logger
	source       *delivery.Source
	subscription subscription
	stopAtEnd    bool

	js      jetstream.JetStream
	claim   claim
	session *session // the latest; nil until Connect succeeds
}

func newJetStreamInput(conf *service.ParsedConfig, res *service.Resources) (*jetStreamInput, error) {
	f := fields.NewReader(conf)
	link, err := parseLink(conf, res.Logger())
	f.Check(nil, err)
	in := &jetStreamInput{
		link:         link,
		log:          res.Logger(),
		source:       delivery.NewSource(conf, res),
		subscription: readSubscription(f),
		stopAtEnd:    f.Bool(fieldStopAtEnd),
	}
	if in.stopAtEnd {
		in.source.BeginJob("its JetStream stream")
	}
	return in, f.Err()
}

func (in *jetStreamInput) Connect(ctx context.Context) error {
	if in.source.Aborted() != nil {
		return in.source.End(ctx, nil)
	}
	if err := in.connect(ctx); err != nil {
		in.claim.release()
		return service.NewErrBackOff(err, retryPause)
	}
	return nil
}

func (in *jetStreamInput) connect(ctx context.Context) error {
	conn, err := in.link.open()
	if err != nil {
		return err
	}
	if !conn.IsConnected() {
		return errOffline
	}
	if in.js, err = jetstream.New(conn); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := in.subscription.openStream(ctx, in.js)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	if !in.subscription.ephemeral {
		if err := in.claim.renew(ctx, conn, info, in.subscription.consumer); err != nil {
			return err
		}
	}
	partition := &delivery.Partition{
		Kind:     delivery.Stream,
		Source:   info.Config.Name,
		Identity: info.Created.UTC().Format(time.RFC3339Nano),
	}
	span := span{end: noEnd}
	if in.stopAtEnd {
		span.end = int64(info.State.LastSeq)
	}
	if last := in.session; last != nil && last.partition.Identity == partition.Identity {
		span.written, span.end = last.written.Load(), last.end
	}
	consumer, err := in.subscription.openConsumer(ctx, stream, span.written)
	if err != nil {
		return err
	}
	// A stream that lost its tail in a crash uses those sequence numbers again.
	span.written = min(span.written, int64(consumer.CachedInfo().Delivered.Stream))
	partition.Subjects = filtersOf(consumer.CachedInfo())
	next, err := startSession(conn, consumer, in.source, partition, span, in.log)
	if err == nil {
		in.session = next
	}
	return err
}

func (in *jetStreamInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	s := in.session
	records, handout, err := s.feed.take(ctx, s.startLease)
	if err != nil {
		return nil, nil, err
	}
	batch := make(service.MessageBatch, len(records))
	positions := make([]delivery.Position, len(records))
	var domain, consumer any = records[0].meta.Domain, records[0].meta.Consumer
	for i, r := range records {
		msg := in.source.Attach(r.message(), &positions[i], handout, r.offset)
		msg.MetaSetMut("nats_sequence_stream", strconv.FormatUint(r.meta.Sequence.Stream, 10))
		msg.MetaSetMut("nats_sequence_consumer", strconv.FormatUint(r.meta.Sequence.Consumer, 10))
		msg.MetaSetMut("nats_num_delivered", strconv.FormatUint(r.meta.NumDelivered, 10))
		msg.MetaSetMut("nats_num_pending", strconv.FormatUint(r.meta.NumPending, 10))
		msg.MetaSetMut("nats_timestamp_unix_nano", strconv.FormatInt(r.meta.Timestamp.UnixNano(), 10))
		msg.MetaSetMut("nats_domain", domain)
		msg.MetaSetMut("nats_consumer", consumer)
		batch[i] = msg
	}
	return batch, func(ctx context.Context, result error) error {
		return s.settle(ctx, records, in.source.ReadNack(result))
	}, nil
}

// Close hands the unwritten messages back, so that the next run need not wait for them.
func (in *jetStreamInput) Close(ctx context.Context) error {
	defer in.link.close()
	in.source.Close()
	if in.session == nil {
		return nil
	}
	in.session.stop()
	if !in.subscription.ephemeral || !in.link.conn.IsConnected() {
		return nil
	}
	return in.js.DeleteConsumer(ctx, in.session.partition.Source, in.subscription.consumer)
}
