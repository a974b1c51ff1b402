package kafka

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/gate"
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
		Fields(gate.OutputFields()...).
		Fields(producerFields()...).
		LintRule(`root = [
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
		]`)
}

func producerFields() []*service.ConfigField {
	fields := []*service.ConfigField{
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
	for _, field := range fields {
		field.Advanced()
	}
	return fields
}

func parseProducer(conf *service.ParsedConfig) ([]kgo.Opt, error) {
	partitioner, partitionerErr := parseChoice(conf, outPartitioner, map[string]kgo.Partitioner{
		"murmur2_hash": kgo.StickyKeyPartitioner(nil),
		"round_robin":  kgo.RoundRobinPartitioner(),
		"least_backup": kgo.LeastBackupPartitioner(),
		"manual":       kgo.ManualPartitioner(),
	})
	acks, acksErr := parseChoice(conf, outAcks, map[string]kgo.Acks{
		"all": kgo.AllISRAcks(), "leader": kgo.LeaderAck(), "none": kgo.NoAck(),
	})
	compression, compressionErr := parseChoice(conf, outCompression, map[string]kgo.CompressionCodec{
		"snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "gzip": kgo.GzipCompression(),
		"zstd": kgo.ZstdCompression(), "none": kgo.NoCompression(),
	})
	idempotent, idempotentErr := conf.FieldBool(outIdempotent)
	requests, requestsErr := conf.FieldInt(outMaxRequests)
	autoCreate, autoCreateErr := conf.FieldBool(outAutoCreate)
	opts, limitsErr := parseProducerLimits(conf)
	if err := errors.Join(partitionerErr, acksErr, compressionErr, idempotentErr, requestsErr, autoCreateErr,
		limitsErr); err != nil {
		return nil, err
	}
	// Records gather by themselves while a request is in flight, so lingering would only delay acknowledgements.
	opts = append(opts, kgo.RecordPartitioner(partitioner), kgo.RequiredAcks(acks),
		kgo.ProducerBatchCompression(compression), kgo.ProducerLinger(0))
	if !idempotent {
		opts = append(opts, kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(requests))
	}
	if autoCreate {
		opts = append(opts, kgo.AllowAutoTopicCreation())
	}
	return opts, nil
}

func parseProducerLimits(conf *service.ParsedConfig) ([]kgo.Opt, error) {
	timeout, timeoutErr := conf.FieldDuration(outTimeout)
	batchBytes, batchErr := parseByteCount(conf, outMaxMessageBytes)
	writeBytes, writeErr := parseByteCount(conf, outBrokerWriteMaxBytes)
	bufferBytes, bufferErr := parseByteCount(conf, outMaxBufferedBytes)
	records, recordsErr := conf.FieldInt(outMaxBufferedRecords)
	retries, retriesErr := conf.FieldInt(outRecordRetries)
	delivery, deliveryErr := conf.FieldDuration(outDeliveryTimeout)
	opts := []kgo.Opt{
		kgo.ProduceRequestTimeout(timeout),
		kgo.ProducerBatchMaxBytes(batchBytes),
		kgo.BrokerMaxWriteBytes(writeBytes),
		kgo.MaxBufferedBytes(int(bufferBytes)),
		kgo.MaxBufferedRecords(records),
		kgo.RecordDeliveryTimeout(delivery),
	}
	if retries > 0 {
		opts = append(opts, kgo.RecordRetries(retries))
	}
	return opts, errors.Join(timeoutErr, batchErr, writeErr, bufferErr, recordsErr, retriesErr, deliveryErr)
}

// parseChoice reads an enum field in any letter case, as the linter does.
func parseChoice[T any](conf *service.ParsedConfig, field string, choices map[string]T) (T, error) {
	name, err := conf.FieldString(field)
	choice, ok := choices[strings.ToLower(name)]
	if err == nil && !ok {
		err = fmt.Errorf("%s is %q: use one of %s", field, name, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return choice, err
}

func parseByteCount(conf *service.ParsedConfig, field string) (int32, error) {
	text, err := conf.FieldString(field)
	if err != nil {
		return 0, err
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt32 {
		return 0, fmt.Errorf("%s is %q: write a size below 2GiB, such as 1MiB", field, text)
	}
	return int32(size), nil
}
