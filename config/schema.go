package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/schema"
)

// Names of the schema's fields that others look for.
const (
	FieldTable    = "table"
	FieldFamilies = "families"
)

const (
	fieldShape       = "shape"
	fieldNullLiteral = "null_string_literal"
	fieldAggregate   = "aggregate"

	dynamicQualifier = "*"
)

var familyPattern = regexp.MustCompile(`^[^.:/\\\x00-\x1f\x7f][^:/\\\x00-\x1f\x7f]*$`)

// TableField names one table.
func TableField() *service.ConfigField {
	return service.NewStringField(FieldTable).Description("`table` or `namespace:table`.").Example("crm:customers")
}

// SchemaFields describe a table's rows.
func SchemaFields() []*service.ConfigField {
	return []*service.ConfigField{
		rowKeyField(),
		service.NewAnyField(FieldFamilies).
			Description("The columns, as family, then qualifier, then a Flink SQL type. Instead of the type, a map can give " +
				"`type` with `field`, `metadata` or `mapping`, `encoding`, `unit` and `aggregate`. " +
				"The qualifier `\"*\"` maps the keys of an object to qualifiers; its field defaults to the family's name.").
			Example(map[string]any{"o": map[string]any{
				"amount": "DECIMAL(12,2)",
				"tier":   map[string]any{fieldType: "STRING", fieldField: "customer.tier"},
			}}),
		service.NewStringField(fieldShape).Default("flat").Advanced().
			Description("A column's field when it names none: `flat` is `<qualifier>`, and `nested` is `<family>.<qualifier>`, as in Flink's rows."),
		service.NewStringField(fieldNullLiteral).Default("null").Advanced().
			Description("The bytes of a null `STRING`. A real string equal to it is stored with a zero byte after it, which reading removes."),
	}
}

// ReadTable reads a TableField.
func ReadTable(f *fields.Reader) hbase.TableName {
	name, err := hbase.ParseTableName(f.String(FieldTable))
	f.Check([]string{FieldTable}, err)
	return name
}

// ReadSchema reads the SchemaFields.
func ReadSchema(f *fields.Reader) *schema.Schema {
	s := &schema.Schema{}
	readRowKey(f, s)
	p := columnParser{nested: f.Choice(fieldShape, "flat", "nested") == "nested", nullLiteral: f.String(fieldNullLiteral), implied: map[string]string{}}
	path := []string{FieldFamilies}
	families, err := asObject(f.Tree(path...), "a map of families")
	f.Check(path, err)
	for _, family := range families.names() {
		qualifiers, err := asObject(families[family], "a map of qualifiers to types, such as { name: STRING }")
		f.Check([]string{FieldFamilies, family}, cmp.Or(CheckFamily(family), err))
		if len(qualifiers) == 0 {
			f.Failf([]string{FieldFamilies, family}, "declare at least one column")
		}
		// An unquoted DECIMAL(12,2) in a {...} map leaves a stray "2)", which is best explained by its first half.
		for _, stray := range []bool{false, true} {
			for _, qualifier := range qualifiers.names() {
				if (qualifiers[qualifier] == nil) == stray {
					column, err := p.parse(family, qualifier, qualifiers[qualifier])
					f.Check([]string{FieldFamilies, family, qualifier}, err)
					s.Columns = append(s.Columns, column)
				}
			}
		}
	}
	if len(s.Columns) == 0 {
		f.Failf(path, "declare at least one family")
	}
	return s
}

// CheckFamily applies HBase's rules for a family's name.
func CheckFamily(name string) error {
	if !familyPattern.MatchString(name) || len(name) > 127 {
		return errors.New("a family's name has 1 to 127 bytes, no colon or slash, and no leading dot")
	}
	return fields.CheckLiteral(name)
}

// CheckColumn checks one column's settings on their own.
func CheckColumn(settings any) error {
	_, err := (&columnParser{nested: true}).parse("f", "q", settings)
	return err
}

type columnParser struct {
	nested      bool
	nullLiteral string
	implied     map[string]string // the family that took each flat field without naming it
}

func (p *columnParser) parse(family, qualifier string, settings any) (c schema.Column, err error) {
	c = schema.Column{Family: []byte(family), Qualifier: []byte(qualifier), Dynamic: qualifier == dynamicQualifier}
	if err := fields.CheckLiteral(qualifier); err != nil {
		return c, fmt.Errorf("%w; for qualifiers that come from a message, use \"*\" with a `mapping` that makes an object", err)
	}
	if name, short := settings.(string); short {
		settings = map[string]any{fieldType: name}
	}
	block, err := asObject(settings, "a type such as STRING, or a map with `type`")
	if err != nil {
		return c, err
	}
	if c.Format, err = block.format(""); err != nil {
		return c, err
	}
	c.Format.NullLiteral = p.nullLiteral
	if err := block.allow(fieldType, fieldField, fieldMetadata, fieldMapping, fieldEncoding, fieldUnit, fieldAggregate); err != nil {
		return c, err
	}
	if c.Source, err = block.source(); err != nil {
		return c, err
	}
	if err := parseAggregate(&c, block.text(fieldAggregate)); err != nil {
		return c, err
	}
	return c, p.placeField(&c)
}

// placeField gives a column the field that its name implies, unless it names one.
func (p *columnParser) placeField(c *schema.Column) error {
	family, qualifier := string(c.Family), string(c.Qualifier)
	switch {
	case c.Source.Field != nil:
		c.Target = c.Source.Field
	case c.Dynamic:
		c.Target = codec.Path{family}
	case p.nested:
		c.Target = codec.Path{family, qualifier}
	default:
		c.Target = codec.Path{qualifier}
		if other, taken := p.implied[qualifier]; taken && c.Source.IsZero() {
			return fmt.Errorf("family %s has this qualifier too, so both would use field %q; give one a `field`, or set `shape: nested`", other, qualifier)
		} else if c.Source.IsZero() {
			p.implied[qualifier] = family
		}
	}
	if c.Source.IsZero() && c.Aggregate != schema.Count {
		c.Source.Field = c.Target
	}
	return nil
}

func parseAggregate(c *schema.Column, name string) error {
	if name == "" {
		return nil
	}
	name, err := fields.Choose(name, string(schema.Count), string(schema.Sum), string(schema.Min), string(schema.Max))
	switch c.Aggregate = schema.Aggregate(name); {
	case err != nil:
		return fmt.Errorf("aggregate %w", err)
	case c.Dynamic || c.Format.AsText:
		return errors.New("an aggregate needs a fixed qualifier and binary encoding")
	case c.Aggregate == schema.Count && !c.Format.Kind.IsInteger():
		return fmt.Errorf("a count needs an integer type such as BIGINT, not %s", c.Format.Type)
	case c.Aggregate == schema.Sum && !c.Format.Kind.IsNumeric():
		return fmt.Errorf("a sum needs a numeric type, not %s", c.Format.Type)
	}
	return nil
}

// ReadRenderedSchema reads the SchemaFields of a component that turns rows into JSON.
func ReadRenderedSchema(f *fields.Reader, layout schema.Layout) (*schema.Schema, *schema.Renderer) {
	s := ReadSchema(f)
	if f.Err() != nil {
		return nil, nil
	}
	renderer, err := schema.NewRenderer(s, layout)
	f.Check([]string{FieldFamilies}, err)
	return s, renderer
}
