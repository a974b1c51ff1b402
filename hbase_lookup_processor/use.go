package hbaselookup

import (
	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/hbase"
)

// ParseUse says what the processor with this YAML would do with HBase.
func ParseUse(text string) (config.Use, error) {
	return config.ParseUse(text, spec(), parseSettings, func(s *settings) config.Use {
		return config.Use{Tables: []hbase.TableName{s.table}, Families: s.schema.FamilyNames(), Schema: s.schema, Reads: true}
	})
}
