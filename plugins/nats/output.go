package nats

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/wait"
)

const (
	fieldHeaders  = "headers"
	fieldMetadata = "metadata"
)

func outputSpec(summary, description string) *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").Summary(summary).
		Description(description+" Messages are published in order, and an outage is waited out. "+
			"A bad message goes to `dead_letter`; without one, its partition halts at it.").
		Fields(connectionFields()...).
		Fields(
			service.NewInterpolatedStringField(fieldSubject).Description("The subject to publish to."),
			service.NewInterpolatedStringMapField(fieldHeaders).Description("Headers to add.").Default(map[string]any{}),
			service.NewMetadataFilterField(fieldMetadata).Description("The metadata to send as headers.").Optional(),
		).
		Fields(delivery.SenderFields()...)
}

func init() {
	delivery.RegisterSender("nats", outputSpec("Publishes messages to a NATS subject.",
		"A message is acknowledged once the server has it. Core NATS drops a message that has no subscriber."),
		func(conf *service.ParsedConfig, res *service.Resources) (delivery.Sender, error) {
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

// publish calls send for each message, and returns the indexes of those that it tried. A fault of the connection ends it,
// and counts against them all.
func (p *publisher) publish(batch *delivery.Batch, indexes iter.Seq[int], send func(int, *nats.Msg) error) ([]int, error) {
	subject := batch.Messages.InterpolationExecutor(p.subject)
	headers := map[string]*service.MessageBatchInterpolationExecutor{}
	for name, text := range p.headers {
		headers[name] = batch.Messages.InterpolationExecutor(text)
	}
	var tried []int
	var fault error
	for i := range indexes {
		out, err := p.build(i, batch.Messages[i], subject, headers)
		if err != nil {
			batch.Reject(i, err)
			continue
		}
		for _, header := range batch.LetterHeaders(i) {
			if out.Header == nil {
				out.Header = nats.Header{}
			}
			out.Header.Set(header.Name, header.Value)
		}
		if fault == nil {
			fault = send(i, out)
		}
		if errors.Is(fault, nats.ErrMaxPayload) || errors.Is(fault, nats.ErrBadSubject) || errors.Is(fault, nats.ErrBadHeaderMsg) {
			batch.Reject(i, fault)
			fault = nil
			continue
		}
		tried = append(tried, i)
	}
	return tried, fault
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

// failed is the answer for messages that share one fault.
func failed(indexes []int, fault error) func() map[int]error {
	failures := map[int]error{}
	for _, i := range indexes {
		failures[i] = fault
	}
	return func() map[int]error { return failures }
}

type output struct{ *publisher }

func (o output) Send(ctx context.Context, batch *delivery.Batch, indexes iter.Seq[int]) func() map[int]error {
	conn, err := o.connected(ctx)
	if err != nil {
		return failed(slices.Collect(indexes), err)
	}
	reconnects := conn.Stats().Reconnects
	tried, err := o.publish(batch, indexes, func(_ int, msg *nats.Msg) error { return conn.PublishMsg(msg) })
	if err != nil {
		return failed(tried, err)
	}
	return func() map[int]error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		err := conn.FlushWithContext(ctx)
		if err == nil && conn.Stats().Reconnects != reconnects {
			err = errors.New("the connection broke before the server confirmed the batch")
		}
		if err != nil {
			return failed(tried, err)()
		}
		return nil
	}
}
