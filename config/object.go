package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/schema"
)

// An object is a YAML map whose shape Benthos's specs cannot describe, such as a column, which may also be a string.
type object map[string]any

func asObject(value any, expected string) (object, error) {
	switch v := value.(type) {
	case map[string]any:
		return v, nil
	case map[any]any:
		return nil, errors.New("a name reads as a number, a boolean or null in YAML; put it in quotes")
	default:
		return nil, fmt.Errorf("expected %s", expected)
	}
}

func (o object) names() []string { return slices.Sorted(maps.Keys(o)) }

func (o object) allow(known ...string) error {
	for _, name := range o.names() {
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown setting %q; use %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// text returns a setting as text, or "" if it is not set.
func (o object) text(name string) string {
	if o[name] == nil {
		return ""
	}
	return fmt.Sprint(o[name])
}

// source reads a value source, which may be missing.
func (o object) source() (source schema.Source, err error) {
	field, metadata, mapping := o.text(fieldField), o.text(fieldMetadata), o.text(fieldMapping)
	switch literalErr := cmp.Or(fields.CheckLiteral(field), fields.CheckLiteral(metadata)); {
	case literalErr != nil:
		err = fmt.Errorf("%w; use `mapping`", literalErr)
	case min(len(field), 1)+min(len(metadata), 1)+min(len(mapping), 1) > 1:
		err = errors.New("set only one of field, metadata and mapping")
	case field != "":
		source.Field, err = codec.ParsePath(field)
	case mapping != "":
		source.Mapping, err = schema.ParseMapping(mapping)
	default:
		source.Metadata = metadata
	}
	return source, err
}

// format reads a type and the settings that go with it.
func (o object) format(defaultType string) (format codec.Format, err error) {
	name := cmp.Or(o.text(fieldType), defaultType)
	if name == "" {
		return format, errors.New("type is missing")
	}
	if format.Type, err = codec.ParseType(name); err != nil {
		return format, err
	}
	encoding, err := fields.Choose(cmp.Or(o.text(fieldEncoding), "binary"), "binary", "text")
	if err != nil {
		return format, fmt.Errorf("encoding %w", err)
	}
	format.AsText = encoding == "text"
	if unit := o.text(fieldUnit); unit != "" {
		if !format.Kind.IsTemporal() {
			return format, fmt.Errorf("unit is for dates and times, not for %s", format.Type)
		}
		format.Unit, err = codec.ParseUnit(unit)
	}
	return format, err
}
