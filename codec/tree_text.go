package codec

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// appendTreeText appends an object or array as Flink stores it in a STRING: compact, with the fewest escapes, in
// upper-case hex, and with fractions spelled as Java spells a double.
func appendTreeText(dst, tree []byte) ([]byte, error) {
	rest, err := jsontext.AppendFormat(nil, tree, jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(false))
	if err != nil {
		return dst, syntaxError(err)
	}
	for inString := false; len(rest) > 0; {
		n := 1
		switch c := rest[0]; {
		case c == '\\':
			n = 2
			if rest[1] == 'u' {
				n = 6
				copy(rest[2:n], bytes.ToUpper(rest[2:n]))
			}
		case c == '"':
			inString = !inString
		case !inString && (c == '-' || c-'0' <= 9):
			n = bytes.IndexAny(rest, ",]}")
			dst, rest = appendTreeNumber(dst, rest[:n]), rest[n:]
			continue
		}
		dst, rest = append(dst, rest[:n]...), rest[n:]
	}
	return dst, nil
}

// appendTreeNumber keeps the original spelling where Flink's would lose digits.
func appendTreeNumber(dst, number []byte) []byte {
	if x, err := strconv.ParseFloat(string(number), 64); err == nil && bytes.ContainsAny(number, ".eE") {
		out := appendFloatText(dst, x, 8)
		if bytes.Equal(significantDigits(out[len(dst):]), significantDigits(number)) {
			return out
		}
	}
	return append(dst, number...)
}

func significantDigits(number []byte) []byte {
	if end := bytes.IndexAny(number, "eE"); end >= 0 {
		number = number[:end]
	}
	return bytes.Trim(bytes.ReplaceAll(number, []byte("."), nil), "-0")
}
