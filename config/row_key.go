package config

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/schema"
)

const (
	fieldRowKey    = "row_key"
	fieldReverse   = "reverse"
	fieldParts     = "parts"
	fieldSeparator = "separator"
	fieldSalt      = "salt"
	fieldHash      = "hash"
	fieldHexChars  = "hex_chars"
)

func keyPartFields() []*service.ConfigField {
	return append(SourceFields(),
		service.NewStringField(fieldType).Optional().Description("A Flink SQL type. Defaults to `STRING`."),
		service.NewStringField(fieldEncoding).Optional().Advanced().
			Description("`text` stores a number or time as text. Defaults to `binary`, as in Flink."),
		UnitField(),
		service.NewBoolField(fieldReverse).Optional().Advanced().
			Description("Turns a string or bytes back to front. Stores an integer or time as the type's maximum minus it, so that the latest sorts first."),
	)
}

func rowKeyField() *service.ConfigField {
	return service.NewObjectField(fieldRowKey, append(keyPartFields(),
		service.NewObjectListField(fieldParts, keyPartFields()...).Optional().Advanced().
			Description("The parts of a composite key, instead of one value. They are never escaped; a value that would make the key ambiguous is an error."),
		service.NewStringField(fieldSeparator).Optional().Advanced().Description("What stands between the parts, and after the salt."),
		// No field here has a Default, because the engine would then fill in a salt that was not asked for.
		service.NewObjectField(fieldSalt,
			service.NewStringField(fieldHash).Optional().Description("The hash. Only `md5`, the default."),
			service.NewIntField(fieldHexChars).Optional().Description("How many lower-case hex digits of the hash. Defaults to 2."),
			service.NewIntField(fieldParts).Optional().Description("How many of the first parts are hashed, with their separators. Defaults to all."),
		).Optional().Advanced().Description("Prefixes the key with a hash, to spread rows over regions."),
	)...).Description("The row key: one value, or `parts`.").Example(map[string]any{fieldField: "order_id"})
}

func readRowKey(f *fields.Reader, s *schema.Schema) {
	path := []string{fieldRowKey}
	block, _ := f.Tree(path...).(map[string]any)
	parts, sources, err := parseKeyParts(block)
	f.Check(path, err)
	var salt codec.Salt
	if f.Has(fieldRowKey, fieldSalt) {
		_, err := fields.Choose(cmp.Or(f.String(fieldRowKey, fieldSalt, fieldHash), "md5"), "md5")
		f.Check([]string{fieldRowKey, fieldSalt, fieldHash}, err)
		salt.HexChars = cmp.Or(f.Count(1, fieldRowKey, fieldSalt, fieldHexChars), 2)
		salt.Parts = cmp.Or(f.Count(1, fieldRowKey, fieldSalt, fieldParts), len(parts))
	}
	s.KeySources = sources
	s.Key, err = codec.NewKey(parts, f.Literal(fieldRowKey, fieldSeparator), salt)
	f.Check(path, err)
}

func parseKeyParts(block object) (parts []codec.KeyPart, sources []schema.Source, err error) {
	listed, _ := block[fieldParts].([]any)
	if len(listed) == 0 {
		listed = []any{map[string]any(block)}
	} else if block.allow(fieldParts, fieldSeparator, fieldSalt) != nil {
		return nil, nil, errors.New("with parts, each part has its own source and type; move them there")
	}
	for i, item := range listed {
		block, _ := item.(map[string]any)
		part, source, err := parseKeyPart(block)
		if err != nil && len(listed) > 1 {
			err = fmt.Errorf("part %d: %w", i+1, err)
		}
		if err != nil {
			return nil, nil, err
		}
		parts, sources = append(parts, part), append(sources, source)
	}
	return parts, sources, nil
}

func parseKeyPart(block object) (part codec.KeyPart, source schema.Source, err error) {
	if part.Format, err = block.format("STRING"); err != nil {
		return part, source, err
	}
	part.Reverse, _ = block[fieldReverse].(bool)
	if source, err = block.source(); err == nil && source.IsZero() {
		err = errNoSource
	}
	return part, source, err
}
