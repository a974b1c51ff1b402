package config

import (
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/schema"
)

const (
	fieldField    = "field"
	fieldMetadata = "metadata"
	fieldMapping  = "mapping"
	fieldType     = "type"
	fieldEncoding = "encoding"
	fieldUnit     = "unit"
)

var errNoSource = errors.New("set one of field, metadata and mapping")

// SourceFields are the three ways to name a value, of which one is set.
func SourceFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldField).Optional().
			Description("A dot path in the message. `~1` stands for a dot in a name, and `~0` for a tilde."),
		service.NewStringField(fieldMetadata).Optional().Description("A metadata key."),
		service.NewBloblangField(fieldMapping).Optional().
			Description("A Bloblang mapping whose root is the value. It parses the whole message, so it is the slow way."),
	}
}

// UnitField is the unit of a time that arrives as a number.
func UnitField() *service.ConfigField {
	return service.NewStringField(fieldUnit).Optional().Advanced().
		Description("For a time that arrives as a number: `s`, `ms`, `us` or `ns`. Unset, a `DATE` counts days and the others milliseconds.")
}

// ReadSource reads SourceFields. It is zero if the block is not there.
func ReadSource(f *fields.Reader, path ...string) schema.Source {
	if !f.Has(path...) {
		return schema.Source{}
	}
	block, err := asObject(f.Tree(path...), "a value source, such as { field: name }")
	f.Check(path, err)
	source, err := block.source()
	if err == nil && source.IsZero() {
		err = errNoSource
	}
	f.Check(path, err)
	return source
}

// ReadTimeFormat reads the UnitField of a block that names an instant.
func ReadTimeFormat(f *fields.Reader, path ...string) codec.Format {
	format, err := object{fieldUnit: f.String(append(path, fieldUnit)...)}.format("TIMESTAMP_LTZ(3)")
	f.Check(path, err)
	return format
}

// ReadDurationOrSource reads a field that is either.
func ReadDurationOrSource(f *fields.Reader, name string) (time.Duration, schema.Source) {
	block, isBlock := f.Tree(name).(map[string]any)
	if !isBlock {
		return f.Duration(name), schema.Source{}
	}
	f.Check([]string{name}, object(block).allow(fieldField, fieldMetadata, fieldMapping))
	return 0, ReadSource(f, name)
}
