package hbaseoutput

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

// The words that nulls and absent take.
const (
	policyWrite  = "write"
	policySkip   = "skip"
	policyDelete = "delete"
	policyAsNull = "as_null"
	policyError  = "error"
)

// settings is the output's parsed configuration, apart from the connection and the dead letter output.
type settings struct {
	schema *schema.Schema
	tables []hbase.TableName
	table  *service.InterpolatedString // nil if there is one fixed table

	operation     *service.InterpolatedString // nil for the default
	nulls, absent string
	deleteRow     bool
	stamp         schema.Source // zero for the writer's own stamps
	stampFormat   codec.Format
	localClock    bool
	ttl           time.Duration
	ttlSource     schema.Source
	createTable   bool

	thresholds  thresholds
	maxInFlight int
	giveUpAfter time.Duration

	position *positionSettings // nil without aggregates
}

type positionSettings struct {
	column           schema.Column
	source, sequence schema.Source
	keyed, adopt     bool
}

func parseSettings(conf *service.ParsedConfig) (*settings, error) {
	f := fields.NewReader(conf)
	s := &settings{
		schema:      config.ReadSchema(f),
		operation:   f.Interpolated(fieldOperation),
		nulls:       f.Choice(fieldNulls, policyWrite, policySkip, policyDelete),
		absent:      f.Choice(fieldAbsent, policySkip, policyAsNull, policyError),
		deleteRow:   f.Choice(fieldDeleteScope, "columns", "row") == "row",
		stamp:       config.ReadSource(f, fieldTimestamp),
		stampFormat: config.ReadTimeFormat(f, fieldTimestamp),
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
	if s.ttl, s.ttlSource = config.ReadDurationOrSource(f, fieldTTL); 0 < s.ttl && s.ttl < time.Millisecond {
		f.Failf([]string{fieldTTL}, "must be at least 1ms")
	}
	if s.operation != nil {
		if word, static := s.operation.Static(); static {
			_, err := parseOperation(word)
			f.Check([]string{fieldOperation}, err)
		}
	}
	if len(s.schema.Columns) > math.MaxUint16 {
		f.Failf([]string{config.FieldFamilies}, "at most %d columns can be declared; the qualifier \"*\" takes any number", math.MaxUint16)
	}
	s.parseTables(f)
	s.parsePosition(f)
	return s, f.Err()
}

func (s *settings) parseTables(f *fields.Reader) {
	for _, text := range f.Strings(fieldTables) {
		table, err := hbase.ParseTableName(text)
		if f.Check([]string{fieldTables}, err); !slices.Contains(s.tables, table) {
			s.tables = append(s.tables, table)
		}
	}
	if s.table = f.Interpolated(config.FieldTable); s.table == nil {
		return
	}
	if _, static := s.table.Static(); static {
		table := config.ReadTable(f)
		if len(s.tables) > 0 && !slices.Contains(s.tables, table) {
			f.Failf([]string{fieldTables}, "does not list table %s", table)
		}
		s.table, s.tables = nil, []hbase.TableName{table}
	} else if len(s.tables) == 0 {
		f.Failf([]string{config.FieldTable}, "is interpolated, so list the names allowed in `tables`")
	}
}

func (s *settings) parsePosition(f *fields.Reader) {
	path := []string{fieldPosition}
	aggregates := slices.ContainsFunc(s.schema.Columns, func(c schema.Column) bool { return c.Aggregate != schema.Plain })
	switch given := f.Has(fieldPosition); {
	case aggregates && !given:
		f.Failf(path, "aggregates need it, as in `position: { column: \"s:position\" }`")
		return
	case given && !aggregates:
		f.Failf(path, "is only for columns with `aggregate`")
	case !given:
		return
	}
	family, qualifier, separated := strings.Cut(f.String(fieldPosition, fieldColumn), ":")
	s.position = &positionSettings{
		column:   schema.Column{Family: []byte(family), Qualifier: []byte(qualifier)},
		source:   config.ReadSource(f, fieldPosition, fieldSource),
		sequence: config.ReadSource(f, fieldPosition, fieldSequence),
		keyed:    f.Bool(fieldPosition, fieldKeyed),
		adopt:    f.Bool(fieldPosition, fieldAdopt),
	}
	_, declared := s.schema.Find([]byte(family), []byte(qualifier))
	switch {
	case !separated || declared || config.CheckFamily(family) != nil:
		f.Failf([]string{fieldPosition, fieldColumn}, "must be a family:qualifier that is not among the declared columns")
	case !s.position.source.IsZero() && s.position.sequence.IsZero():
		f.Failf(path, "a source of your own needs a sequence too")
	case s.ttl != 0 || !s.ttlSource.IsZero() || s.nulls == policyDelete:
		f.Failf(path, "totals cannot be exact beside `ttl` or `nulls: delete`, which would remove what they count on")
	case !s.stamp.IsZero():
		f.Failf(path, "totals cannot be exact beside `timestamp`, since each write must pass the last one's stamp")
	}
}

// families lists every family that is written.
func (s *settings) families() []string {
	names := s.schema.FamilyNames()
	if s.position != nil && !slices.Contains(names, string(s.position.column.Family)) {
		names = append(names, string(s.position.column.Family))
	}
	return names
}
