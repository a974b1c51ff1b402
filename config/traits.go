package config

import (
	"slices"
	"strings"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/schema"
)

// CellsOf describes a component's columns for the plan. The component has the ConnectionFields.
func CellsOf(f *fields.Reader, tables []hbase.TableName, s *schema.Schema) *plan.Cells {
	cells := &plan.Cells{Cluster: map[string]string{}}
	for _, field := range []string{fieldZookeeperQuorum, fieldZnodeParent, fieldBootstrapServers, fieldHBaseSite} {
		addresses := splitList(strings.ReplaceAll(f.Text(field)+",", ":2181,", ","))
		slices.Sort(addresses)
		if len(addresses) > 0 {
			cells.Cluster[field] = strings.ToLower(strings.Join(addresses, ","))
		}
	}
	for _, table := range tables {
		cells.Tables = append(cells.Tables, string(table))
	}
	for i := range s.Columns {
		c := &s.Columns[i]
		cells.Columns = append(cells.Columns, plan.Column{
			Family:      c.Family,
			Qualifier:   c.Qualifier,
			WholeFamily: c.Dynamic,
			Counted:     c.Aggregate != schema.Plain,
		})
	}
	return cells
}

// Reading returns the traits of a component for the metadata that its sources name.
func Reading(sources []schema.Source) plan.Trait {
	var does plan.Trait
	for _, source := range sources {
		does |= plan.Reading(source.Metadata)
	}
	return does
}
