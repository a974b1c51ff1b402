package main

import (
	"encoding/json"
	"strings"
)

// logCounters are the settings that have a pipeline log its metrics when it ends.
var logCounters = []string{"metrics.logger.flush_metrics=false", "logger.format=json"}

// loggedCounters sums the counters in a pipeline's log, by name.
func loggedCounters(log string) map[string]int64 {
	counters := map[string]int64{}
	for line := range strings.Lines(log) {
		var entry struct {
			Msg, Name string
			Value     json.Number
		}
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Msg != "Counter metric" {
			continue
		}
		if value, err := entry.Value.Int64(); err == nil {
			counters[entry.Name] += value
		}
	}
	return counters
}
