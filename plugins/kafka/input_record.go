package kafka

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/origin"
)

// A record is what we keep of the client's, which is more than twice the size.
type record struct {
	key, value     []byte
	headers        *[]kgo.RecordHeader
	offset, millis int64
}

func newRecord(r *kgo.Record) record {
	kept := record{key: r.Key, value: r.Value, offset: r.Offset, millis: r.Timestamp.UnixMilli()}
	if len(r.Headers) > 0 {
		kept.headers = new(r.Headers)
	}
	return kept
}

func (r *record) size() int {
	size := len(r.key) + len(r.value)
	if r.headers != nil {
		for _, h := range *r.headers {
			size += len(h.Key) + len(h.Value) + 100
		}
	}
	return size
}

// overhead is what a record costs beside its bytes while it is a message.
func (in *input) overhead() int {
	overhead := memory.MessageOverhead
	if in.plan.NoMetadata && !in.plan.KeepKey {
		overhead -= memory.MetadataOverhead
	}
	if in.plan.Joins {
		overhead += memory.JoinOverhead
	}
	return overhead
}

// messages makes new messages for every delivery, since the pipeline changes them.
func (in *input) messages(runs []run) service.MessageBatch {
	n := 0
	for _, r := range runs {
		n += len(r.records)
	}
	batch, positions := make(service.MessageBatch, 0, n), make([]origin.Position, n)
	for _, r := range runs {
		var topic, index any = r.origin.Source, int64(r.origin.Index) // boxed once
		for i := range r.records {
			record, position := &r.records[i], &positions[len(batch)]
			*position = origin.Position{Context: context.Background(), Partition: r.origin, Offset: record.offset, Delivery: r.delivery}
			msg := service.NewMessage(record.value).WithContext(position)
			if record.headers != nil {
				in.setHeaders(msg, *record.headers)
			}
			// hbase_upsert looks for tombstones and the header changelog_op without being told to.
			if batch = append(batch, msg); in.plan.NoMetadata && !in.plan.KeepKey && record.value != nil {
				continue
			}
			msg.MetaSetMut(origin.MetadataKey, string(record.key))
			if msg.MetaSetMut(origin.MetadataTombstone, record.value == nil); in.plan.NoMetadata {
				continue
			}
			msg.MetaSetMut("kafka_topic", topic)
			msg.MetaSetMut("kafka_partition", index)
			msg.MetaSetMut("kafka_offset", record.offset)
			msg.MetaSetMut("kafka_lag", max(r.highWatermark-record.offset-1, 0))
			msg.MetaSetMut("kafka_timestamp_ms", record.millis)
			msg.MetaSetMut("kafka_timestamp_unix", record.millis/1000)
		}
	}
	return batch
}

func (in *input) setHeaders(msg *service.Message, headers []kgo.RecordHeader) {
	for _, h := range headers {
		if !in.multiHeader {
			msg.MetaSetMut(h.Key, string(h.Value))
			continue
		}
		earlier, _ := msg.MetaGetMut(h.Key)
		values, _ := earlier.([]any)
		msg.MetaSetMut(h.Key, append(values, string(h.Value)))
	}
}
