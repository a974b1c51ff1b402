package plan

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// A Template is a component that a file defines as a mapping from its fields to another component.
type Template struct {
	Name    string
	Type    Kind
	Mapping string
	Fields  []struct {
		Name, Type string
		Default    yaml.Node
	}
}

// render returns the component that one use of the template stands for.
func (t *Template) render(settings node, label string) (node, error) {
	values := map[string]any{}
	for _, field := range t.Fields {
		given := settings.get(field.Name)
		if !given.isSet() {
			given = node{&field.Default}
		}
		var value any
		if given.is(yaml.ScalarNode) && field.Type == "string" {
			value = given.text()
		} else if err := given.Decode(&value); err != nil {
			return node{}, fmt.Errorf("field %s: %w", field.Name, err)
		}
		values[field.Name] = value
	}
	mapping, err := bloblang.Parse(t.Mapping)
	if err != nil {
		return node{}, err
	}
	msg := service.NewMessage(nil)
	msg.SetStructuredMut(values)
	msg.MetaSetMut("label", label)
	result, err := msg.BloblangQuery(mapping)
	if err != nil {
		return node{}, err
	}
	if result == nil {
		return node{}, fmt.Errorf("the mapping of %s gives no component", t.Name)
	}
	tree, err := result.AsStructured()
	if err != nil {
		return node{}, err
	}
	var rendered yaml.Node
	err = rendered.Encode(tree)
	return node{&rendered}, err
}
