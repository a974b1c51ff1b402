//go:build integration

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const ungrouped = `topics: ["${TOPIC}"], stop_at_end: true`

func TestWhereReadingStarts(t *testing.T) {
	s := newScene(t)
	s.createTopic(1)
	hourAgo := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i, value := range []string{"a", "b", "c"} {
		s.produceRecords(&kgo.Record{Value: []byte(value), Timestamp: hourAgo.Add(time.Duration(i) * time.Minute)})
	}
	for start, want := range map[string][]string{
		`start_offset: earliest`:   {"a", "b", "c"},
		`start_offset: latest`:     {},
		`start_from_oldest: false`: {},
		`start_offset: "` + hourAgo.Add(time.Minute).In(time.FixedZone("", 7200)).Format(time.RFC3339) + `"`: {"b", "c"},
		`start_offset: "` + time.Now().Add(time.Hour).Format(time.RFC3339) + `"`:                             {},
	} {
		require.Equal(t, want, s.collect(fromKafka(ungrouped+", "+start)), start)
	}
}

func TestAGroupResumesFromItsCommits(t *testing.T) {
	s := newScene(t)
	s.createTopic(1)
	s.produce(0, "a", "b")
	refusing := s.start(pipeline(fromKafka(inGroup+`, start_offset: committed`), toFile))
	s.awaitLog(refusing, "commit")
	s.stop(refusing)
	require.Empty(t, s.take())

	require.Equal(t, []string{"a", "b"}, s.collect(fromKafka(wholeTopic)))
	s.produce(0, "c")
	require.Equal(t, []string{"c"}, s.collect(fromKafka(wholeTopic+`, start_offset: committed`)))
	require.Empty(t, s.collect(fromKafka(wholeTopic)))
	s.requireCommitted(offsets{0: 3})
}

func TestLatestSkipsOnlyWhatCameBeforeTheFirstRun(t *testing.T) {
	s := newScene(t)
	s.createTopic(1)
	s.produce(0, "before")
	input := fromKafka(wholeTopic + `, start_offset: latest`)
	require.Empty(t, s.collect(input))
	s.produce(0, "between")
	require.Equal(t, []string{"between"}, s.collect(input))
}

func TestChoosingTopicsAndPartitions(t *testing.T) {
	s := newScene(t)
	s.createTopic(3)
	for partition := range int32(3) {
		s.produce(partition, fmt.Sprint(partition, "a"), fmt.Sprint(partition, "b"))
	}
	for _, suffix := range []string{"-eu", "-test"} {
		s.must(kafka.CreateTopic(s.ctx, s.name+suffix, 1))
		s.produceRecords(&kgo.Record{Topic: s.name + suffix, Value: []byte(suffix)})
	}
	for topics, want := range map[string][]string{
		`topics: ["${TOPIC}:1-2"]`:               {"1a", "1b", "2a", "2b"},
		`topics: ["${TOPIC}:0:1", "${TOPIC}:2"]`: {"0b", "2a", "2b"},
		`topics: ["${TOPIC}-eu,${TOPIC}-test"]`:  {"-eu", "-test"},
		`regexp_topics_include: ["^${TOPIC}-"], regexp_topics_exclude: ["test$"], consumer_group: "${GROUP}"`: {"-eu"},
	} {
		require.ElementsMatch(t, want, s.collect(fromKafka(topics+`, stop_at_end: true`)), topics)
	}
	s.awaitLog(s.start(pipeline(fromKafka(`topics: ["${TOPIC}-typo"], stop_at_end: true`), toFile)), "does not exist; the topics are")
}

func TestAStaticMemberRestartsInItsPlace(t *testing.T) {
	s := newScene(t)
	s.createTopic(1)
	// Any other newcomer would wait for the first run's session to end.
	input := fromKafka(wholeTopic + `, instance_id: first, session_timeout: 10m, rebalance_timeout: 10m`)
	for _, value := range []string{"a", "b"} {
		s.produce(0, value)
		require.Equal(t, []string{value}, s.collect(input))
	}
	groups, err := kafka.Admin.DescribeGroups(s.ctx, s.name)
	s.must(err)
	require.Len(t, groups[s.name].Members, 1)
	require.Equal(t, new("first"), groups[s.name].Members[0].InstanceID)
}

func TestRecordsBringTheirMetadata(t *testing.T) {
	s := newScene(t)
	s.createTopic(2)
	at := time.Now().Truncate(time.Millisecond)
	headers := []kgo.RecordHeader{{Key: "h", Value: []byte("1")}, {Key: "h", Value: []byte("2")}, {Key: "kafka_offset", Value: []byte("99")}}
	s.produceRecords(&kgo.Record{Partition: 1, Key: []byte("k"), Value: []byte("v"), Timestamp: at, Headers: headers}, &kgo.Record{Partition: 1, Timestamp: at})
	common := fmt.Sprintf(`"kafka_topic":%q,"kafka_partition":1,"kafka_timestamp_ms":%d,"kafka_timestamp_unix":%d`, s.name, at.UnixMilli(), at.Unix())
	got := s.collect(fromKafka(ungrouped), `{mapping: 'root = @'}`)
	require.Len(t, got, 2)
	require.JSONEq(t, `{"h":"2","kafka_key":"k","kafka_offset":0,"kafka_lag":1,"kafka_tombstone_message":false,`+common+`}`, got[0])
	require.JSONEq(t, `{"kafka_key":"","kafka_offset":1,"kafka_lag":0,"kafka_tombstone_message":true,`+common+`}`, got[1])
	require.Equal(t, []string{`["1","2"]`, "null"}, s.collect(fromKafka(ungrouped+`, multi_header: true`), `{mapping: 'root = @h'}`))
}

// Markers and aborted records take offsets but are never delivered, so the end is not the offset after a message.
func TestStopAtEndPassesTransactionMarkers(t *testing.T) {
	s := newScene(t)
	s.createTopic(1)
	producer := s.producer(kgo.TransactionalID(s.name), kgo.TransactionTimeout(patience))
	begin := func(value string) {
		s.must(producer.BeginTransaction())
		s.must(producer.ProduceSync(s.ctx, &kgo.Record{Value: []byte(value)}).FirstErr())
	}
	begin("committed")
	s.must(producer.EndTransaction(s.ctx, kgo.TryCommit))
	begin("aborted")
	s.must(producer.EndTransaction(s.ctx, kgo.TryAbort))
	s.await("the markers", func() bool {
		ends, err := kafka.EndOffsets(s.ctx, s.name)
		return err == nil && ends[0] == 4
	})
	require.Equal(t, []string{"committed", "aborted"}, s.collect(fromKafka(ungrouped)))
	begin("open")
	require.Equal(t, []string{"committed"}, s.collect(fromKafka(wholeTopic+`, transaction_isolation_level: read_committed`)))
	s.requireCommitted(offsets{0: 4})
}
