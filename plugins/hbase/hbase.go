// Package hbase registers hbase_upsert, hbase_lookup, hbase_scan, changelog and the sql_* Bloblang functions with
// Benthos. It links no Kafka or NATS code.
package hbase

import (
	// Each registers its component.
	_ "github.com/connect/connect/changelog"
	_ "github.com/connect/connect/hbase_input"
	_ "github.com/connect/connect/hbase_lookup_processor"
	_ "github.com/connect/connect/hbase_output"
	_ "github.com/connect/connect/sqlfunc"
)
