package kafka

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/delivery"
)

// A source is a fake broker with topic t, of two partitions.
type source struct {
	t       *testing.T
	address string
	client  *kgo.Client
	res     *service.Resources
	run     *delivery.Run
}

func newSource(t *testing.T) source {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "t"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	t.Cleanup(client.Close)
	res := service.MockResources()
	run := delivery.RunOf(res)
	run.SetHost(delivery.Host{ReportsErr: true})
	return source{t, cluster.ListenAddrs()[0], client, res, run}
}

func (s source) produce(partition int32, n int) {
	for i := range n {
		require.NoError(s.t, s.client.ProduceSync(s.t.Context(), &kgo.Record{Topic: "t", Partition: partition, Value: []byte(strconv.Itoa(i))}).FirstErr())
	}
}

func (s source) committed() map[topicPartition]int64 {
	offsets, err := (&inputSettings{group: "g"}).listCommitted(s.t.Context(), kadm.NewClient(s.client))
	require.NoError(s.t, err)
	return offsets
}

func (s source) open(fields string) *input {
	conf, err := inputSpec().ParseYAML(fmt.Sprintf(`{seed_brokers: [%q], topics: [t], consumer_group: g, %s}`, s.address, fields), nil)
	require.NoError(s.t, err)
	in, err := newInput(conf, s.res)
	require.NoError(s.t, err)
	require.NoError(s.t, in.Connect(s.t.Context()))
	return in
}

func positionOf(msg *service.Message) *delivery.Position { return delivery.Of(msg.Context()) }

func TestInputHoldsAPartitionUntilItsBatchIsAcknowledged(t *testing.T) {
	s := newSource(t)
	s.produce(0, 6)
	in := s.open(`batching: {count: 2}`)
	batch, ack, err := in.ReadBatch(t.Context())
	require.NoError(t, err)
	lease := positionOf(batch[0]).Partition.Lease
	require.Eventually(t, lease.Held, time.Minute, time.Millisecond)

	in.buffer.mu.Lock()
	runs, _ := in.buffer.takeRuns()
	in.buffer.mu.Unlock()
	require.Empty(t, runs)

	require.NoError(t, ack(t.Context(), nil))
	batch, _, err = in.ReadBatch(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 2, positionOf(batch[0]).Offset)
	require.NoError(t, in.Close(t.Context()))
	assert.EqualValues(t, 2, s.committed()[topicPartition{"t", 0}], "the batch that was out is not committed")
	assert.True(t, lease.Lost())
}

func TestInputHaltsOnePartitionAtItsBadRecordAndThenFails(t *testing.T) {
	s := newSource(t)
	s.produce(0, 9)
	s.produce(1, 9)
	in := s.open(`stop_at_end: true`)
	halts := 0
	batch, ack, err := in.ReadBatch(t.Context())
	for ; err == nil; batch, ack, err = in.ReadBatch(t.Context()) {
		for _, msg := range batch {
			if position := positionOf(msg); position.Partition.Index == 0 && position.Offset == 4 {
				position.Halt(errors.New("it does not fit"))
				halts++
			}
		}
		require.NoError(t, ack(t.Context(), nil))
	}
	require.ErrorIs(t, err, service.ErrEndOfInput)
	require.NoError(t, in.Close(t.Context()))
	assert.Equal(t, 1, halts)
	assert.Equal(t, map[topicPartition]int64{{"t", 0}: 4, {"t", 1}: 9}, s.committed())
	require.ErrorContains(t, s.run.Err(), `topic "t" partition 0 was halted: it does not fit`)
}

func TestInputStopsAtTheEndThatItSawAtTheStart(t *testing.T) {
	s := newSource(t)
	s.produce(0, 5)
	for _, want := range []int{5, 3, 0} {
		in, got := s.open(`stop_at_end: true`), 0
		if want == 5 {
			s.produce(0, 3)
		}
		batch, ack, err := in.ReadBatch(t.Context())
		for ; err == nil; batch, ack, err = in.ReadBatch(t.Context()) {
			got += len(batch)
			require.NoError(t, ack(t.Context(), nil))
		}
		require.ErrorIs(t, err, service.ErrEndOfInput)
		assert.Equal(t, want, got)
		require.NoError(t, in.Close(t.Context()))
	}
}

func TestInputCommitsWhereLatestPointedSoThatARestartSkipsNothing(t *testing.T) {
	s := newSource(t)
	s.produce(0, 5)
	in := s.open(`start_offset: latest`)
	require.Eventually(t, func() bool { return s.committed()[topicPartition{"t", 0}] == 5 }, time.Minute, 10*time.Millisecond)
	require.NoError(t, in.Close(t.Context()))
}
