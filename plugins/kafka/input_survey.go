package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// survey checks that the topics exist. With stop_at_end, it returns the end of each partition that has records to read.
// It uses a client of its own, since the consuming one starts to fetch as soon as it is made.
func (in *input) survey(ctx context.Context) (map[topicPartition]int64, error) {
	client, err := kgo.NewClient(in.connection.opts...)
	if err != nil {
		return nil, err
	}
	admin := kadm.NewClient(client)
	defer admin.Close()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	topics, err := in.findTopics(ctx, admin)
	if err != nil || !in.stopAtEnd || len(topics) == 0 {
		return nil, err
	}
	ends, endErr := in.listEnds(ctx, admin, topics)
	firsts, firstErr := admin.ListStartOffsets(ctx, topics...)
	starts, startErr := in.listStarts(ctx, admin, topics)
	committed, commitErr := in.listCommitted(ctx, admin)
	if err := errors.Join(endErr, firstErr, startErr, commitErr, ends.Error(), firsts.Error(), starts.Error()); err != nil {
		return nil, fmt.Errorf("finding the topics' ends: %w", err)
	}
	unread := map[topicPartition]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		p := topicPartition{end.Topic, end.Partition}
		start := starts[p.topic][p.index].Offset
		given, selected := in.topics.partitions[p]
		if offset, found := committed[p]; found {
			start = offset
		} else if in.group != "" && in.start == startLatest {
			// There is nothing to read, but the run lasts until its start is committed, or the next would skip more.
			unread[p] = end.Offset
		} else if selected && given != noOffset {
			start = given
		}
		if (selected || len(in.topics.partitions) == 0) && max(start, firsts[p.topic][p.index].Offset) < end.Offset {
			unread[p] = end.Offset
		}
	})
	return unread, nil
}

func (in *input) findTopics(ctx context.Context, admin *kadm.Client) ([]string, error) {
	details, err := admin.ListTopics(ctx, in.topics.named()...)
	if err != nil {
		return nil, err
	}
	for _, topic := range details.Sorted() {
		if errors.Is(topic.Err, kerr.UnknownTopicOrPartition) {
			all, _ := admin.ListTopics(ctx)
			names := all.Names()
			return nil, fmt.Errorf("topic %q does not exist; the topics are %s", topic.Topic, strings.Join(names[:min(len(names), 25)], ", "))
		} else if topic.Err != nil {
			return nil, fmt.Errorf("topic %q: %w", topic.Topic, topic.Err)
		}
	}
	for p := range in.topics.partitions {
		if _, exists := details[p.topic].Partitions[p.index]; !exists {
			return nil, fmt.Errorf("topic %q has no partition %d", p.topic, p.index)
		}
	}
	return slices.DeleteFunc(details.Names(), func(topic string) bool { return !in.topics.matches(topic) }), nil
}

func (s *inputSettings) listEnds(ctx context.Context, admin *kadm.Client, topics []string) (kadm.ListedOffsets, error) {
	if s.readCommitted {
		return admin.ListCommittedOffsets(ctx, topics...)
	}
	return admin.ListEndOffsets(ctx, topics...)
}

// listStarts returns where start_offset points now.
func (s *inputSettings) listStarts(ctx context.Context, admin *kadm.Client, topics []string) (kadm.ListedOffsets, error) {
	switch s.start {
	case startLatest:
		return s.listEnds(ctx, admin, topics)
	case "":
		return admin.ListOffsetsAfterMilli(ctx, s.startTime.UnixMilli(), topics...)
	default:
		return admin.ListStartOffsets(ctx, topics...)
	}
}

func (s *inputSettings) listCommitted(ctx context.Context, admin *kadm.Client) (map[topicPartition]int64, error) {
	committed := map[topicPartition]int64{}
	if s.group == "" {
		return committed, nil
	}
	offsets, err := admin.FetchOffsets(ctx, s.group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return committed, nil
	}
	offsets.Each(func(o kadm.OffsetResponse) {
		if o.At >= 0 {
			committed[topicPartition{o.Topic, o.Partition}] = o.At
		}
	})
	return committed, errors.Join(err, offsets.Error())
}
