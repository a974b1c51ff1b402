package hbaseoutput

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

// settings is the output's parsed configuration, apart from the connection and the dead letter output.
type settings struct {
	change.Rules
	localClock  bool
	createTable bool
	thresholds  thresholds
	maxInFlight int
	giveUpAfter time.Duration
}

func parseSettings(conf *service.ParsedConfig) (*settings, error) {
	f := fields.NewReader(conf)
	s := &settings{
		Rules: change.Rules{
			Schema:      config.ReadSchema(f),
			Operation:   f.Interpolated(fieldOperation),
			Nulls:       f.Choice(fieldNulls, change.PolicyWrite, change.PolicySkip, change.PolicyDelete),
			Absent:      f.Choice(fieldAbsent, change.PolicySkip, change.PolicyAsNull, change.PolicyError),
			DeleteRow:   f.Choice(fieldDeleteScope, "columns", "row") == "row",
			Stamp:       config.ReadSource(f, fieldTimestamp),
			MaxAhead:    readMaxAhead(f),
			StampFormat: config.ReadTimeFormat(f, fieldTimestamp),
		},
		localClock:  f.Choice(fieldClock, "hbase", "local") == "local",
		createTable: f.Bool(fieldCreateTable),
		thresholds: thresholds{
			count:  f.Count(0, fieldBatching, fieldCount),
			bytes:  f.Bytes(fieldBatching, fieldByteSize),
			period: f.Duration(fieldBatching, fieldPeriod),
		},
		maxInFlight: f.Count(1, fieldMaxInFlight),
		giveUpAfter: f.Duration(fieldGiveUpAfter),
	}
	if f.String(fieldBatching, fieldPeriod) == "" { // as Benthos's other outputs spell "not set"
		s.thresholds.period = gatherPeriod
	}
	s.TTL, s.TTLSource = config.ReadDurationOrSource(f, fieldTTL)
	if 0 < s.TTL && s.TTL < time.Millisecond {
		f.Failf([]string{fieldTTL}, "must be at least 1ms")
	}
	if s.Operation != nil {
		if word, static := s.Operation.Static(); static {
			_, err := change.ParseOperation(word)
			f.Check([]string{fieldOperation}, err)
		}
	}
	if len(s.Schema.Columns) > math.MaxUint16 {
		f.Failf([]string{config.FieldFamilies}, "at most %d columns can be declared; the qualifier \"*\" takes any number", math.MaxUint16)
	}
	s.parseTables(f)
	s.parsePosition(f)
	return s, f.Err()
}

func readMaxAhead(f *fields.Reader) time.Duration {
	switch text := strings.TrimSpace(f.String(fieldTimestamp, fieldMaxAhead)); {
	case text == "":
		return defaultMaxAhead
	case strings.EqualFold(text, wordUnlimited):
		return change.Unlimited
	}
	return f.Duration(fieldTimestamp, fieldMaxAhead)
}

func (s *settings) parseTables(f *fields.Reader) {
	for _, text := range f.Strings(fieldTables) {
		table, err := hbase.ParseTableName(text)
		if f.Check([]string{fieldTables}, err); !slices.Contains(s.Tables, table) {
			s.Tables = append(s.Tables, table)
		}
	}
	if s.Table = f.Interpolated(config.FieldTable); s.Table == nil {
		return
	}
	if _, static := s.Table.Static(); static {
		table := config.ReadTable(f)
		if len(s.Tables) > 0 && !slices.Contains(s.Tables, table) {
			f.Failf([]string{fieldTables}, "does not list table %s", table)
		}
		s.Table, s.Tables = nil, []hbase.TableName{table}
	} else if len(s.Tables) == 0 {
		f.Failf([]string{config.FieldTable}, "is interpolated, so list the names allowed in `tables`")
	}
}

func (s *settings) parsePosition(f *fields.Reader) {
	path := []string{fieldPosition}
	aggregates := slices.ContainsFunc(s.Schema.Columns, func(c schema.Column) bool { return c.Aggregate != schema.Plain })
	switch given := f.Has(fieldPosition); {
	case aggregates && !given:
		f.Failf(path, "aggregates need it, as in `position: { column: \"s:position\" }`")
		return
	case given && !aggregates:
		f.Failf(path, "is only for columns with `aggregate`")
	case !given:
		return
	}
	family, qualifier, separated := strings.Cut(f.Literal(fieldPosition, fieldColumn), ":")
	s.Position = &change.PositionRules{
		Column:   schema.Column{Family: []byte(family), Qualifier: []byte(qualifier)},
		Source:   config.ReadSource(f, fieldPosition, fieldSource),
		Sequence: config.ReadSource(f, fieldPosition, fieldSequence),
		Keyed:    f.Bool(fieldPosition, fieldKeyed),
		Adopt:    f.Bool(fieldPosition, fieldAdopt),
	}
	_, declared := s.Schema.Find([]byte(family), []byte(qualifier))
	switch {
	case !separated || declared || config.CheckFamily(family) != nil:
		f.Failf([]string{fieldPosition, fieldColumn}, "must be a family:qualifier that is not among the declared columns")
	case !s.Position.Source.IsZero() && s.Position.Sequence.IsZero():
		f.Failf(path, "a source of your own needs a sequence too")
	case s.Expires() || s.Nulls == change.PolicyDelete:
		f.Failf(path, "totals cannot be exact beside `ttl` or `nulls: delete`, which would remove what they count on")
	case !s.Stamp.IsZero():
		f.Failf(path, "totals cannot be exact beside `timestamp`, since each write must pass the last one's stamp")
	}
}
