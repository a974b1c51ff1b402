package kafka

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A sink is a fake cluster with the topics out and rejects.
type sink struct {
	*kfake.Cluster
	t *testing.T
}

func newSink(t *testing.T, opts ...kfake.Opt) sink {
	cluster, err := kfake.NewCluster(append(opts, kfake.NumBrokers(1), kfake.SeedTopics(4, "out", "rejects"))...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return sink{cluster, t}
}

func (s sink) run(yaml string) {
	builder := service.NewStreamBuilder()
	require.NoError(s.t, builder.SetYAML(strings.ReplaceAll(yaml, "BROKER", s.ListenAddrs()[0])))
	builder.SetLogger(slog.New(slog.DiscardHandler))
	stream, err := builder.Build()
	require.NoError(s.t, err)
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	require.NoError(s.t, stream.Run(ctx))
}

// write sends one batch through an output and returns its acknowledgement.
func (s sink) write(output string, batch ...*service.Message) error {
	builder := service.NewStreamBuilder()
	builder.SetLogger(slog.New(slog.DiscardHandler))
	require.NoError(s.t, builder.AddOutputYAML(strings.ReplaceAll(output, "BROKER", s.ListenAddrs()[0])))
	produce, err := builder.AddBatchProducerFunc()
	require.NoError(s.t, err)
	stream, err := builder.Build()
	require.NoError(s.t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = stream.Run(context.WithoutCancel(s.t.Context())) })
	defer running.Wait()
	result := produce(s.t.Context(), batch)
	require.NoError(s.t, stream.StopWithin(time.Minute))
	return result
}

func (s sink) read(topic string, count int) (records []*kgo.Record) {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.ListenAddrs()...), kgo.ConsumeTopics(topic))
	require.NoError(s.t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	for len(records) < count {
		fetches := client.PollFetches(ctx)
		require.NoError(s.t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	require.Len(s.t, records, count)
	return records
}

func TestOutputKeepsEachKeysOrderThroughRetries(t *testing.T) {
	for _, settings := range []string{"", "max_in_flight: 256", "batching: {count: 7}", "idempotent_write: false"} {
		t.Run(settings, func(t *testing.T) {
			s := newSink(t)
			var requests atomic.Int64
			s.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				s.KeepControl()
				n := requests.Add(1)
				return nil, kerr.NetworkException, n == 5 || n == 20 // An error closes the connection.
			})
			s.run(`
input: {generate: {count: 3000, interval: "", mapping: "root = counter()"}}
output: {redpanda: {seed_brokers: [BROKER], topic: out, key: "${! this % 5 }", ` + settings + `}}`)
			last := map[string]int{}
			for _, record := range s.read("out", 3000) {
				n, err := strconv.Atoi(string(record.Value))
				require.NoError(t, err)
				require.Greater(t, n, last[string(record.Key)])
				last[string(record.Key)] = n
			}
			require.Greater(t, requests.Load(), int64(5))
		})
	}
}

func TestOutputKeepsNullAndEmptyApart(t *testing.T) {
	message := func(value []byte, key string, tombstone bool) *service.Message {
		msg := service.NewMessage(value)
		msg.MetaSetMut("kafka_key", key)
		msg.MetaSetMut("kafka_tombstone_message", tombstone)
		msg.MetaSetMut("x_count", 7)
		return msg.DeepCopy()
	}
	s := newSink(t)
	require.NoError(t, s.write(`kafka_franz: {seed_brokers: [BROKER], topic: out, key: "${! @kafka_key }",
  partitioner: manual, partition: "2", timestamp_ms: "1577934245678", metadata: {include_prefixes: [x_]}}`,
		message(nil, "a", true), message([]byte{}, "", false), message([]byte("mapped"), "\xff", true)))

	records := s.read("out", 3)
	for i, want := range [][2][]byte{{[]byte("a"), nil}, {nil, {}}, {{0xff}, []byte("mapped")}} {
		require.Equal(t, want, [2][]byte{records[i].Key, records[i].Value})
		require.EqualValues(t, 2, records[i].Partition)
		require.EqualValues(t, 1577934245678, records[i].Timestamp.UnixMilli())
		require.Equal(t, []kgo.RecordHeader{{Key: "x_count", Value: []byte("7")}}, records[i].Headers)
	}
}

