// Package change turns messages into changes of rows, and merges the changes of a row into one write.
package change

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

// The words that Rules.Nulls and Rules.Absent take.
const (
	PolicyWrite  = "write"
	PolicySkip   = "skip"
	PolicyDelete = "delete"
	PolicyAsNull = "as_null"
	PolicyError  = "error"
)

// Unlimited is the Rules.MaxAhead that allows any stamp.
const Unlimited time.Duration = -1

// Rules say what a message does to a table. They are not changed once built.
type Rules struct {
	Schema *schema.Schema
	Tables []hbase.TableName
	Table  *service.InterpolatedString // nil if there is one fixed table

	Operation     *service.InterpolatedString // nil for the default
	Nulls, Absent string
	DeleteRow     bool // a delete removes the whole row, and not only the declared columns

	Stamp       schema.Source // zero for the writer's own stamps
	StampFormat codec.Format
	MaxAhead    time.Duration // how far a message's stamp may be in the future
	TTL         time.Duration
	TTLSource   schema.Source

	Position *PositionRules // nil without aggregates
}

// PositionRules say how totals know which messages they hold.
type PositionRules struct {
	Column           schema.Column
	Source, Sequence schema.Source // zero for the input's own partitions and offsets
	Keyed, Adopt     bool
}

// Expires reports whether cells can have a time to live.
func (r *Rules) Expires() bool { return r.TTL > 0 || !r.TTLSource.IsZero() }

// Families lists every family that is written.
func (r *Rules) Families() []string {
	names := r.Schema.FamilyNames()
	if r.Position != nil && !slices.Contains(names, string(r.Position.Column.Family)) {
		names = append(names, string(r.Position.Column.Family))
	}
	return names
}

// An Operation is what a message does to its row.
type Operation int

const (
	opUpsert  Operation = iota
	opUpdate            // an upsert that replaces an earlier one
	opRetract           // the old image of an update
	opDelete
)

// ParseOperation takes a word in any letter case.
func ParseOperation(word string) (Operation, error) {
	switch word {
	case "upsert", "+I":
		return opUpsert, nil
	case "+U":
		return opUpdate, nil
	case "-U":
		return opRetract, nil
	case "delete", "-D":
		return opDelete, nil
	}
	for _, known := range []string{"upsert", "delete", "+I", "+U", "-U", "-D"} {
		if strings.EqualFold(strings.TrimSpace(word), known) {
			return ParseOperation(known)
		}
	}
	return 0, fmt.Errorf("the operation is %.20q; it must be upsert, delete, +I, +U, -U or -D", word)
}
