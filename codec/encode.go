package codec

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"unicode/utf8"
)

var (
	errNotBoolean = errors.New("not a boolean; use true, false, 1 or 0")
	errNotBase64  = errors.New("not base64")
	errNotUTF8    = errors.New("not valid UTF-8")
	errRounded    = errors.New("a step such as `.number()` or `jmespath` has made it a float, and past 2^53 that is no exact number")
	errTree       = errors.New("an object or array fits only a STRING")
)

// A Format is how one column or key part is stored.
type Format struct {
	Type
	AsText      bool // numbers, booleans and times are stored as text
	Unit        Unit
	NullLiteral string // the bytes of a null STRING
}

// IsNull reports whether v is null. A blank is too, as in a CSV file, unless the type is one that a blank fits.
func (f *Format) IsNull(v Value) bool {
	return v.Form == Null || f.Kind > Bytes && (v.Form == Text || v.Form == Raw) && len(trim(v.Data)) == 0
}

// AppendNull appends the cell that Flink writes for null.
func (f *Format) AppendNull(dst []byte) []byte {
	if f.Kind == String {
		return append(dst, f.NullLiteral...)
	}
	return dst
}

// AppendCell appends the cell for a value that is neither absent nor null.
func (f *Format) AppendCell(dst []byte, v Value) ([]byte, error) {
	start := len(dst)
	dst, err := f.appendValue(dst, v)
	if err == nil && f.Kind == String && f.resemblesNull(dst[start:]) {
		dst = append(dst, 0)
	}
	return dst, err
}

// resemblesNull reports whether s is the null literal followed by any number of zero bytes. Such a string is stored
// with one zero more, so that it does not read back as null.
func (f *Format) resemblesNull(s []byte) bool {
	n := len(f.NullLiteral)
	return len(s) >= n && string(s[:n]) == f.NullLiteral && len(bytes.TrimLeft(s[n:], "\x00")) == 0
}

// appendValue is AppendCell without the null literal, which row keys don't have. On error it returns dst unchanged.
func (f *Format) appendValue(dst []byte, v Value) ([]byte, error) {
	out, err := f.appendBinary(dst, v)
	if err == nil && f.AsText && f.Kind > Bytes {
		var buf [scaleBytes + 16]byte
		out, err = f.appendText(out[:len(dst)], append(buf[:0], out[len(dst):]...), f.Kind == TimestampLTZ)
	}
	if err != nil {
		return dst, fmt.Errorf("the value does not fit %s: %w", f.Type, err)
	}
	return out, nil
}

func (f *Format) appendBinary(dst []byte, v Value) ([]byte, error) {
	if v.Rounded && f.Kind != Float && f.Kind != Double {
		return dst, errRounded
	}
	if v.Form == Tree {
		if f.Kind != String {
			return dst, errTree
		}
		return appendTreeText(dst, v.Data)
	}
	width := kinds[f.Kind].width
	switch f.Kind {
	case String:
		if v.Form == Raw && !utf8.Valid(v.Data) {
			return dst, errNotUTF8
		}
		return append(dst, v.Data...), nil
	case Bytes:
		return appendBytes(dst, v)
	case Boolean:
		return appendBoolean(dst, trim(v.Data))
	case Float, Double:
		x, err := parseFloat(trim(v.Data), width)
		return appendFloat(dst, x, width), err
	case Decimal:
		n, err := f.parseDecimal(trim(v.Data))
		return f.appendDecimal(dst, n), err
	case Date, Time, Timestamp, TimestampLTZ:
		n, err := f.parseTemporal(v)
		return appendSigned(dst, n, width), err
	default:
		n, err := parseInteger(trim(v.Data), width)
		return appendSigned(dst, n, width), err
	}
}

func appendBytes(dst []byte, v Value) ([]byte, error) {
	if v.Form == Raw {
		return append(dst, v.Data...), nil
	}
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(v.Data, "-_") {
		encoding = base64.RawURLEncoding
	}
	out, err := encoding.AppendDecode(dst, bytes.TrimRight(trim(v.Data), "="))
	if err != nil || v.Form != Text {
		return dst, errNotBase64
	}
	return out, nil
}

func appendBoolean(dst, text []byte) ([]byte, error) {
	switch {
	case bytes.EqualFold(text, []byte("true")), string(text) == "1", string(text) == "1.0":
		return append(dst, 0xff), nil
	case bytes.EqualFold(text, []byte("false")), string(text) == "0", string(text) == "0.0":
		return append(dst, 0), nil
	}
	return dst, errNotBoolean
}
