package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
)

// A recordTemplate says how a message becomes a record.
type recordTemplate struct {
	parts   []recordPart
	headers *service.MetadataFilter
	// These say that a message chooses its topic or its partition, so that a missing one is its own fault.
	topicVaries, partitionVaries bool
}

// A recordPart is an interpolated field and the place of its result.
type recordPart struct {
	field      string
	set        func(record *kgo.Record, text string) error
	expression *service.InterpolatedString
}

func parseRecordTemplate(conf *service.ParsedConfig) (recordTemplate, error) {
	f := fields.NewReader(conf)
	t := recordTemplate{headers: f.MetadataFilter(outMetadata)}
	for _, part := range []recordPart{
		{field: outTopic, set: func(r *kgo.Record, text string) error {
			if text == "" {
				return errors.New("the result is empty")
			}
			r.Topic = text
			return nil
		}},
		{field: outKey, set: func(r *kgo.Record, text string) error {
			if text != "" {
				r.Key = []byte(text)
			}
			return nil
		}},
		{field: outPartition, set: setWholeNumber(32, func(r *kgo.Record, n int64) { r.Partition = int32(n) })},
		{field: outTimestampMS, set: setWholeNumber(64, func(r *kgo.Record, n int64) { r.Timestamp = time.UnixMilli(n) })},
		{field: outTimestamp, set: setWholeNumber(64, func(r *kgo.Record, n int64) { r.Timestamp = time.Unix(n, 0) })},
	} {
		part.expression = f.Interpolated(part.field)
		if part.expression == nil {
			continue
		}
		text, static := part.expression.Static()
		t.topicVaries = t.topicVaries || part.field == outTopic && !static
		t.partitionVaries = t.partitionVaries || part.field == outPartition && !static
		if !static || text != "" {
			t.parts = append(t.parts, part)
		} else if part.field == outTopic {
			f.Failf([]string{outTopic}, "must not be empty")
		}
	}
	return t, f.Err()
}

func setWholeNumber(bits int, set func(*kgo.Record, int64)) func(*kgo.Record, string) error {
	return func(record *kgo.Record, text string) error {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, bits)
		if err != nil {
			return errors.New("the result is not a whole number in range")
		}
		set(record, n)
		return nil
	}
}

// over returns a function that fills a record from the batch's message i.
func (t recordTemplate) over(batch service.MessageBatch) func(i int, record *kgo.Record) error {
	executors := make([]*service.MessageBatchInterpolationExecutor, len(t.parts))
	for p, part := range t.parts {
		executors[p] = batch.InterpolationExecutor(part.expression)
	}
	return func(i int, record *kgo.Record) error {
		for p, part := range t.parts {
			text, err := executors[p].TryString(i)
			if err == nil {
				err = part.set(record, text)
			}
			if err != nil {
				return fmt.Errorf("field %s: %w", part.field, err)
			}
		}
		var err error
		if record.Value, err = recordValue(batch[i]); err != nil || t.headers.IsEmpty() {
			return err
		}
		record.Headers, err = recordHeaders(t.headers, batch[i])
		return err
	}
}

// recordValue tells a null value from an empty one by the input's metadata, since copying a message can blur the two.
func recordValue(msg *service.Message) ([]byte, error) {
	value, err := msg.AsBytes()
	if err != nil || len(value) > 0 {
		return value, err
	}
	switch tombstone, _ := msg.MetaGet(delivery.MetadataTombstone); tombstone {
	case "true":
		return nil, nil
	case "false":
		return []byte{}, nil
	}
	return value, nil
}

func recordHeaders(filter *service.MetadataFilter, msg *service.Message) (headers []kgo.RecordHeader, err error) {
	err = filter.WalkMut(msg, func(key string, value any) error {
		header := kgo.RecordHeader{Key: key}
		if value != nil {
			text, _ := msg.MetaGet(key)
			header.Value = []byte(text)
		}
		headers = append(headers, header)
		return nil
	})
	slices.SortFunc(headers, func(a, b kgo.RecordHeader) int { return strings.Compare(a.Key, b.Key) })
	return headers, err
}
