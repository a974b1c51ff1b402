package nats

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/gate"
)

func init() {
	gate.RegisterOutput("nats_jetstream", outputSpec("Stores messages in the JetStream stream that holds their subject.",
		"A message is acknowledged once the stream has stored it. Set the header `Nats-Msg-Id` to have the stream "+
			"discard duplicates."),
		func(conf *service.ParsedConfig, res *service.Resources) (gate.Sender, error) {
			p, err := newPublisher(conf, res.Logger())
			return &jetStreamOutput{publisher: p}, err
		})
}

type jetStreamOutput struct {
	*publisher
	js jetstream.JetStream // on the link's latest connection
}

// The client's own retries would put a message behind newer ones.
var publishOptions = []jetstream.PublishOpt{jetstream.WithRetryAttempts(0), jetstream.WithStallWait(requestTimeout)}

func (o *jetStreamOutput) Send(ctx context.Context, batch service.MessageBatch) func() (map[int]error, error) {
	conn, err := o.connected(ctx)
	if err == nil && (o.js == nil || o.js.Conn() != conn) {
		o.js, err = jetstream.New(conn, jetstream.WithPublishAsyncTimeout(requestTimeout))
	}
	if err != nil {
		return failed(err)
	}
	answers := make([]jetstream.PubAckFuture, len(batch))
	failures, err := o.publish(batch, func(i int, msg *nats.Msg) (err error) {
		if err = ctx.Err(); err == nil {
			answers[i], err = o.js.PublishMsgAsync(msg, publishOptions...)
		}
		return err
	})
	if err != nil {
		return failed(err)
	}
	return func() (map[int]error, error) {
		for i, answer := range answers {
			if failures[i] != nil {
				continue
			}
			select {
			case <-answer.Ok():
			case err := <-answer.Err():
				failures[i] = fmt.Errorf("no stream stored the message for subject %q: %w", answer.Msg().Subject, err)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		return failures, nil
	}
}
