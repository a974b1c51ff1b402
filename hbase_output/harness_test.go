package hbaseoutput

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase/hbasetest"
	"github.com/connect/connect/internal/wait"
)

// Every test closes its pipeline, so this also shows that Close leaves nothing behind.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A sending is one batch for the test input, and where its acknowledgement goes.
type sending struct {
	batch service.MessageBatch
	acked chan error
}

type testInput chan sending

func (testInput) Connect(context.Context) error { return nil }
func (testInput) Close(context.Context) error   { return nil }

func (in testInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	select {
	case d, open := <-in:
		if !open {
			return nil, nil, service.ErrEndOfInput
		}
		return d.batch, func(_ context.Context, err error) error {
			d.acked <- err
			return nil
		}, nil
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

// letters is an output that keeps each message with its hbase_error.
type letters struct {
	mu     sync.Mutex
	causes map[string]string
}

func (*letters) Connect(context.Context) error { return nil }
func (*letters) Close(context.Context) error   { return nil }

func (l *letters) Write(_ context.Context, msg *service.Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	body, err := msg.AsBytes()
	l.causes[string(body)], _ = msg.MetaGet(metadataError)
	return err
}

// A pipeline runs hbase_upsert on table t, inside the real engine.
type pipeline struct {
	input   testInput
	letters letters
	stop    func()
	log     logBuffer
}

func newServer(t *testing.T) *hbasetest.Server {
	server := hbasetest.Start(t)
	server.Create("t", []string{"f", "g"}, "k3")
	return server
}

// start takes the output's other fields as the inside of a YAML flow map.
func start(t *testing.T, server *hbasetest.Server, fields string) *pipeline {
	p := &pipeline{input: make(testInput), letters: letters{causes: map[string]string{}}}
	env, none := service.NewEnvironment(), service.NewConfigSpec()
	require.NoError(t, env.RegisterBatchInput("test", none, func(*service.ParsedConfig, *service.Resources) (service.BatchInput, error) {
		return p.input, nil
	}))
	require.NoError(t, env.RegisterOutput("letters", none, func(*service.ParsedConfig, *service.Resources) (service.Output, int, error) {
		return &p.letters, 1, nil
	}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(fmt.Sprintf(`{input: {test: {}}, output: {hbase_upsert: {
  bootstrap_servers: %q, table: t, trust_order: true, row_key: {field: k}, properties: {hbase.client.pause: 1, hbase.rpc.timeout: 1000}, %s}}}`, server.Addr, fields)))
	builder.SetLogger(slog.New(slog.NewTextHandler(&p.log, nil)))
	stream, err := builder.Build()
	require.NoError(t, err)
	ended := make(chan error)
	go func() {
		err := stream.Run(context.Background())
		for d := range p.input { // if it did not start
			d.acked <- err
		}
		ended <- err
	}()
	p.stop = sync.OnceFunc(func() {
		close(p.input)
		require.NoError(t, <-ended)
		require.NoError(t, stream.StopWithin(time.Minute))
	})
	t.Cleanup(p.stop)
	return p
}

func (p *pipeline) send(batch service.MessageBatch) <-chan error {
	d := sending{batch, make(chan error, 1)}
	p.input <- d
	return d.acked
}

// messages takes JSON bodies. One that starts with a minus is a delete.
func messages(bodies ...string) (batch service.MessageBatch) {
	for _, body := range bodies {
		body, deletes := strings.CutPrefix(body, "-")
		if batch = append(batch, service.NewMessage([]byte(body))); deletes {
			batch[len(batch)-1].MetaSetMut(delivery.MetadataOperation, "-D")
		}
	}
	return batch
}

// A logBuffer is a log that a test can wait for.
type logBuffer struct {
	mu      sync.Mutex
	text    strings.Builder
	changed wait.Signal
}

func (l *logBuffer) Write(line []byte) (int, error) {
	defer l.changed.Notify()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBuffer) await(t *testing.T, text string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, l.changed.Await(ctx, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return strings.Contains(l.text.String(), text)
	}), "the log never had %q", text)
}

// A handout is some records of one partition, handed out as an input would.
type handout struct {
	queue    *delivery.Queue[int64]
	messages service.MessageBatch
}

func topic(index int32) *delivery.Partition {
	return &delivery.Partition{Kind: delivery.Topic, Source: "s", Identity: "id", Index: index}
}

// newSource allows replays, as the plan does for a pipeline that goes straight to the output.
func newSource(t *testing.T) *delivery.Source {
	conf, err := service.NewConfigSpec().Field(delivery.ReplayField()).ParseYAML("replay: true", nil)
	require.NoError(t, err)
	return delivery.NewSource(conf, conf.Resources())
}

// handOut makes a record of each body, starting at an offset. One with "&" in it gives a message for each part.
func handOut(source *delivery.Source, partition *delivery.Partition, offset int, bodies ...string) handout {
	h := handout{queue: delivery.NewQueue(source, partition, func(offset int64) (int64, int) { return offset, 1 })}
	for i := range bodies {
		h.queue.Push(int64(offset + i))
	}
	out := h.queue.HandOut(len(bodies))
	for i, body := range bodies {
		position := &delivery.Position{}
		source.Attach(service.NewMessage(nil), position, out, int64(offset+i))
		for _, msg := range messages(strings.Split(body, "&")...) {
			h.messages = append(h.messages, msg.WithContext(position))
		}
	}
	return h
}

// committed settles the handout, and returns how many of its records the input would commit.
func (h handout) committed() int {
	done, _ := h.queue.Settle(nil)
	return done
}

// deliver sends a handout, which must be acknowledged, and returns how many of its records are committed.
func (p *pipeline) deliver(t *testing.T, h handout) int {
	require.NoError(t, <-p.send(h.messages))
	return h.committed()
}
