package fromflink

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// A block is a YAML mapping that keeps its order.
type block struct{ yaml.Node }

// code is Bloblang, whose strings come from quote.
type code string

// A variable is a reference to an environment variable.
type variable string

// A content is what a block can hold: string, int64, bool, code, variable, []string, *block or []*block.
type content any

func newBlock() *block { return &block{yaml.Node{Kind: yaml.MappingNode}} }

// inline returns a block that prints on one line.
func inline() *block { return &block{yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}} }

func (b *block) set(key string, c content) *block {
	b.Content = append(b.Content, toNode(key), toNode(c))
	return b
}

// note adds lines of comment above the last key.
func (b *block) note(lines ...string) *block {
	key := b.Content[len(b.Content)-2]
	key.HeadComment = strings.TrimSpace(key.HeadComment + "\n" + comment(lines))
	return b
}

// noteFirst adds a line of comment above all that the block holds.
func (b *block) noteFirst(line string) {
	b.Content[0].HeadComment = strings.TrimSpace(comment([]string{line}) + "\n" + b.Content[0].HeadComment)
}

func comment(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		line = strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return '?'
			}
			return r
		}, line)
		// Benthos replaces references to the environment in comments too.
		fmt.Fprintf(&text, "# %s\n", strings.ReplaceAll(line, "${", "$ {"))
	}
	return strings.TrimSpace(text.String())
}

// listed returns the lines of a comment that lists items, or none if there are no items.
func listed(heading string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{heading}
	for _, item := range items {
		lines = append(lines, "  "+item)
	}
	return lines
}

// plainText is what may stand without quotes. The encoder still quotes what would read as a number, boolean or null.
var plainText = regexp.MustCompile(`^[\pL\pN_/][\pL\pN_.,:~()/@ -]*$`)

func toNode(c content) *yaml.Node {
	switch c := c.(type) {
	case *block:
		return &c.Node
	case []*block:
		return sequence(c, 0)
	case []string:
		return sequence(c, yaml.FlowStyle)
	case string:
		node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: c}
		if !plainText.MatchString(c) {
			node.Style = yaml.DoubleQuotedStyle
		}
		return node
	case code:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(c), Style: yaml.LiteralStyle}
	case variable:
		// Benthos puts the value in before it parses the YAML, and only a literal block takes quotes and # as they are.
		return toNode(code("${" + c + "}"))
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(c)}
}

func sequence[T any](items []T, style yaml.Style) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: style}
	for _, item := range items {
		node.Content = append(node.Content, toNode(item))
	}
	return node
}

var (
	variableLine = regexp.MustCompile(`^ *\$\{\w+\}\n$`)
	reference    = regexp.MustCompile(`\$(\{[\w.{])`)
)

func (b *block) render(header []string) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&b.Node); err != nil {
		return nil, err
	}
	out := []byte(comment(header) + "\n\n")
	for line := range bytes.Lines(text.Bytes()) {
		// Any other reference is the script's text. It is in double quotes, where \x24 is a dollar that Benthos passes by.
		if !variableLine.Match(line) {
			line = reference.ReplaceAll(line, []byte(`\x24$1`))
		}
		out = append(out, line...)
	}
	return out, nil
}

// quote returns a Bloblang string. It is ASCII, since the encoder keeps a literal block only for the simplest text.
func quote(s string) string {
	return strings.ReplaceAll(strconv.QuoteToASCII(s), "${", `\x24{`)
}
