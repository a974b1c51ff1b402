package nats

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var errTaken = errors.New("another instance is reading it, and order needs a single reader: this one waits its turn")

// A claim answers a roll call for a consumer, so that a second instance stands by. The server shows a reader only
// while it is pulling, which one with a full buffer is not. Order does not rest on the claim: two sessions that both
// run notice each other by their gaps, but they keep starting over.
type claim struct {
	answering *nats.Subscription
}

func (c *claim) renew(ctx context.Context, conn *nats.Conn, stream *jetstream.StreamInfo, consumer string) error {
	c.release()
	subject := fmt.Sprintf("%sconnect-reader.%s.%d.%s", nats.InboxPrefix, stream.Config.Name, stream.Created.Unix(), consumer)
	// With no reader the server says so at once. A busy reader's answer can queue behind its deliveries.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/2)
	defer cancel()
	if _, err := conn.RequestWithContext(ctx, subject, nil); err == nil {
		return fmt.Errorf("consumer %q of stream %q: %w", consumer, stream.Config.Name, errTaken)
	}
	var err error
	c.answering, err = conn.Subscribe(subject, func(call *nats.Msg) {
		_ = call.Respond([]byte("here")) // A lost answer only lets the other instance try.
	})
	return err
}

func (c *claim) release() {
	_ = c.answering.Unsubscribe() // It fails only if there is no subscription.
}