func batchWithOversizedRecord() (batch service.MessageBatch) {
	for _, size := range []int{1, 2000, 3} {
		batch = append(batch, service.NewMessage(bytes.Repeat([]byte("x"), size)))
	}
	return batch
}

func TestOutputGivesAHandlerOnlyTheFailedRecordWithItsCause(t *testing.T) {
	const first, second = `seed_brokers: [BROKER], topic: out, max_message_bytes: 1KB`, `redpanda: {seed_brokers: [BROKER], topic: rejects}`
	for _, output := range []string{
		`fallback: [redpanda: {` + first + `, max_in_flight: 1}, ` + second + `]`,
		`fallback: [redpanda: {` + first + `, max_in_flight: 8}, ` + second + `]`,
		`redpanda: {` + first + `, dead_letter: {` + second + `}}`,
	} {
		s := newSink(t)
		require.NoError(t, s.write(output, batchWithOversizedRecord()...))
		s.read("out", 2)
		letter := s.read("rejects", 1)[0]
		require.Len(t, letter.Value, 2000)
		require.Equal(t, "dead_letter_cause", letter.Headers[0].Key)
		require.Contains(t, string(letter.Headers[0].Value), "max_message_bytes")
	}
}

func TestOutputRunsBatchingProcessors(t *testing.T) {
	s := newSink(t)
	s.run(`
input: {generate: {count: 4, batch_size: 4, interval: "", mapping: "root = counter()"}}
output: {redpanda: {seed_brokers: [BROKER], topic: out, batching: {count: 9, processors: [archive: {format: json_array}]}}}`)
	require.Equal(t, "[1,2,3,4]", string(s.read("out", 1)[0].Value))
}

func TestOutputLogsIn(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		s := newSink(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "ann", "right"))
		connect := func(password string) error {
			conf, err := outputSpec().ParseYAML(fmt.Sprintf(
				"{seed_brokers: [%q], topic: out, sasl: [{mechanism: %s, username: ann, password: %s}]}",
				s.ListenAddrs()[0], strings.ToLower(mechanism), password), nil)
			require.NoError(t, err)
			out, err := newProducer(conf, service.MockResources())
			require.NoError(t, err)
			defer func() { require.NoError(t, out.Close(t.Context())) }()
			return out.Connect(t.Context())
		}
		require.NoError(t, connect("right"))
		err := connect("hunter2")
		require.ErrorContains(t, err, "sasl")
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOutputLint(t *testing.T) {
	for settings, want := range map[string]string{
		`client_id: a, rack_id: b, tls: {enabled: true}, metadata_max_age: 1m, request_timeout_overhead: 10s,
  conn_idle_timeout: 20s, tcp: {connect_timeout: 0s, keep_alive: {idle: 15s, interval: 15s, count: 9}, tcp_user_timeout: 0s},
  sasl: [{mechanism: none}, {mechanism: OAUTHBEARER, token: t, extensions: {a: b}}], idempotent_write: false, acks: leader,
  compression: zstd, allow_auto_topic_creation: false, timeout: 10s, max_message_bytes: 1MB, broker_write_max_bytes: 100MB,
  max_buffered_records: 10000, max_buffered_bytes: 0, max_in_flight_requests: 1, record_retries: 0,
  record_delivery_timeout: 0s, inject_tracing_map: "meta = @.merge(this)"`: "",
		"sasl: [{mechanism: GSSAPI, service_name: k, kerberos: {principal: a@B, keytab: /k}}]": "",
		"sasl: [{mechanism: AWS_MSK_IAM, aws: {region: x}}]":                                   "AWS_MSK_IAM is not supported",
		`partition: "1"`:      "needs partitioner: manual",
		"partitioner: manual": "needs partition",
		"acks: leader":        "needs idempotent_write: false",
		"max_in_flight: 0":    "at least 1",
	} {
		err := service.NewStreamBuilder().AddOutputYAML("kafka_franz: {seed_brokers: [a], topic: t, " + settings + "}")
		if want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}
