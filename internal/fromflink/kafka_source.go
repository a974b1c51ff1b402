package fromflink

import (
	"regexp"
	"strings"
	"time"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

func (t *translator) readKafka(tb *table) (*flow, error) {
	formats := []string{"json", "debezium-json", "canal-json", "maxwell-json", "ogg-json"}
	if tb.connector == upsertKafkaConnector {
		formats = formats[:1]
	}
	k := readKafkaTable(tb, formats...)
	s := &source{reader: &reader{tb, set[use]{}}}
	columns := t.columns(tb, func(column flinksql.Column) value {
		u := use{s.reader, column.Name, ""}
		var v value
		switch {
		case column.Metadata != "":
			v = t.readMetadata(k, column)
		case k.onlyInKey(column.Name) && (tb.connector == kafkaConnector || k.keyFormat == "raw"):
			v = k.readKey(column)
		default: // the changelog processor adds the fields of an upsert-kafka key to the row
			return storedAt(column, codec.Path{column.Name}, u)
		}
		v.uses = set[use]{u: true}
		return v
	})
	s.changes = readChanges(tb, k, columns)

	b := t.kafkaConnection(tb)
	s.subscribe(b)
	t.startPosition(s, b)
	notes := formatNotes(tb, k)
	tb.takeAll("sink.")
	input := newBlock().set("redpanda", b).note(append(notes, tb.rest()...)...)
	s.input = func() (*block, error) { return input, nil }
	return &flow{source: s, columns: columns}, tb.err
}

func (k *kafkaTable) readKey(column flinksql.Column) value {
	typ, err := scalarType(column.Type)
	switch {
	case err != nil:
		return failed(column.Line, "column %q: %v", column.Name, err)
	case k.keyFormat == "raw":
		return constant(typ, `(if @kafka_key == null || @kafka_key.string() == "" { null } else { @kafka_key.string() })`)
	}
	field := steps(codec.Path{strings.TrimPrefix(column.Name, k.keyPrefix)})
	return constant(typ, `sql_read(if @kafka_key == null || @kafka_key.string() == "" { null } else { @kafka_key.string().parse_json(use_number: true)`+field+" }, "+typ.quoted()+")")
}

type metadataKey struct {
	name string
	typ  dataType
}

// metadataKeys maps Flink's keys to the message's. Those of a change format start with its name.
var metadataKeys = map[string]metadataKey{
	"topic": {"kafka_topic", stringType}, "partition": {"kafka_partition", intType},
	"offset": {"kafka_offset", bigIntType}, "timestamp": {"kafka_timestamp_ms", instantType},

	"debezium-json value.source.timestamp":   {"changelog_ts", instantType},
	"debezium-json value.source.database":    {"changelog_database", stringType},
	"debezium-json value.source.table":       {"changelog_table", stringType},
	"canal-json value.event-timestamp":       {"changelog_ts", instantType},
	"canal-json value.database":              {"changelog_database", stringType},
	"canal-json value.table":                 {"changelog_table", stringType},
	"maxwell-json value.ingestion-timestamp": {"changelog_ts", instantType},
	"maxwell-json value.database":            {"changelog_database", stringType},
	"maxwell-json value.table":               {"changelog_table", stringType},
}

func (t *translator) readMetadata(k *kafkaTable, column flinksql.Column) value {
	name := column.Metadata
	if strings.HasPrefix(name, "value.") {
		name = k.format + " " + name
	}
	key, known := metadataKeys[name]
	if !known {
		return failed(column.Line, "column %q: the metadata %.40q is not supported", column.Name, column.Metadata)
	}
	v := value{typ: key.typ, metadata: key.name, code: "sql_read(@" + key.name + ", " + key.typ.quoted() + ")"}
	return t.explicitCast(&flinksql.Cast{Line: column.Line, Type: column.Type}, v)
}

func (s *source) subscribe(b *block) {
	if pattern, found := s.take("topic-pattern"); found {
		b.set("regexp_topics_include", []string{s.wholeMatch(pattern, "^(?:"+pattern.Value+")$")})
		return
	}
	s.topics = splitList(s.topic(topicList, "must be topic names, with ; between them"), ";")
	b.set("topics", s.topics)
}

// wholeMatch returns a pattern from an option, if Go reads it.
func (tb *table) wholeMatch(option flinksql.Option, pattern string) string {
	if _, err := regexp.Compile(pattern); err != nil {
		tb.reject(option, "is not a regular expression that Go reads: it has no lookaround or backreferences")
	}
	return pattern
}

func (t *translator) startPosition(s *source, b *block) {
	bounded := s.choice("scan.bounded.mode", "unbounded", "latest-offset") == "latest-offset"
	group, _ := s.take("properties.group.id")
	hasGroup := strings.TrimSpace(group.Value) != ""
	switch s.group = group.Value; {
	case hasGroup:
		b.set("consumer_group", s.group).note("Kafka divides partitions within a group, as Flink does not: no other job may use this one.")
	case !bounded:
		s.group = "connect-" + strings.ToLower(notInVariable.ReplaceAllString(strings.ToUpper(s.name()), "_")) + "-" + t.scriptID
		b.set("consumer_group", s.group).note("The table has no group. This one keeps the offsets that Flink keeps in checkpoints.")
	}

	modes := []string{"group-offsets", "earliest-offset", "latest-offset", "timestamp"}
	if s.connector == upsertKafkaConnector {
		modes = modes[1:2]
	}
	if mode := s.unread["scan.startup.mode"]; strings.EqualFold(mode.Value, "specific-offsets") {
		s.reject(mode, "= specific-offsets is not supported: give a group those offsets with kafka-consumer-groups --reset-offsets --from-file, and use group-offsets")
	}
	mode := s.choice("scan.startup.mode", modes...)
	reset := s.choice("properties.auto.offset.reset", "none", "earliest", "latest")
	start := strings.TrimSuffix(mode, "-offset")
	switch mode {
	case "group-offsets":
		if start = strings.Replace(reset, "none", "committed", 1); !hasGroup {
			s.reject(group, "is missing, and the start is at the group's offsets: set it or scan.startup.mode")
		}
	case "timestamp":
		if _, isSet := s.unread["scan.startup.timestamp-millis"]; !isSet {
			s.required("scan.startup.timestamp-millis")
		}
		start = time.UnixMilli(s.number("scan.startup.timestamp-millis")).UTC().Format(time.RFC3339Nano)
	}
	if b.set("start_offset", start); hasGroup && mode != "group-offsets" {
		b.note("Offsets that the group has committed come first, as a checkpoint does in Flink. To start over, use a new group.")
	}
	if bounded {
		b.set("stop_at_end", true)
	}
	if s.choice("properties.isolation.level", "read_uncommitted", "read_committed") == "read_committed" {
		b.set("transaction_isolation_level", "read_committed")
	}
}

// formatNotes takes the options of reading JSON, which has no settings here.
func formatNotes(tb *table, k *kafkaTable) (notes []string) {
	for _, prefix := range []string{k.formatPrefix, "key.json."} {
		tb.take(prefix + "timestamp-format.standard") // every spelling is read
		if tb.flag(prefix + "ignore-parse-errors") {
			notes = append(notes, prefix+"ignore-parse-errors is not carried over, since it turns bad fields into nulls that overwrite good cells.",
				"A bad message halts its partition instead. To set such messages aside, give hbase_upsert a dead_letter.")
		}
		if tb.flag(prefix + "fail-on-missing-field") {
			notes = append(notes, prefix+"fail-on-missing-field is not carried over. To refuse missing fields, set absent: error on hbase_upsert.")
		}
	}
	return notes
}
