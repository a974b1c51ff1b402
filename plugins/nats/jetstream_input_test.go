package nats

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/delivery"
)

func (b *broker) unconnected(settings string) *jetStreamInput {
	in, err := newJetStreamInput(b.parse(jetStreamInputSpec(), settings+", replay: true"), service.MockResources())
	require.NoError(b.t, err)
	b.t.Cleanup(func() { _ = in.Close(context.Background()) })
	return in
}

func (b *broker) reader(settings string) *jetStreamInput {
	in := b.unconnected(settings)
	require.NoError(b.t, in.Connect(b.ctx))
	return in
}

func (b *broker) consumer() jetstream.Consumer {
	consumer, err := b.js.Consumer(b.ctx, "S", "d")
	require.NoError(b.t, err)
	return consumer
}

func (b *broker) awaitHeld(f *feed, count int) {
	require.NoError(b.t, f.await(b.ctx, func() bool { return f.queue.Len() >= count }))
}

func (b *broker) expectEnd(in service.BatchInput) {
	numbers, _, _ := b.next(in)
	require.Empty(b.t, numbers)
}

func TestStopAtEndReadsWhatWasThereAndResumes(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	const settings = "subject: s.a, durable: d, stop_at_end: true, ack_wait: 1h"
	empty := b.reader(settings)
	b.expectEnd(empty)
	require.NoError(t, empty.Close(b.ctx))

	b.store("s.a", 1, 9000)
	b.store("s.other", 0, 0)
	first := b.reader(settings)
	b.store("s.a", 9001, 9100)
	b.awaitHeld(first.session.feed, 9000)
	numbers, batch, ack := b.next(first)
	require.Len(t, numbers, 9000, "one batch takes all that is buffered")
	position := delivery.Of(batch[4].Context())
	require.EqualValues(t, 5, position.Offset)
	require.Equal(t, "S", position.Partition.Source)
	require.NotEmpty(t, position.Partition.Identity)
	sequence, _ := batch[4].MetaGet("nats_sequence_stream")
	require.Equal(t, "5", sequence)
	require.NoError(t, ack(b.ctx, nil))
	b.expectEnd(first)
	require.NoError(t, first.Close(b.ctx))

	second := b.reader(settings)
	b.expect(second, 9001, 9100)
	b.expectEnd(second)
	require.Zero(t, b.consumer().CachedInfo().NumAckPending)
}

func TestUnacknowledgedMessagesComeFirstAfterACrash(t *testing.T) {
	for _, retention := range []jetstream.RetentionPolicy{jetstream.LimitsPolicy, jetstream.InterestPolicy, jetstream.WorkQueuePolicy} {
		t.Run(retention.String(), func(t *testing.T) {
			b := newStream(t, retention)
			const settings = "stream: S, durable: d, ack_wait: 1s"
			crashed := b.reader(settings)
			b.store("s.a", 1, 100)
			b.expect(crashed, 1, 100)
			b.store("s.a", 101, 300)
			b.awaitHeld(crashed.session.feed, 200)
			// The newest message is redelivered first.
			held := crashed.session.feed.held()
			crashed.link.close()
			require.Eventually(t, func() bool { return b.consumer().CachedInfo().NumWaiting == 0 }, patience, time.Millisecond)
			require.NoError(t, b.conn.Publish(held[199].msg.Reply, []byte(ackRedeliver)))
			b.store("s.a", 301, 400)

			b.expect(b.reader(settings), 101, 400)
			require.Zero(t, b.consumer().CachedInfo().NumAckPending)
		})
	}
}

func TestCloseHandsPrefetchedMessagesBack(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	const settings = "stream: S, durable: d, ack_wait: 1h"
	b.store("s.a", 1, 5000)
	first := b.reader(settings)
	b.next(first)
	require.NoError(t, first.Close(b.ctx))
	second := b.unconnected(settings)
	require.Eventually(t, func() bool { return second.Connect(b.ctx) == nil }, patience, time.Millisecond)
	b.expect(second, 1, 5000)
}

