package changelog

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
)

const (
	fieldFormat           = "format"
	fieldKey              = "key"
	fieldEncodings        = "encodings"
	fieldDatabaseInclude  = "database_include"
	fieldTableInclude     = "table_include"
	fieldTombstones       = "tombstones"
	fieldOnTruncate       = "on_truncate"
	fieldUnavailableValue = "unavailable_value"
)

func spec() *service.ConfigSpec {
	const patternRule = `root = if "".re_match(this).catch("bad") == "bad" { "this is not a regular expression" }`
	return service.NewConfigSpec().Stable().Categories("Parsing").
		Summary("Turns change-data messages into plain rows, each with its operation.").
		Description("Each row has the metadata `changelog_op` (`+I`, `+U` or `-D`), which `hbase_upsert` obeys. Where "+
			"the message has them, it also gets `changelog_ts` (epoch milliseconds), `changelog_database` and "+
			"`changelog_table`. An update that changes the key becomes a delete and an insert. Heartbeats and DDL are "+
			"skipped. A message that cannot be read is a bad message: see `on_error`.").
		Fields(
			service.NewStringEnumField(fieldFormat, "debezium", "canal", "maxwell", "ogg", "upsert_kafka").
				Description("The JSON format of the messages."),
			service.NewStringListField(fieldKey).
				Description("The fields that the row key is made of. The default is the source's primary key, from "+
					"the message or its Kafka key. An update whose key cannot be found is an error.").
				Example([]string{"id"}).Default([]string{}),
			service.NewStringMapField(fieldEncodings).
				Description("How fields are encoded, where no schema says so or to overrule it: "+encodingNames+".").
				Example(map[string]any{"price": "base64_decimal(2)", "created": "epoch_us"}).
				LintRule(fmt.Sprintf(`root = if this.type() == "string" && !this.re_match(%q) {
					this + " is not an encoding: use " + %q
				}`, encodingPattern(), strings.ReplaceAll(encodingNames, "`", ""))).
				Default(map[string]any{}),
			service.NewStringField(fieldDatabaseInclude).
				Description("A regular expression. Changes are skipped unless it matches their database's whole name.").
				LintRule(patternRule).Optional(),
			service.NewStringField(fieldTableInclude).
				Description("A regular expression. Changes are skipped unless it matches their table's whole name.").
				LintRule(patternRule).Optional(),
			service.NewStringEnumField(fieldTombstones, "delete", "skip").
				Description("Whether a Kafka record with a null value deletes the row that its key names. The default "+
					"is `delete` for `upsert_kafka`, and `skip` for the formats that send their own deletes.").
				Optional().Advanced(),
			service.NewStringEnumField(fieldOnTruncate, "error", "skip").
				Description("What a truncate does. Skipping it leaves rows that the source no longer has.").
				Default("error").Advanced(),
			service.NewStringField(fieldUnavailableValue).
				Description("Debezium's placeholder for a large value that did not change. Such a field is left out.").
				Default("__debezium_unavailable_value").Advanced(),
			delivery.OnErrorField(),
		)
}

// settings are fixed at construction.
type settings struct {
	read         func(w *worker, root value, e *event) error
	key          [][]byte
	encodings    encodings
	databases    *regexp.Regexp // nil admits all
	tables       *regexp.Regexp
	tombstones   tombstonePolicy
	skipTruncate bool
	placeholder  placeholder
}

type tombstonePolicy string

const (
	tombstonesUnset  tombstonePolicy = ""
	tombstonesDelete tombstonePolicy = "delete"
)

func parseSettings(conf *service.ParsedConfig) (*settings, error) {
	f := fields.NewReader(conf)
	format := f.String(fieldFormat)
	s := &settings{
		encodings:    readEncodings(f),
		databases:    parsePattern(f, fieldDatabaseInclude),
		tables:       parsePattern(f, fieldTableInclude),
		tombstones:   tombstonePolicy(strings.ToLower(f.String(fieldTombstones))),
		skipTruncate: strings.EqualFold(f.String(fieldOnTruncate), "skip"),
		placeholder:  newPlaceholder(f.String(fieldUnavailableValue)),
	}
	for _, name := range f.Strings(fieldKey) {
		s.key = append(s.key, []byte(name))
	}
	switch strings.ToLower(format) {
	case "debezium":
		s.read = (*worker).readDebezium
	case "canal":
		s.read = (*worker).readCanal
	case "maxwell":
		s.read = (*worker).readMaxwell
	case "ogg":
		s.read = (*worker).readOGG
	case "upsert_kafka":
		s.read, s.tombstones = (*worker).readUpsert, cmp.Or(s.tombstones, tombstonesDelete)
	default:
		return nil, fmt.Errorf("format is %q: use debezium, canal, maxwell, ogg or upsert_kafka", format)
	}
	return s, f.Err()
}

func readEncodings(f *fields.Reader) encodings {
	declared := encodings{}
	for field, name := range f.StringMap(fieldEncodings) {
		decode, err := parseEncoding(name)
		f.Check([]string{fieldEncodings, field}, err)
		declared[field] = decode
	}
	return declared
}

func parsePattern(f *fields.Reader, field string) *regexp.Regexp {
	text := f.String(field)
	if text == "" {
		return nil
	}
	pattern, err := regexp.Compile("^(?:" + text + ")$")
	f.Check([]string{field}, err)
	return pattern
}
