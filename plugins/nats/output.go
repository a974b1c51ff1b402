package nats

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/gate"
	"github.com/connect/connect/internal/wait"
)

const (
	fieldHeaders  = "headers"
	fieldMetadata = "metadata"
)

func outputSpec(summary, description string) *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").Summary(summary).
		Description(description+" Messages are published in order. One that fails goes back to the input, and only "+
			"the Kafka and NATS inputs then repeat the later ones too.").
		Fields(connectionFields()...).
		Fields(
			service.NewInterpolatedStringField(fieldSubject).Description("The subject to publish to."),
			service.NewInterpolatedStringMapField(fieldHeaders).Description("Headers to add.").Default(map[string]any{}),
			service.NewMetadataFilterField(fieldMetadata).Description("The metadata to send as headers.").Optional(),
		).
		Fields(gate.OutputFields()...)
}

func init() {
	gate.RegisterOutput("nats", outputSpec("Publishes messages to a NATS subject.",
		"A message is acknowledged once the server has it. Core NATS drops a message that has no subscriber."),
		func(conf *service.ParsedConfig, res *service.Resources) (gate.Sender, error) {
			p, err := newPublisher(conf, res.Logger())
			return output{p}, err
		})
}

// A publisher is what the two outputs share.
type publisher struct {
	link     *link
	subject  *service.InterpolatedString
	headers  map[string]*service.InterpolatedString
	metadata *service.MetadataFilter
}

func newPublisher(conf *service.ParsedConfig, log *service.Logger) (*publisher, error) {
	f := fields.NewReader(conf)
	link, err := parseLink(conf, log)
	f.Check(nil, err)
	return &publisher{
		link:     link,
		subject:  f.Interpolated(fieldSubject),
		headers:  f.InterpolatedMap(fieldHeaders),
		metadata: f.MetadataFilter(fieldMetadata),
	}, f.Err()
}

func (p *publisher) Connect(context.Context) error {
	_, err := p.link.open()
	return err
}

func (p *publisher) Close(context.Context) error {
	p.link.close()
	return nil
}

// connected waits out an outage, so that batches keep their turns.
func (p *publisher) connected(ctx context.Context) (*nats.Conn, error) {
	const poll = 100 * time.Millisecond
	for {
		conn, err := p.link.open()
		if err != nil {
			_ = wait.Sleep(ctx, retryPause) // The input may send the batch again at once.
			return nil, err
		}
		if conn.IsConnected() {
			return conn, nil
		}
		if wait.Sleep(ctx, poll) != nil {
			return nil, ctx.Err()
		}
	}
}

// publish calls send for each message, and returns the failures. A fault of the connection ends the batch.
func (p *publisher) publish(batch service.MessageBatch, send func(int, *nats.Msg) error) (map[int]error, error) {
	subject := batch.InterpolationExecutor(p.subject)
	headers := map[string]*service.MessageBatchInterpolationExecutor{}
	for name, text := range p.headers {
		headers[name] = batch.InterpolationExecutor(text)
	}
	failures := map[int]error{}
	for i, msg := range batch {
		out, err := p.build(i, msg, subject, headers)
		if err != nil {
			failures[i] = err
			continue
		}
		switch err := send(i, out); {
		case errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, nats.ErrBadSubject) || errors.Is(err, nats.ErrBadHeaderMsg):
			failures[i] = err
		case err != nil:
			return nil, err
		}
	}
	return failures, nil
}

func (p *publisher) build(i int, msg *service.Message, subject *service.MessageBatchInterpolationExecutor,
	headers map[string]*service.MessageBatchInterpolationExecutor,
) (out *nats.Msg, err error) {
	out = &nats.Msg{}
	if out.Subject, err = subject.TryString(i); err != nil {
		return nil, fmt.Errorf("field subject: %w", err)
	}
	if out.Data, err = msg.AsBytes(); err != nil || len(headers) == 0 && p.metadata.IsEmpty() {
		return out, err
	}
	out.Header = nats.Header{}
	if err := p.metadata.Walk(msg, func(name, text string) error {
		out.Header.Set(name, text)
		return nil
	}); err != nil {
		return nil, err
	}
	for name, header := range headers {
		text, err := header.TryString(i)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		out.Header.Set(name, text)
	}
	return out, nil
}

func failed(err error) func() (map[int]error, error) {
	return func() (map[int]error, error) { return nil, err }
}

type output struct{ *publisher }

func (o output) Send(ctx context.Context, batch service.MessageBatch) func() (map[int]error, error) {
	conn, err := o.connected(ctx)
	if err != nil {
		return failed(err)
	}
	reconnects := conn.Stats().Reconnects
	failures, err := o.publish(batch, func(_ int, msg *nats.Msg) error { return conn.PublishMsg(msg) })
	if err != nil {
		return failed(err)
	}
	return func() (map[int]error, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		err := conn.FlushWithContext(ctx)
		if err == nil && conn.Stats().Reconnects != reconnects {
			err = errors.New("the connection broke before the server confirmed the batch")
		}
		return failures, err
	}
}
