package schema

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
)

// walk follows a path through a parsed message. A path through a null is null.
func walk(tree any, path codec.Path) (value any, found bool) {
	for _, step := range path {
		switch node := tree.(type) {
		case nil:
			return nil, true
		case map[string]any:
			if tree, found = node[step]; !found {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(node) {
				return nil, false
			}
			tree = node[i]
		default:
			return nil, false
		}
	}
	return tree, true
}

// convert spells one of Bloblang's values as the codec takes it.
func (r *Reader) convert(value any) (codec.Value, error) {
	form, start := codec.Literal, len(r.scratch)
	switch v := value.(type) {
	case nil:
		return codec.Value{Form: codec.Null}, nil
	case []byte:
		return codec.Value{Form: codec.Raw, Data: v}, nil
	case string:
		if form, r.scratch = codec.Text, append(r.scratch, v...); !utf8.ValidString(v) {
			form = codec.Raw
		}
	case json.Number:
		r.scratch = append(r.scratch, v...)
	case int64:
		r.scratch = strconv.AppendInt(r.scratch, v, 10)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			r.scratch = strconv.AppendFloat(r.scratch, v, 'g', -1, 64)
		} else {
			r.scratch = jsontext.AppendFloat(r.scratch, v, 64)
		}
	case time.Time:
		form, r.scratch = codec.Text, v.AppendFormat(r.scratch, time.RFC3339Nano)
	default:
		encoded, err := json.Marshal(v)
		if err != nil {
			return codec.Value{}, errors.New("the value has no JSON form, as when it holds a NaN")
		}
		if r.scratch = append(r.scratch, encoded...); encoded[0] == '{' || encoded[0] == '[' {
			form = codec.Tree
		}
	}
	return codec.Value{Form: form, Rounded: holdsRounded(value), Data: r.scratch[start:]}, nil
}

// holdsRounded reports whether a tree has a float so large that it may have been rounded from a whole number.
func holdsRounded(tree any) bool {
	switch value := tree.(type) {
	case float64:
		return math.Abs(value) >= 1<<53 && !math.IsInf(value, 0)
	case []any:
		return slices.ContainsFunc(value, holdsRounded)
	case map[string]any:
		for _, member := range value {
			if holdsRounded(member) {
				return true
			}
		}
	}
	return false
}

// NeedsTree reports whether a message must stay parsed. As JSON, a rounded float would pass for an exact number.
func NeedsTree(msg *service.Message) bool {
	if !msg.HasStructured() {
		return false
	}
	tree, _ := msg.AsStructured()
	return holdsRounded(tree)
}

// SetInTree sets a path of a parsed message to a JSON value.
func SetInTree(msg *service.Message, path codec.Path, document []byte) error {
	value, err := service.NewMessage(document).AsStructured()
	if err != nil {
		return err
	}
	tree, err := msg.AsStructuredMut()
	if err == nil {
		msg.SetStructuredMut(withValue(tree, path, value))
	}
	return err
}

func withValue(tree any, path codec.Path, value any) any {
	if len(path) == 0 {
		return value
	}
	if items, isArray := tree.([]any); isArray {
		if i, err := strconv.Atoi(path[0]); err == nil && 0 <= i && i < len(items) {
			items[i] = withValue(items[i], path[1:], value)
			return items
		}
	}
	object, _ := tree.(map[string]any)
	if object == nil {
		object = map[string]any{}
	}
	object[path[0]] = withValue(object[path[0]], path[1:], value)
	return object
}

// quotedValue matches where Bloblang's errors show a value: in quotes, or in brackets after its type.
var quotedValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'.'|\(-?\d[^)]*\)`)

// WithoutValues makes one of Bloblang's errors fit for a log.
func WithoutValues(err error) error {
	return errors.New(quotedValue.ReplaceAllString(err.Error(), "…"))
}
