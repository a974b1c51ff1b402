package plan

import (
	"iter"
	"strconv"

	"gopkg.in/yaml.v3"
)

// A node is a piece of parsed YAML without aliases. The zero node is a field that is not set.
type node struct{ *yaml.Node }

// WithoutAliases copies a document with its aliases and merge keys filled in.
func WithoutAliases(document *yaml.Node) (*yaml.Node, error) {
	// Decoding refuses aliases that form a cycle or multiply without bound.
	if err := document.Decode(new(any)); err != nil {
		return nil, err
	}
	return expanded(document), nil
}

func expanded(original *yaml.Node) *yaml.Node {
	switch original.Kind {
	case yaml.AliasNode:
		return expanded(original.Alias)
	case yaml.DocumentNode:
		return expanded(original.Content[0])
	}
	plain := *original
	plain.Anchor = ""
	plain.Content = nil
	for _, child := range original.Content {
		plain.Content = append(plain.Content, expanded(child))
	}
	if plain.Kind == yaml.MappingNode {
		fillInMerges(&plain)
	}
	return &plain
}

// fillInMerges replaces each `<<` with the members that the map does not have itself.
func fillInMerges(mapping *yaml.Node) {
	var own, merged []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		switch key, value := mapping.Content[i], mapping.Content[i+1]; {
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	mapping.Content = own
	for _, other := range merged {
		for i := 0; i+1 < len(other.Content); i += 2 {
			if !(node{mapping}).get(other.Content[i].Value).isSet() {
				mapping.Content = append(mapping.Content, other.Content[i], other.Content[i+1])
			}
		}
	}
}

func mappingOf(key string, value node) node {
	name := &yaml.Node{Kind: yaml.ScalarNode, Value: key}
	return node{&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{name, value.Node}}}
}

func listOf(item node) node {
	return node{&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{item.Node}}}
}

func (n node) isSet() bool { return n.Node != nil }

func (n node) is(kind yaml.Kind) bool { return n.isSet() && n.Kind == kind }

// members yields the members of a map by name, and the items of a list by number.
func (n node) members() iter.Seq2[string, node] {
	return func(yield func(string, node) bool) {
		for i, item := range n.items() {
			if !yield(strconv.Itoa(i), item) {
				return
			}
		}
		for i := 0; n.is(yaml.MappingNode) && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i].Value, node{n.Content[i+1]}) {
				return
			}
		}
	}
}

func (n node) get(name string) node {
	for key, value := range n.members() {
		if key == name {
			return value
		}
	}
	return node{}
}

func (n node) items() []node {
	var items []node
	for i := 0; n.is(yaml.SequenceNode) && i < len(n.Content); i++ {
		items = append(items, node{n.Content[i]})
	}
	return items
}

func (n node) text() string {
	if !n.is(yaml.ScalarNode) || n.ShortTag() == "!!null" {
		return ""
	}
	return n.Value
}

func (n node) texts() []string {
	var texts []string
	for _, item := range n.items() {
		texts = append(texts, item.text())
	}
	return texts
}

func (n node) isTrue() bool {
	var value bool
	return n.isSet() && n.Decode(&value) == nil && value
}

func (n node) number(unset int) int {
	value := unset
	if n.isSet() && n.Decode(&value) != nil {
		return unset
	}
	return value
}
