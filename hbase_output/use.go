package hbaseoutput

import "github.com/connect/connect/config"

// ParseUse says what the output with this YAML would do with HBase.
func ParseUse(text string) (config.Use, error) {
	return config.ParseUse(text, spec(), parseSettings, func(s *settings) config.Use {
		readsClock := s.stamp.IsZero() && !s.localClock
		return config.Use{
			Tables: s.tables, Families: s.families(), Schema: s.schema,
			Reads: readsClock || s.position != nil, Writes: true, Creates: s.createTable,
		}
	})
}
