// Package schema binds the codec to Benthos messages and HBase rows. A Reader takes values out of messages, and a
// Renderer turns a stored row into JSON.
package schema

import (
	"bytes"
	"slices"
	"sort"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/hbase"
)

// A Schema is the layout of a table's rows. It is not changed once built.
type Schema struct {
	Key        *codec.Key
	KeySources []Source // one for each part of Key
	Columns    []Column // in HBase's order
}

// An Aggregate is how a column folds messages into a total.
type Aggregate string

// The aggregates. A plain column has none.
const (
	Plain Aggregate = ""
	Count Aggregate = "count"
	Sum   Aggregate = "sum"
	Min   Aggregate = "min"
	Max   Aggregate = "max"
)

// A Column is one declared qualifier or, if Dynamic, all the qualifiers of its family that are not declared.
type Column struct {
	Family, Qualifier []byte
	Dynamic           bool
	Format            codec.Format
	Source            Source     // zero only for a Count of messages
	Target            codec.Path // where the value goes when the row is read
	Aggregate         Aggregate
}

func (c *Column) String() string { return string(c.Family) + ":" + string(c.Qualifier) }

// Compare orders a column against a cell's as HBase does.
func (c *Column) Compare(family, qualifier []byte) int {
	if order := bytes.Compare(c.Family, family); order != 0 {
		return order
	}
	return bytes.Compare(c.Qualifier, qualifier)
}

// FamilyNames lists each family once.
func (s *Schema) FamilyNames() []string {
	var names []string
	for i := range s.Columns {
		names = append(names, string(s.Columns[i].Family))
	}
	return slices.Compact(names)
}

// Projection is what to ask HBase for to get the columns, which are in HBase's order.
func Projection(columns []Column) []hbase.Family {
	var families []hbase.Family
	whole := false
	for i := range columns {
		c := &columns[i]
		if len(families) == 0 || !bytes.Equal(families[len(families)-1].Name, c.Family) {
			families, whole = append(families, hbase.Family{Name: c.Family}), false
		}
		last := &families[len(families)-1]
		last.Qualifiers = append(last.Qualifiers, c.Qualifier)
		if whole = whole || c.Dynamic; whole {
			last.Qualifiers = nil
		}
	}
	return families
}

// Find returns the index of a declared column, other than a dynamic one.
func (s *Schema) Find(family, qualifier []byte) (int, bool) {
	i, found := sort.Find(len(s.Columns), func(i int) int { return -s.Columns[i].Compare(family, qualifier) })
	return i, found && !s.Columns[i].Dynamic
}
