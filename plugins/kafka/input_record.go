package kafka

import (
	"sort"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/memory"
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
	if in.speedups.NoMetadata && !in.speedups.KeepKey {
		overhead -= memory.MetadataOverhead
	}
	if in.speedups.HoldsJoinedRows {
		overhead += memory.JoinOverhead
	}
	return overhead
}

// messages makes new messages for every handout, since the pipeline changes them.
func (in *input) messages(runs []run) service.MessageBatch {
	n := 0
	for _, r := range runs {
		n += len(r.records)
	}
	batch := make(service.MessageBatch, 0, n)
	positions := make([]delivery.Position, n)
	for _, r := range runs {
		metadata := runMetadata{r.partition.name.topic, int64(r.partition.name.index), r.highWatermark}
		if in.speedups.NoMetadata {
			r.handout.OnMetadata(func(offset int64, msg *service.Message) {
				i := sort.Search(len(r.records), func(i int) bool { return r.records[i].offset >= offset })
				metadata.setAll(msg, &r.records[i])
			})
		}
		for i := range r.records {
			record := &r.records[i]
			msg := in.source.Attach(service.NewMessage(record.value), &positions[len(batch)], r.handout, record.offset)
			batch = append(batch, msg)
			if record.headers != nil {
				in.setHeaders(msg, *record.headers)
			}
			switch {
			case !in.speedups.NoMetadata:
				metadata.setAll(msg, record)
			case in.speedups.KeepKey || len(record.value) == 0: // our outputs look for tombstones without being told to
				setKey(msg, record)
			}
		}
	}
	return batch
}

// runMetadata is the metadata that the records of a run share. Its values are boxed once.
type runMetadata struct {
	topic, partition any
	highWatermark    int64
}

func (m *runMetadata) setAll(msg *service.Message, r *record) {
	setKey(msg, r)
	msg.MetaSetMut("kafka_topic", m.topic)
	msg.MetaSetMut("kafka_partition", m.partition)
	msg.MetaSetMut("kafka_offset", r.offset)
	msg.MetaSetMut("kafka_lag", max(m.highWatermark-r.offset-1, 0))
	msg.MetaSetMut("kafka_timestamp_ms", r.millis)
	msg.MetaSetMut("kafka_timestamp_unix", r.millis/1000)
}

func setKey(msg *service.Message, r *record) {
	msg.MetaSetMut(delivery.MetadataKey, string(r.key))
	msg.MetaSetMut(delivery.MetadataTombstone, r.value == nil)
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
