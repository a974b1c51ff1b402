package hbaseinput

import (
	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/hbase"
)

// ParseUse says what the input with this YAML would do with HBase.
func ParseUse(text string) (config.Use, error) {
	return config.ParseUse(text, spec(), parseSettings, func(s *settings) config.Use {
		return config.Use{Tables: []hbase.TableName{s.table}, Families: s.families, Schema: s.schema, Rows: s.scan, Reads: true}
	})
}
