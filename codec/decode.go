package codec

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var errStoredBoolean = errors.New("its byte is neither true nor false")

// IsNullCell reports whether a stored cell means null.
func (f *Format) IsNullCell(cell []byte) bool {
	if f.Kind == String || f.AsText && len(cell) > 0 {
		return string(cell) == f.NullLiteral
	}
	return len(cell) == 0
}

// AppendJSON appends a stored cell as a JSON value.
func (f *Format) AppendJSON(dst, cell []byte) ([]byte, error) {
	if f.IsNullCell(cell) {
		return append(dst, "null"...), nil
	}
	if f.Kind == String && f.resemblesNull(cell) {
		cell = cell[:len(cell)-1]
	}
	return f.appendValueJSON(dst, cell)
}

// appendValueJSON is AppendJSON without nulls, which row keys don't have. On error it returns dst unchanged.
func (f *Format) appendValueJSON(dst, cell []byte) ([]byte, error) {
	out, err := f.appendStoredJSON(dst, cell)
	if err != nil {
		return dst, fmt.Errorf("the stored value does not fit %s: %w%s", f.Type, err, f.suggestion(cell))
	}
	return out, nil
}

func (f *Format) appendStoredJSON(dst, cell []byte) ([]byte, error) {
	var err error
	switch {
	case f.Kind == String:
		if dst, err = jsontext.AppendQuote(dst, cell); err != nil {
			return dst, errNotUTF8
		}
		return dst, nil
	case f.Kind == Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), cell), '"'), nil
	case f.AsText:
		if cell, err = f.appendBinary(nil, Value{Form: Raw, Data: cell}); err != nil {
			return dst, err
		}
	}
	if err := f.checkWidth(cell); err != nil {
		return dst, err
	}
	if f.Kind.IsTemporal() || (f.Kind == Float || f.Kind == Double) && !isFinite(readFloat(cell)) {
		dst, err = f.appendText(append(dst, '"'), cell, true)
		return append(dst, '"'), err
	}
	return f.appendText(dst, cell, true)
}

func (t Type) checkWidth(cell []byte) error {
	if width := kinds[t.Kind].width; width != 0 && len(cell) != width {
		return fmt.Errorf("it has %d bytes, not %d", len(cell), width)
	}
	return nil
}

// appendText spells a binary cell of the right width, of any kind but String and Bytes.
func (t Type) appendText(dst, cell []byte, rfc3339 bool) ([]byte, error) {
	switch t.Kind {
	case Boolean:
		if cell[0] > 1 && cell[0] != 0xff { // the text "0" would pass as true
			return dst, errStoredBoolean
		}
		return strconv.AppendBool(dst, cell[0] != 0), nil
	case Float, Double:
		return appendFloatText(dst, readFloat(cell), len(cell)), nil
	case Decimal:
		n, err := t.readDecimal(cell)
		if err != nil {
			return dst, err
		}
		return t.appendDecimalText(dst, n), nil
	case Date, Time, Timestamp, TimestampLTZ:
		return t.appendTemporalText(dst, readSigned(cell), rfc3339)
	default:
		return strconv.AppendInt(dst, readSigned(cell), 10), nil
	}
}

// suggestion names the type that a misfit cell probably has.
func (f *Format) suggestion(cell []byte) string {
	likely := map[int]string{1: "BOOLEAN or TINYINT", 2: "SMALLINT", 4: "INT, FLOAT, DATE or TIME", 8: "BIGINT, DOUBLE or TIMESTAMP(3)"}[len(cell)]
	switch printable := utf8.Valid(cell) && !bytes.ContainsFunc(cell, unicode.IsControl); {
	case printable && f.AsText:
		likely = "STRING"
	case printable:
		likely = "text: declare STRING, or set `encoding: text`"
	case isDecimal(cell) && (likely == "" || readSigned(cell[:scaleBytes]) <= maxDecimalDigits):
		likely = fmt.Sprintf("DECIMAL(38,%d)", max(readSigned(cell[:scaleBytes]), 0))
	case likely == "":
		likely = "BYTES"
	}
	return "; it looks like " + likely
}
