package testbed

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// CreateTopic returns once every partition has a leader.
func (k *Kafka) CreateTopic(ctx context.Context, topic string, partitions int) error {
	if _, err := k.Admin.CreateTopic(ctx, int32(partitions), 1, nil, topic); err != nil {
		return fmt.Errorf("create topic %s: %w", topic, err)
	}
	for {
		ends, err := k.EndOffsets(ctx, topic)
		if err == nil && len(ends) == partitions {
			return nil
		}
		k.Client.PurgeTopicsFromClient(topic) // or the client remembers that it did not exist
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

// Produce writes keys and values, partitioned by key as Kafka's Java client
// does it, and waits for the broker to confirm them. It keeps the slices.
func (k *Kafka) Produce(ctx context.Context, topic string, records iter.Seq2[[]byte, []byte]) error {
	results := kgo.AbortingFirstErrPromise(k.Client)
	for key, value := range records {
		k.Client.Produce(ctx, &kgo.Record{Topic: topic, Key: key, Value: value}, results.Promise())
	}
	return results.Err()
}

// FillTopic creates a topic and produces records to it.
func (k *Kafka) FillTopic(ctx context.Context, topic string, partitions int, records iter.Seq2[[]byte, []byte]) error {
	if err := k.CreateTopic(ctx, topic, partitions); err != nil {
		return err
	}
	return k.Produce(ctx, topic, records)
}

// EndOffsets returns the offset after the last record, by partition.
func (k *Kafka) EndOffsets(ctx context.Context, topic string) (map[int32]int64, error) {
	listed, err := k.Admin.ListEndOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	return byPartition(listed.Offsets()[topic]), listed.Error()
}

// Committed returns a group's offsets, for the partitions that have one.
func (k *Kafka) Committed(ctx context.Context, group, topic string) (map[int32]int64, error) {
	fetched, err := k.Admin.FetchOffsets(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, err
	}
	return byPartition(fetched.Offsets()[topic]), fetched.Error()
}

func byPartition(offsets map[int32]kadm.Offset) map[int32]int64 {
	plain := map[int32]int64{}
	for partition, offset := range offsets {
		plain[partition] = offset.At
	}
	return plain
}
