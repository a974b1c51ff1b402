package sqlfunc

import (
	"encoding/json"
	"strconv"

	"github.com/connect/connect/codec"
)

// untyped hands a Bloblang value that is not null to the codec.
func untyped(v any) (codec.Value, error) {
	switch v := v.(type) {
	case string:
		return codec.Value{Form: codec.Text, Data: []byte(v)}, nil
	case []byte:
		return codec.Value{Form: codec.Raw, Data: v}, nil
	case json.Number:
		return codec.Value{Form: codec.Literal, Data: []byte(v)}, nil
	}
	data, err := json.Marshal(v)
	switch v.(type) {
	case map[string]any, []any:
		return codec.Value{Form: codec.Tree, Data: data}, err
	}
	return codec.Value{Form: codec.Literal, Data: data}, err
}

// conform returns v as a column of the format would store it and read it back: rounded, checked and in one spelling.
func conform(f *codec.Format, v any) (any, error) {
	if s, ok := v.(string); ok && f.Kind == codec.String {
		return s, nil
	}
	value, err := untyped(v)
	if err != nil {
		return nil, err
	}
	if f.Kind == codec.Bytes && len(value.Data) == 0 { // an empty cell would read back as null
		return "", nil
	}
	cell, err := f.AppendCell(nil, value)
	if err != nil {
		return nil, err
	}
	if f.Kind == codec.String {
		return string(cell), nil
	}
	text, err := f.AppendJSON(nil, cell)
	switch {
	case err != nil:
		return nil, err
	case f.Kind == codec.Boolean:
		return text[0] == 't', nil
	case text[0] == '"': // times, base64 and NaN have no escapes
		return string(text[1 : len(text)-1]), nil
	}
	return json.Number(text), nil
}

func spell(v any) (string, error) {
	value, err := untyped(v)
	return string(value.Data), err
}

func isFloating(k codec.Kind) bool { return k == codec.Float || k == codec.Double }

// floating returns v as a FLOAT or DOUBLE holds it.
func floating(k codec.Kind, v any) (float64, error) {
	v, err := conform(&codec.Format{Type: codec.Type{Kind: k}}, v)
	if err != nil {
		return 0, err
	}
	text, _ := spell(v)
	if k == codec.Float {
		return strconv.ParseFloat(text, 32)
	}
	return strconv.ParseFloat(text, 64)
}

// spellFloating writes the shortest digits that give x back, as Java's BigDecimal.valueOf reads a double.
func spellFloating(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// both applies convert to the first two operands.
func both[T any](operands []any, convert func(any) (T, error)) (a, b T, err error) {
	if a, err = convert(operands[0]); err != nil {
		return a, b, err
	}
	b, err = convert(operands[1])
	return a, b, err
}
