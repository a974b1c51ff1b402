package hbaseoutput

import "github.com/connect/connect/config"

// ParseUse says what the output with this YAML would do with HBase.
func ParseUse(text string) (config.Use, error) {
	return config.ParseUse(text, spec(), parseSettings, func(s *settings) config.Use {
		readsClock := s.Stamp.IsZero() && !s.localClock
		return config.Use{
			Tables: s.Tables, Families: s.Families(), Schema: s.Schema,
			Reads: readsClock || s.Position != nil, Writes: true, Creates: s.createTable,
		}
	})
}