func TestHaltCommitsThePrefixAndCausesNoRedelivery(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	b.store("s.a", 1, 10)
	in := b.reader("stream: S, durable: d, ack_wait: 2s")
	b.awaitHeld(in.session.feed, 10)
	halt := func(want []int, at int) {
		numbers, batch, ack := b.next(in)
		require.Equal(t, want, numbers)
		delivery.Of(batch[at].Context()).Halt(delivery.MayPass(errors.New("bad")))
		require.NoError(t, ack(b.ctx, nil))
	}
	halt([]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 3)
	for range 8 { // The pauses add up to more than ack_wait.
		halt([]int{4}, 0)
	}
	info := b.consumer().CachedInfo()
	require.EqualValues(t, 3, info.AckFloor.Stream)
	require.EqualValues(t, 10, info.Delivered.Consumer)
	b.expect(in, 4, 10)
}

func TestRedeliveriesAreNotPassedOn(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	b.store("s.a", 1, 10)
	in := b.reader("stream: S, durable: d")
	b.awaitHeld(in.session.feed, 10)
	require.NoError(t, b.conn.Publish(in.session.feed.held()[2].msg.Reply, []byte(ackRedeliver)))
	require.Eventually(t, func() bool { return b.consumer().CachedInfo().Delivered.Consumer == 11 }, patience, time.Millisecond)
	b.store("s.a", 11, 20)
	b.expect(in, 1, 20)
}

func TestDeliveriesThatGoAstrayAreWaitedFor(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	in := b.reader("stream: S, durable: d, ack_wait: 1s")
	require.NoError(t, b.conn.PublishRequest(in.session.puller.subject, subscribe(b, "thief").Subject, []byte(`{"batch":3}`)))
	require.Eventually(t, func() bool { return b.consumer().CachedInfo().NumWaiting == 2 }, patience, time.Millisecond)
	b.store("s.a", 1, 50)
	b.expect(in, 1, 50)
	require.Greater(t, b.consumer().CachedInfo().Delivered.Consumer, uint64(50))
}

func TestServerRestartKeepsOrderAndIdentity(t *testing.T) {
	for _, settings := range []string{"stream: S, ack_wait: 1s, durable: d", "stream: S, ack_wait: 1s"} {
		t.Run(settings, func(t *testing.T) {
			b := newStream(t, jetstream.LimitsPolicy)
			b.store("s.a", 1, 10)
			in := b.reader(settings)
			identity := in.session.partition.Identity
			b.awaitHeld(in.session.feed, 10)
			_, _, ack := b.next(in)
			b.stop()
			require.Eventually(t, in.link.conn.IsReconnecting, patience, time.Millisecond)
			_ = ack(b.ctx, nil) // It counts only if it comes before the lease has ended.
			first := int(in.session.written.Load()) + 1
			b.start()
			require.Eventually(t, b.conn.IsConnected, patience, time.Millisecond)
			b.store("s.a", 11, 20)
			b.expect(in, first, 20)
			require.Equal(t, identity, in.session.partition.Identity)
		})
	}
}

func TestBufferIsBoundedInBytes(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	const size, count = 900 << 10, 100
	for n := range count {
		_, err := b.js.Publish(b.ctx, "s.a", fmt.Appendf(nil, "%*d", size, n))
		require.NoError(t, err)
	}
	in := b.reader("stream: S, durable: d")
	b.awaitHeld(in.session.feed, (bufferBytes()-pullBytes)/size)
	require.Eventually(t, func() bool { return b.consumer().CachedInfo().NumWaiting == 0 }, patience, time.Millisecond)
	require.LessOrEqual(t, b.consumer().CachedInfo().NumAckPending, bufferBytes()/size)
	b.expect(in, 0, count-1)
}

