package kafka

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
)

const (
	fieldConsumerGroup     = "consumer_group"
	fieldInstanceID        = "instance_id"
	fieldRackID            = "rack_id"
	fieldStartOffset       = "start_offset"
	fieldStartFromOldest   = "start_from_oldest"
	fieldStopAtEnd         = "stop_at_end"
	fieldRebalanceTimeout  = "rebalance_timeout"
	fieldSessionTimeout    = "session_timeout"
	fieldHeartbeatInterval = "heartbeat_interval"
	fieldCommitPeriod      = "commit_period"
	fieldLagPeriod         = "topic_lag_refresh_period"
	fieldIsolationLevel    = "transaction_isolation_level"
	fieldFetchMaxBytes     = "fetch_max_bytes"
	fieldFetchMaxPartition = "fetch_max_partition_bytes"
	fieldFetchMinBytes     = "fetch_min_bytes"
	fieldFetchMaxWait      = "fetch_max_wait"
	fieldMaxYieldBytes     = "max_yield_batch_bytes"
	fieldMultiHeader       = "multi_header"
	fieldInputBatching     = "batching"

	startEarliest  = "earliest"
	startLatest    = "latest"
	startCommitted = "committed"
)

const inputLintRule = `
let refused = [
  if this.auto_replay_nacks == false {
    "auto_replay_nacks: false would drop rejected messages and those after them; use hbase_upsert's dead_letter, or a fallback output"
  } else { "" },
  if this.timely_nacks_maximum_wait.or("") != "" {
    "timely_nacks_maximum_wait would deliver a batch again while it is still being written, which reorders changes; remove it"
  } else { "" },
  if [this.batching, this.unordered_processing.batching].any(b -> b.check.or("") != "" || b.processors.or([]).length() > 0) {
    "batching.check and batching.processors are not supported on this input; put it inside a batched input"
  } else { "" }
].filter(problem -> problem != "")
`

func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Reads Kafka topics in partition order, and commits an offset only once its message is acknowledged.").
		Description("A partition has at most one batch unacknowledged, holding all that was buffered, so neither threads nor nacks "+
			"reorder it. A bad message halts its partition while the others go on.\n\n"+
			"Metadata: `kafka_key`, `kafka_topic`, `kafka_partition`, `kafka_offset`, `kafka_lag`, `kafka_timestamp_ms`, "+
			"`kafka_timestamp_unix`, `kafka_tombstone_message` and each header.").
		Fields(connectionFields()...).
		Fields(topicFields()...).
		Fields(
			service.NewStringField(fieldConsumerGroup).Optional().
				Description("The group that shares the partitions and keeps the offsets. Without one, nothing is committed."),
			service.NewStringField(fieldStartOffset).Default(startEarliest).
				Description("Where to start a partition that has no committed offset: `earliest`, `latest`, an RFC 3339 time, or `committed` to refuse."),
			service.NewBoolField(fieldStopAtEnd).Default(false).
				Description("Reads what the topics held at the start, and ends once the group has committed all of it."),
			service.NewStringField(fieldInstanceID).Default("").Advanced().
				Description("A static member's name, so that a restart causes no rebalance. No two live processes may share one."),
			service.NewStringField(fieldRackID).Default("").Advanced().Description("The rack whose replicas to prefer."),
			service.NewStringField(fieldIsolationLevel).Default("read_uncommitted").Advanced().
				Description("`read_committed` leaves out aborted and open transactions."),
			service.NewDurationField(fieldSessionTimeout).Default("45s").Advanced().
				Description("How long the group waits for a silent member. A member that has been cut off stops writing before then."),
			service.NewDurationField(fieldRebalanceTimeout).Default("45s").Advanced().Description("How long the group waits for a member to rejoin."),
			service.NewDurationField(fieldHeartbeatInterval).Default("3s").Advanced().Description("The time between heartbeats."),
			service.NewDurationField(fieldCommitPeriod).Default("5s").Advanced().Description("The time between commits."),
			service.NewDurationField(fieldLagPeriod).Default("5s").Advanced().Description("The time between updates of the metric `redpanda_lag`."),
			service.NewBoolField(fieldMultiHeader).Default(false).Advanced().Description("Gives each header as a list of all its values."),
			delivery.ReplayField(),
		).
		Fields(fetchFields()...).
		Fields(compatibilityFields()...)
}

func fetchFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldFetchMaxBytes).Default("50MiB").Advanced().
			Description("A cap on one fetch. Below it, the size follows the memory budget and the topics' compression."),
		service.NewStringField(fieldFetchMaxPartition).Optional().Advanced().
			Description("A cap on one partition's share of a fetch. Unset, a backlog comes in long runs, which merge best."),
		service.NewStringField(fieldFetchMinBytes).Default("1B").Advanced().Description("How much a broker gathers before it answers."),
		service.NewDurationField(fieldFetchMaxWait).Default("500ms").Advanced().Description("How long it waits for that."),
		service.NewStringField(fieldMaxYieldBytes).Optional().Advanced().
			Description("A cap on the bytes of one batch. A small one starves HBase's flushes."),
		service.NewBatchPolicyField(fieldInputBatching).Advanced().
			Description("`count` and `byte_size` cap a batch. It never waits to fill, so `period` has no effect. The rest is refused."),
		service.NewExtractTracingSpanMappingField().Description("A Bloblang mapping that takes a tracing span out of each message."),
	}
}

