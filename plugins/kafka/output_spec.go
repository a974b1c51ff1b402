package kafka

import (
	"maps"
	"math"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
)

const (
	outTopic               = "topic"
	outKey                 = "key"
	outPartition           = "partition"
	outTimestampMS         = "timestamp_ms"
	outTimestamp           = "timestamp"
	outMetadata            = "metadata"
	outPartitioner         = "partitioner"
	outIdempotent          = "idempotent_write"
	outAcks                = "acks"
	outCompression         = "compression"
	outAutoCreate          = "allow_auto_topic_creation"
	outTimeout             = "timeout"
	outMaxMessageBytes     = "max_message_bytes"
	outBrokerWriteMaxBytes = "broker_write_max_bytes"
	outMaxBufferedRecords  = "max_buffered_records"
	outMaxBufferedBytes    = "max_buffered_bytes"
	outMaxRequests         = "max_in_flight_requests"
	outRecordRetries       = "record_retries"
	outDeliveryTimeout     = "record_delivery_timeout"
)

const outputLintRule = `
let conflicts = [
	if this.partitioner.or("").lowercase() == "manual" && this.partition.or("") == "" {
		"partitioner: manual needs partition"
	},
	if this.partitioner.or("").lowercase() != "manual" && this.partition.or("") != "" {
		"partition needs partitioner: manual"
	},
	if this.acks.or("all").lowercase() != "all" && this.idempotent_write.or(true) == true {
		"acks other than all needs idempotent_write: false"
	},
	if this.exists("timestamp") && this.exists("timestamp_ms") { "set timestamp or timestamp_ms, not both" },
]
`

func outputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Writes messages to Kafka topics.").
		Description("Messages with the same key are stored in the order in which they arrive, and an outage is waited "+
			"out. A message is acknowledged once all in-sync replicas hold it. A tombstone that was read from Kafka "+
			"is written as a tombstone, unless a processor gave it a body.").
		Fields(connectionFields()...).
		Fields(
			service.NewInterpolatedStringField(outTopic).Description("The topic to write to."),
			service.NewInterpolatedStringField(outKey).
				Description("The record's key. An empty result means no key.").Example("${! @kafka_key }").Optional(),
			service.NewInterpolatedStringField(outPartition).
				Description("The partition's number. Needs `partitioner: manual`.").Optional().Advanced(),
			service.NewInterpolatedStringField(outTimestampMS).
				Description("The record's time in epoch milliseconds. The default is now.").Optional().Advanced(),
			service.NewInterpolatedStringField(outTimestamp).
				Description("The record's time in epoch seconds.").Optional().Deprecated(),
			service.NewMetadataFilterField(outMetadata).Description("The metadata to send as headers.").Optional(),
		).
		Fields(delivery.SenderFields()...).
		Fields(producerFields()...)
}

func producerFields() []*service.ConfigField {
	all := []*service.ConfigField{
		service.NewStringEnumField(outPartitioner, "murmur2_hash", "round_robin", "least_backup", "manual").
			Description("How to choose a partition. `murmur2_hash` places keys as Kafka's Java client does. " +
				"`round_robin` and `least_backup` ignore the key, and so keep no order.").Default("murmur2_hash"),
		service.NewBoolField(outIdempotent).
			Description("Whether brokers discard the duplicates that retries cause.").Default(true),
		service.NewStringEnumField(outAcks, "all", "leader", "none").
			Description("Who must hold a record before it is acknowledged. Only `all` survives the loss of a broker.").
			Default("all"),
		service.NewStringEnumField(outCompression, "snappy", "lz4", "gzip", "zstd", "none").
			Description("How record batches are compressed.").Default("snappy"),
		service.NewBoolField(outAutoCreate).
			Description("Whether to ask the broker to create a missing topic.").Default(true),
		service.NewDurationField(outTimeout).
			Description("How long a broker may wait for its replicas before the write is retried.").Default("10s"),
		service.NewStringField(outMaxMessageBytes).
			Description("The largest record batch, and so the largest record. Keep it within the topic's " +
				"`max.message.bytes`.").Default("1MiB"),
		service.NewStringField(outBrokerWriteMaxBytes).Description("The largest request.").Default("100MiB"),
		service.NewIntField(outMaxBufferedRecords).
			Description("How many records may await an answer before writes block.").Default(250_000),
		service.NewStringField(outMaxBufferedBytes).
			Description("How many bytes may await an answer before writes block. 0 means no limit.").Default("0"),
		service.NewIntField(outMaxRequests).
			Description("Requests in flight to each broker when `idempotent_write` is off. Above 1, a retry can " +
				"reorder records.").Default(1),
		service.NewIntField(outRecordRetries).
			Description("How often a record is retried before it fails. 0 means no limit.").Default(0),
		service.NewDurationField(outDeliveryTimeout).
			Description("How long a record is retried before it fails. `0s` means no limit.").Default("0s"),
		service.NewStringField("rack_id").Description("Has no effect on writing.").Optional().Deprecated(),
	}
	for _, field := range all {
		field.Advanced()
	}
	return all
}

func parseProducer(conf *service.ParsedConfig) ([]kgo.Opt, error) {
	f := fields.NewReader(conf)
	size := func(field string) int32 {
		bytes := f.Bytes(field)
		if bytes > math.MaxInt32 {
			f.Failf([]string{field}, "must be below 2GiB")
		}
		return int32(bytes)
	}
	opts := []kgo.Opt{
		kgo.RecordPartitioner(pick(f, outPartitioner, map[string]kgo.Partitioner{
			"murmur2_hash": kgo.StickyKeyPartitioner(nil),
			"round_robin":  kgo.RoundRobinPartitioner(),
			"least_backup": kgo.LeastBackupPartitioner(),
			"manual":       kgo.ManualPartitioner(),
		})),
		kgo.RequiredAcks(pick(f, outAcks, map[string]kgo.Acks{"all": kgo.AllISRAcks(), "leader": kgo.LeaderAck(), "none": kgo.NoAck()})),
		kgo.ProducerBatchCompression(pick(f, outCompression, map[string]kgo.CompressionCodec{
			"snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "gzip": kgo.GzipCompression(),
			"zstd": kgo.ZstdCompression(), "none": kgo.NoCompression(),
		})),
		// Records gather by themselves while a request is in flight, so lingering would only delay acknowledgements.
		kgo.ProducerLinger(0),
		kgo.ProduceRequestTimeout(f.Duration(outTimeout)),
		kgo.ProducerBatchMaxBytes(size(outMaxMessageBytes)),
		kgo.BrokerMaxWriteBytes(size(outBrokerWriteMaxBytes)),
		kgo.MaxBufferedBytes(f.Bytes(outMaxBufferedBytes)),
		kgo.MaxBufferedRecords(f.Count(1, outMaxBufferedRecords)),
		kgo.RecordDeliveryTimeout(f.Duration(outDeliveryTimeout)),
	}
	if retries := f.Count(0, outRecordRetries); retries > 0 {
		opts = append(opts, kgo.RecordRetries(retries))
	}
	if !f.Bool(outIdempotent) {
		opts = append(opts, kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(f.Count(1, outMaxRequests)))
	}
	if f.Bool(outAutoCreate) {
		opts = append(opts, kgo.AllowAutoTopicCreation())
	}
	return opts, f.Err()
}

func pick[T any](f *fields.Reader, field string, choices map[string]T) T {
	return choices[f.Choice(field, slices.Sorted(maps.Keys(choices))...)]
}
