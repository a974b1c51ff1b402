//go:build integration

package e2e

import (
	"fmt"
	"maps"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	inGroup    = `topics: ["${TOPIC}"], consumer_group: "${GROUP}"`
	wholeTopic = inGroup + `, stop_at_end: true`
)

// offsets are by partition.
type offsets = map[int32]int64

func fromKafka(settings string) string {
	return fmt.Sprintf(`{redpanda: {seed_brokers: ["${KAFKA}"], %s}}`, settings)
}

func (s *scene) createTopic(partitions int) {
	s.Helper()
	s.must(kafka.CreateTopic(s.ctx, s.name, partitions))
}

// producer sends each record to the partition that it names.
func (s *scene) producer(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts,
		kgo.SeedBrokers(kafka.Addr()), kgo.DefaultProduceTopic(s.name), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	s.must(err)
	s.Cleanup(client.Close)
	return client
}

func (s *scene) produceRecords(records ...*kgo.Record) {
	s.Helper()
	s.must(s.producer().ProduceSync(s.ctx, records...).FirstErr())
}

func (s *scene) produce(partition int32, values ...string) {
	s.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(value)})
	}
	s.produceRecords(records...)
}

func (s *scene) committed() offsets {
	s.Helper()
	found, err := kafka.Committed(s.ctx, s.env["GROUP"], s.name)
	s.must(err)
	return found
}

func (s *scene) requireCommitted(want offsets) {
	s.Helper()
	require.Equal(s, want, s.committed())
}

func (s *scene) awaitCommitted(want offsets) {
	s.Helper()
	s.await(fmt.Sprint("commits at ", want), func() bool { return maps.Equal(want, s.committed()) })
}