// compatibilityFields let Redpanda Connect's YAML lint.
func compatibilityFields() []*service.ConfigField {
	const ignored = "Has no effect: one memory budget covers all partitions, and their order is always kept."
	return []*service.ConfigField{
		service.NewBoolField(fieldStartFromOldest).Default(true).Deprecated().Description("`false` means `start_offset: latest`."),
		service.NewBoolField("auto_replay_nacks").Default(true).Advanced().Description("Must be true: a rejected message is never dropped."),
		service.NewStringField("timely_nacks_maximum_wait").Optional().Advanced().Description("Refused, since it would reorder changes."),
		service.NewIntField("checkpoint_limit").Optional().Advanced().Description(ignored),
		service.NewStringField("partition_buffer_bytes").Optional().Advanced().Description(ignored),
		service.NewAnyField("unordered_processing").Optional().Advanced().Description(ignored),
	}
}

func init() {
	for _, name := range []string{"redpanda", "kafka_franz"} {
		spec := fields.LintWith(name+"_input", inputSpec(), parseInputSettings, inputLintRule, "refused")
		plan.Declare(plan.Input, name, spec, plan.Always(plan.GivesPositions|plan.Gated|plan.Replays|plan.RestoresMetadata))
		service.MustRegisterBatchInput(name, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			in, err := newInput(conf, res)
			if err != nil {
				return nil, err
			}
			return conf.WrapBatchInputExtractTracingSpanMapping(name, in)
		})
	}
}

type inputSettings struct {
	topics        topicSelection
	group         string
	start         string // one of the start constants, or empty for startTime
	startTime     time.Time
	stopAtEnd     bool
	readCommitted bool
	multiHeader   bool

	sessionTimeout, rebalanceTimeout, heartbeatInterval time.Duration
	commitPeriod, lagPeriod                             time.Duration

	fetchBytes, fetchPartitionBytes int
	batchBytes, batchCount          int // of the records themselves
	opts                            []kgo.Opt
}

func parseInputSettings(conf *service.ParsedConfig) (*inputSettings, error) {
	f := fields.NewReader(conf)
	capped := func(limits ...int) int {
		least := math.MaxInt32
		for _, limit := range limits {
			if limit > 0 {
				least = min(least, limit)
			}
		}
		return least
	}
	s := &inputSettings{
		topics:              parseTopics(f),
		group:               f.String(fieldConsumerGroup),
		stopAtEnd:           f.Bool(fieldStopAtEnd),
		readCommitted:       f.Choice(fieldIsolationLevel, "read_uncommitted", "read_committed") == "read_committed",
		multiHeader:         f.Bool(fieldMultiHeader),
		sessionTimeout:      f.Duration(fieldSessionTimeout),
		rebalanceTimeout:    f.Duration(fieldRebalanceTimeout),
		heartbeatInterval:   f.Duration(fieldHeartbeatInterval),
		commitPeriod:        max(f.Duration(fieldCommitPeriod), 10*time.Millisecond),
		lagPeriod:           max(f.Duration(fieldLagPeriod), 100*time.Millisecond),
		fetchBytes:          capped(f.Bytes(fieldFetchMaxBytes)),
		fetchPartitionBytes: capped(f.Bytes(fieldFetchMaxPartition)),
		batchBytes:          capped(f.Bytes(fieldMaxYieldBytes), f.Count(0, fieldInputBatching, "byte_size")),
		batchCount:          capped(f.Count(0, fieldInputBatching, "count")),
	}
	f.Check([]string{fieldStartOffset}, s.parseStart(f.String(fieldStartOffset), f.Bool(fieldStartFromOldest)))
	switch {
	case s.group != "" && len(s.topics.partitions) > 0:
		f.Failf([]string{fieldTopics}, "a consumer_group assigns the partitions itself, so name only topics")
	case s.heartbeatInterval <= 0 || s.heartbeatInterval*2 > min(s.sessionTimeout, s.rebalanceTimeout):
		f.Failf([]string{fieldHeartbeatInterval}, "must be above 0, and at most half of session_timeout and of rebalance_timeout")
	}
	s.opts = []kgo.Opt{
		kgo.Rack(f.String(fieldRackID)),
		kgo.FetchMinBytes(int32(capped(max(f.Bytes(fieldFetchMinBytes), 1)))),
		kgo.FetchMaxWait(max(f.Duration(fieldFetchMaxWait), 10*time.Millisecond)),
	}
	if id := f.String(fieldInstanceID); id != "" && s.group != "" {
		s.opts = append(s.opts, kgo.InstanceID(id))
	}
	if s.readCommitted {
		s.opts = append(s.opts, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	return s, f.Err()
}

func (s *inputSettings) parseStart(text string, fromOldest bool) (err error) {
	switch s.start = strings.ToLower(text); {
	case s.start == startEarliest && !fromOldest:
		s.start = startLatest
	case s.start == startCommitted && s.group == "":
		return errors.New("committed needs a consumer_group")
	case s.start != startEarliest && s.start != startLatest && s.start != startCommitted:
		if s.startTime, err = time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1)); err != nil {
			return fmt.Errorf("%q is not earliest, latest, committed, or a time with its zone such as 2026-01-02T03:04:05Z", text)
		}
		s.start = ""
	}
	return nil
}

func (s *inputSettings) startOffset() kgo.Offset {
	switch s.start {
	case startEarliest:
		return kgo.NewOffset().AtStart()
	case startLatest:
		return kgo.NewOffset().AtEnd()
	case startCommitted:
		return kgo.NewOffset().AtCommitted()
	default:
		return kgo.NewOffset().AfterMilli(s.startTime.UnixMilli())
	}
}