func TestSecondInstanceWaitsWhileTheFirstIsBlocked(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	const settings = "stream: S, durable: d, stop_at_end: true"
	b.store("s.a", 1, 10)
	first, second := b.reader(settings), b.unconnected(settings)
	b.next(first)
	require.Eventually(t, func() bool { return b.consumer().CachedInfo().NumWaiting == 0 }, patience, time.Millisecond)
	require.ErrorContains(t, second.Connect(b.ctx), "another instance")
	require.NoError(t, first.Close(b.ctx))
	require.Eventually(t, func() bool { return second.Connect(b.ctx) == nil }, patience, time.Millisecond)
	b.expect(second, 1, 10)
}

func TestALeaseOutlastsAckWaitWhileTheInputLives(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	b.store("s.a", 1, 10)
	in := b.reader("stream: S, durable: d, ack_wait: 1s")
	_, batch, _ := b.next(in)
	lease, taken := delivery.Of(batch[0].Context()).Partition.Lease, time.Now()
	require.Eventually(t, func() bool { return time.Since(taken) > 2*time.Second && lease.Held() }, patience, time.Millisecond)
}

func TestALeaseEndsOnceAnotherReaderHasTheBatch(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	b.store("s.a", 1, 10)
	in := b.reader("stream: S, durable: d, ack_wait: 1s, stop_at_end: true")
	b.awaitHeld(in.session.feed, 10)
	_, batch, ack := b.next(in)
	require.Eventually(t, func() bool { return b.consumer().CachedInfo().NumWaiting == 0 }, patience, time.Millisecond)
	thief := subscribe(b, "thief")
	require.NoError(t, b.conn.Publish(in.session.feed.held()[9].msg.Reply, []byte(ackRedeliver)))
	require.NoError(t, b.conn.PublishRequest(in.session.puller.subject, thief.Subject, []byte(`{"batch":1}`)))
	require.Eventually(t, delivery.Of(batch[0].Context()).Void, patience, time.Millisecond)
	require.NoError(t, ack(b.ctx, nil))
	require.Zero(t, b.consumer().CachedInfo().AckFloor.Stream)
}

func TestUnsafeConsumersAreRefused(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	for name, config := range map[string]jetstream.ConsumerConfig{
		"none": {AckPolicy: jetstream.AckNonePolicy}, "few": {MaxDeliver: 3}, "other": {FilterSubject: "s.b"},
	} {
		config.Durable = name
		_, err := b.js.CreateConsumer(b.ctx, "S", config)
		require.NoError(t, err)
	}
	_, err := b.js.CreatePushConsumer(b.ctx, "S", jetstream.ConsumerConfig{Durable: "push", DeliverSubject: "x"})
	require.NoError(t, err)
	b.reader("stream: S, durable: d")
	require.Eventually(t, func() bool { return b.consumer().CachedInfo().NumWaiting > 0 }, patience, time.Millisecond)

	for settings, want := range map[string]string{
		"stream: S, durable: d":                "another instance",
		"stream: S, durable: none":             "ack_policy",
		"stream: S, durable: few":              "max_deliver",
		"stream: S, durable: push":             "push consumer",
		"subject: s.a, durable: other":         "filters on",
		"stream: S, durable: gone, bind: true": "not found",
		"stream: T":                            "create_stream",
		"subject: t.a":                         `subject "t.a"`,
	} {
		require.ErrorContains(t, b.unconnected(settings).Connect(b.ctx), want)
	}
}

func TestCreateStreamAndCleanUp(t *testing.T) {
	b := newBroker(t, server.Options{})
	in := b.reader("stream: S, subject: s.*, create_stream: true, deliver: last_per_subject")
	b.store("s.a", 1, 3)
	b.expect(in, 1, 3)
	require.NoError(t, in.Close(b.ctx))
	stream, err := b.js.Stream(b.ctx, "S")
	require.NoError(t, err)
	require.Zero(t, stream.CachedInfo().State.Consumers)
}
