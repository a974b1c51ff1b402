package hbaseoutput

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/schema"
)

// traits tells the plan what the output does.
func traits(conf *service.ParsedConfig) (plan.Traits, error) {
	s, err := parseSettings(conf)
	if err != nil {
		return plan.Traits{}, err
	}
	f := fields.NewReader(conf)
	sources := slices.Concat(s.Schema.KeySources, []schema.Source{s.Stamp, s.TTLSource})
	for i := range s.Schema.Columns {
		sources = append(sources, s.Schema.Columns[i].Source)
	}
	t := plan.Traits{Writes: config.CellsOf(f, s.Tables, s.Schema), TrustOrder: f.Bool(fieldTrustOrder)}
	t.Writes.WholeRow = s.DeleteRow
	if p := s.Position; p != nil {
		sources = append(sources, p.Source, p.Sequence)
		t.Totals = &plan.Totals{Keyed: p.Keyed, OwnSequence: !p.Sequence.IsZero(), TrustSteps: f.Bool(fieldPosition, fieldTrustSteps)}
		t.Totals.RowFrom = rowFields(s)
		t.Writes.Columns = append(t.Writes.Columns, plan.Column{Family: p.Column.Family, Qualifier: p.Column.Qualifier, Counted: true})
	}
	t.Does = plan.Halts | plan.Idempotent | config.Reading(sources)
	return t, f.Err()
}

// rowFields lists the fields that choose a message's table and row. Bloblang may read any.
func rowFields(s *settings) []plan.Field {
	var read []plan.Field
	for _, source := range s.Schema.KeySources {
		if source.Metadata == "" {
			read = append(read, plan.Field(source.Field))
		}
	}
	if len(s.Tables) > 1 {
		read = append(read, plan.Field{})
	}
	return read
}
