package nats

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
)

func init() {
	delivery.RegisterSender("nats_jetstream", outputSpec("Stores messages in the JetStream stream that holds their subject.",
		"A message is acknowledged once the stream has stored it. Set the header `Nats-Msg-Id` to have the stream "+
			"discard duplicates."),
		func(conf *service.ParsedConfig, res *service.Resources) (delivery.Sender, error) {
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

func (o *jetStreamOutput) Send(ctx context.Context, batch *delivery.Batch, indexes iter.Seq[int]) func() map[int]error {
	conn, err := o.connected(ctx)
	if err == nil && (o.js == nil || o.js.Conn() != conn) {
		o.js, err = jetstream.New(conn, jetstream.WithPublishAsyncTimeout(requestTimeout))
	}
	if err != nil {
		return failed(slices.Collect(indexes), err)
	}
	var answers []jetstream.PubAckFuture
	tried, err := o.publish(batch, indexes, func(_ int, msg *nats.Msg) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		answer, err := o.js.PublishMsgAsync(msg, publishOptions...)
		if err == nil {
			answers = append(answers, answer)
		}
		return err
	})
	if err != nil {
		return failed(tried, err)
	}
	return func() map[int]error {
		failures := map[int]error{}
		for n, answer := range answers {
			select {
			case <-answer.Ok():
			case cause := <-answer.Err():
				err := fmt.Errorf("no stream stored the message for subject %q: %w", answer.Msg().Subject, cause)
				if o.isOwnFault(cause) {
					batch.Reject(tried[n], delivery.MayPass(err))
				} else {
					failures[tried[n]] = err
				}
			case <-ctx.Done():
				failures[tried[n]] = ctx.Err()
			}
		}
		return failures
	}
}

// isOwnFault reports whether the server refused a message for what it holds, or for a subject that it chose.
func (o *jetStreamOutput) isOwnFault(cause error) bool {
	if refusal, refused := errors.AsType[*jetstream.APIError](cause); refused {
		return refusal.Code == http.StatusBadRequest
	}
	_, fixedSubject := o.subject.Static()
	return !fixedSubject && errors.Is(cause, jetstream.ErrNoStreamResponse)
}
