package kafka

import (
	"context"
	"errors"
	"math/bits"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/wait"
)

const (
	firstFetchBytes = 1 << 20
	leastFetchBytes = 64 << 10
	maxFetchBytes   = 24 << 20
)

func (in *input) fetch(ctx context.Context, sizer *fetchSizer) {
	var reported time.Time
	for in.buffer.awaitRoom(ctx) {
		fetches := in.client.PollFetches(ctx)
		in.buffer.push(in.client, fetches)
		in.client.AllowRebalance() // not before, or these records could outlive their assignment
		sizer.resize(in.client)
		fetches.EachError(func(topic string, partition int32, err error) {
			if !errors.Is(err, context.Canceled) && time.Since(reported) > repeatAfter {
				reported = time.Now()
				in.log.Errorf("Reading topic %q partition %d: %v", topic, partition, err)
			}
		})
		if fetches.NumRecords() == 0 && fetches.Err() != nil {
			_ = wait.Sleep(ctx, retryPause)
		}
	}
}

// A fetchSizer keeps one round of fetches near one batch's worth of memory. A broker counts compressed bytes, which
// can grow tenfold and more. Since one partition may fill a whole fetch, a backlog comes in long runs, one partition
// after another.
type fetchSizer struct {
	*inputSettings
	buffer     *buffer
	wire, cost atomic.Int64  // of what was fetched since the last resize
	brokers    atomic.Uint64 // a bit for each broker that has sent records, by its id modulo 64
}

func newFetchSizer(s *inputSettings, b *buffer) *fetchSizer {
	return &fetchSizer{inputSettings: s, buffer: b}
}

func (s *fetchSizer) opts() []kgo.Opt {
	size := min(firstFetchBytes, s.fetchBytes)
	return []kgo.Opt{kgo.WithHooks(s), kgo.FetchMaxBytes(int32(size)), kgo.FetchMaxPartitionBytes(int32(min(size, s.fetchPartitionBytes)))}
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (s *fetchSizer) OnFetchBatchRead(broker kgo.BrokerMetadata, _ string, _ int32, m kgo.FetchBatchMetrics) {
	s.wire.Add(int64(m.CompressedBytes))
	s.cost.Add(int64(s.buffer.cost(m.UncompressedBytes, m.NumRecords)))
	s.brokers.Or(1 << (broker.NodeID & 63))
}

func (s *fetchSizer) resize(client *kgo.Client) {
	if s.wire.Load() < leastFetchBytes {
		return
	}
	wirePerCost := float64(s.wire.Swap(0)) / float64(max(s.cost.Swap(0), 1))
	size := int(wirePerCost*float64(s.buffer.fetchCost())) / max(bits.OnesCount64(s.brokers.Load()), 1)
	size = min(max(size, leastFetchBytes), s.fetchBytes, maxFetchBytes)
	client.UpdateFetchMaxBytes(int32(size), int32(min(size, s.fetchPartitionBytes)))
}
