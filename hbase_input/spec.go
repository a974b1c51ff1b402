// Package hbaseinput is the hbase_scan input.
package hbaseinput

import (
	"bytes"
	"math"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/schema"
)

const (
	name = "hbase_scan"

	fieldStartRow    = "start_row"
	fieldStopRow     = "stop_row"
	fieldPrefix      = "prefix"
	fieldTimeRange   = "time_range"
	fieldStart       = "start"
	fieldEnd         = "end"
	fieldLimit       = "limit"
	fieldParallelism = "parallelism"

	metadataTimestamp = "hbase_timestamp"
)

func spec() *service.ConfigSpec {
	const stored = " It is the stored bytes, salt included, with `\\xNN` for any byte as in the HBase shell."
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Reads an HBase table once, a JSON message for each row, and then ends.").
		Description("Each row comes once, through moves, splits and failed servers. A message has the key's parts and the declared "+
			"cells that exist, so writing it back adds none; a row with none of them is left out. The metadata `"+metadataTimestamp+
			"` is the latest stamp among its cells, in milliseconds. A row that does not fit the schema is a bad message, which "+
			"holds its `row_key` alone: see `on_error`.").
		Fields(config.ConnectionFields()...).
		Field(config.TableField()).
		Fields(config.SchemaFields()...).
		Fields(
			service.NewStringField(fieldStartRow).Optional().Description("The first key."+stored),
			service.NewStringField(fieldStopRow).Optional().Description("The key to stop before, written as `start_row` is."),
			service.NewStringField(fieldPrefix).Optional().Description("Only keys that start with this, written as `start_row` is."),
			service.NewObjectField(fieldTimeRange,
				service.NewStringField(fieldStart).Optional().Example("2026-01-01T00:00:00Z").Description("The first stamp, as a time or epoch milliseconds."),
				service.NewStringField(fieldEnd).Optional().Description("The stamp to stop before."),
			).Optional().Advanced().Description("Only cells stamped in this range."),
			service.NewIntField(fieldLimit).Optional().Description("Only the first rows, this many. They are read in order."),
			service.NewIntField(fieldParallelism).Default(4).Advanced().
				Description("How many regions are read at once. With 1, rows come in key order."),
			delivery.OnErrorField(),
			delivery.ReplayField(),
		)
}

func init() {
	plan.Declare(plan.Input, name, spec(), plan.Always(plan.GivesPositions|plan.Unordered|plan.Replays))
	service.MustRegisterBatchInput(name, config.LintWith(name, spec(), parseSettings), newInput)
}

type settings struct {
	table       hbase.TableName
	families    []string
	schema      *schema.Schema
	renderer    *schema.Renderer
	scan        hbase.Scan
	parallelism int
}

func parseSettings(conf *service.ParsedConfig) (*settings, error) {
	f := fields.NewReader(conf)
	s := &settings{table: config.ReadTable(f), parallelism: f.Count(1, fieldParallelism)}
	s.scan = hbase.Scan{
		Start: hbase.ParseKey(f.String(fieldStartRow)), Stop: hbase.ParseKey(f.String(fieldStopRow)),
		Limit: f.Count(1, fieldLimit), Stamps: parseTimeRange(f),
	}
	if len(s.scan.Stop) > 0 && bytes.Compare(s.scan.Start, s.scan.Stop) >= 0 {
		f.Failf([]string{fieldStopRow}, "must come after start_row, since it is the first key not read")
	}
	s.scan = s.scan.WithPrefix(hbase.ParseKey(f.String(fieldPrefix)))
	rows, renderer := config.ReadRenderedSchema(f, schema.Stored)
	if f.Err() != nil {
		return nil, f.Err()
	}
	s.schema, s.families, s.renderer, s.scan.Families = rows, rows.FamilyNames(), renderer, schema.Projection(rows.Columns)
	return s, nil
}

func parseTimeRange(f *fields.Reader) *hbase.StampRange {
	format := codec.Format{Type: codec.Type{Kind: codec.TimestampLTZ, Precision: 3}}
	bound := func(field string, unset int64) int64 {
		text := f.String(fieldTimeRange, field)
		if text == "" {
			return unset
		}
		stamp, err := format.Int64(codec.Value{Form: codec.Text, Data: []byte(text)})
		f.Check([]string{fieldTimeRange, field}, err)
		return max(stamp, 0)
	}
	stamps := hbase.StampRange{From: bound(fieldStart, 0), To: bound(fieldEnd, math.MaxInt64)}
	if stamps.From >= stamps.To {
		f.Failf([]string{fieldTimeRange}, "end must come after start")
	}
	return &stamps
}
