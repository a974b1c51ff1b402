package nats

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// A broker is a real NATS server in this process, and a client of it.
type broker struct {
	t       *testing.T
	ctx     context.Context
	options server.Options
	server  *server.Server
	conn    *nats.Conn
	js      jetstream.JetStream
}

func newBroker(t *testing.T, options server.Options, login ...nats.Option) *broker {
	t.Parallel()
	options.Host, options.Port, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true
	options.JetStream, options.StoreDir = true, t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	b := &broker{t: t, ctx: ctx, options: options}
	b.start()
	t.Cleanup(b.stop)
	var err error
	b.conn, err = nats.Connect(b.server.ClientURL(), append(login, nats.ReconnectWait(10*time.Millisecond), nats.MaxReconnects(-1))...)
	require.NoError(t, err)
	t.Cleanup(b.conn.Close)
	b.js, err = jetstream.New(b.conn)
	require.NoError(t, err)
	return b
}

func (b *broker) start() {
	var err error
	b.server, err = server.NewServer(b.options.Clone())
	require.NoError(b.t, err)
	b.server.Start()
	require.True(b.t, b.server.ReadyForConnections(patience))
	b.options.Port = b.server.Addr().(*net.TCPAddr).Port
}

func (b *broker) stop() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

// newStream makes the stream S on the subjects s.*.
func newStream(t *testing.T, retention jetstream.RetentionPolicy) *broker {
	b := newBroker(t, server.Options{})
	_, err := b.js.CreateStream(b.ctx, jetstream.StreamConfig{Name: "S", Subjects: []string{"s.*"}, Retention: retention})
	require.NoError(t, err)
	return b
}

// store puts the numbers from first to last in the stream.
func (b *broker) store(subject string, first, last int) {
	for n := first; n < last; n++ {
		require.NoError(b.t, b.conn.Publish(subject, []byte(strconv.Itoa(n))))
		if n%1000 == 0 {
			require.NoError(b.t, b.conn.Flush())
		}
	}
	_, err := b.js.Publish(b.ctx, subject, []byte(strconv.Itoa(last)))
	require.NoError(b.t, err)
}

func (b *broker) parse(spec *service.ConfigSpec, settings string) *service.ParsedConfig {
	conf, err := spec.ParseYAML(`{urls: ["`+b.server.ClientURL()+`"], `+settings+`}`, nil)
	require.NoError(b.t, err)
	return conf
}

func (b *broker) run(yaml string) {
	builder := service.NewStreamBuilder()
	require.NoError(b.t, builder.SetYAML(strings.ReplaceAll(yaml, "URL", strconv.Quote(b.server.ClientURL()))))
	builder.SetLogger(slog.New(slog.DiscardHandler))
	stream, err := builder.Build()
	require.NoError(b.t, err)
	require.NoError(b.t, stream.Run(b.ctx))
}

// next reads a batch of numbers, and connects again when asked to, as Benthos does. It returns nil at the end.
func (b *broker) next(in service.BatchInput) ([]int, service.MessageBatch, service.AckFunc) {
	batch, ack, err := in.ReadBatch(b.ctx)
	for errors.Is(err, service.ErrNotConnected) {
		require.Eventually(b.t, func() bool { return in.Connect(b.ctx) == nil }, patience, 20*time.Millisecond)
		batch, ack, err = in.ReadBatch(b.ctx)
	}
	if errors.Is(err, service.ErrEndOfInput) {
		return nil, nil, nil
	}
	require.NoError(b.t, err)
	var numbers []int
	for _, msg := range batch {
		data, _ := msg.AsBytes()
		n, err := strconv.Atoi(strings.TrimSpace(string(data)))
		require.NoError(b.t, err)
		numbers = append(numbers, n)
	}
	return numbers, batch, ack
}

// expect acknowledges exactly the numbers from first to last, in order.
func (b *broker) expect(in service.BatchInput, first, last int) {
	for first <= last {
		numbers, _, ack := b.next(in)
		require.NotEmpty(b.t, numbers)
		for _, n := range numbers {
			require.Equal(b.t, first, n)
			first++
		}
		require.NoError(b.t, ack(b.ctx, nil))
	}
	require.Equal(b.t, last+1, first)
}
