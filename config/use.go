package config

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

// A Use is what a component would do with HBase, for tools that do not run it.
type Use struct {
	Conf     *service.ParsedConfig // has the ConnectionFields
	Tables   []hbase.TableName
	Families []string
	Schema   *schema.Schema
	Rows     hbase.Scan // the range that it is confined to, if any

	Reads, Writes, Creates bool
}

// ParseUse reads a component's YAML with the component's own spec and parser.
func ParseUse[T any](text string, spec *service.ConfigSpec, parse func(*service.ParsedConfig) (T, error), describe func(T) Use) (Use, error) {
	conf, err := spec.ParseYAML(text, nil)
	if err != nil {
		return Use{}, err
	}
	settings, err := parse(conf)
	if err != nil {
		return Use{}, err
	}
	use := describe(settings)
	use.Conf = conf
	return use, nil
}
