// Package config defines the YAML fields that the hbase_* components share, and parses them.
package config
