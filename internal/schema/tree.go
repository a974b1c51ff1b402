package schema

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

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
	return codec.Value{Form: form, Data: r.scratch[start:]}, nil
}

// quotedValue matches where Bloblang's errors show a value: in quotes, or in brackets after its type.
var quotedValue = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'.'|\(-?\d[^)]*\)`)

// WithoutValues makes one of Bloblang's errors fit for a log.
func WithoutValues(err error) error {
	return errors.New(quotedValue.ReplaceAllString(err.Error(), "…"))
}
