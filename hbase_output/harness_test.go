package hbaseoutput

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/connect/connect/internal/hbase/hbasetest"
	"github.com/connect/connect/internal/origin"
)

// Every test closes its pipeline, so this also shows that Close leaves nothing behind.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A delivery is one batch for the test input, and where its acknowledgement goes.
type delivery struct {
	batch service.MessageBatch
	acked chan error
}

type testInput chan delivery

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
	builder.SetLogger(slog.New(slog.DiscardHandler))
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
	d := delivery{batch, make(chan error, 1)}
	p.input <- d
	return d.acked
}

// messages takes JSON bodies. One that starts with a minus is a delete.
func messages(bodies ...string) (batch service.MessageBatch) {
	for _, body := range bodies {
		body, deletes := strings.CutPrefix(body, "-")
		if batch = append(batch, service.NewMessage([]byte(body))); deletes {
			batch[len(batch)-1].MetaSetMut(origin.MetadataOperation, "-D")
		}
	}
	return batch
}

var deliveries atomic.Int64

// from makes one delivery of a partition, starting at an offset.
func from(partition *origin.Partition, offset int, bodies ...string) service.MessageBatch {
	batch, number := messages(bodies...), deliveries.Add(1)
	for i := range batch {
		batch[i] = batch[i].WithContext(&origin.Position{Context: context.Background(), Partition: partition, Offset: int64(offset + i), Delivery: number})
	}
	return batch
}
