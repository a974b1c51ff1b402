package changelog

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An encoding appends the plain JSON for an encoded value, which is not null.
type encoding func(dst []byte, v value) ([]byte, error)

// encodings holds them by field name.
type encodings map[string]encoding

// with returns a copy that has one more, since cached sets are shared between messages.
func (e encodings) with(field string, decode encoding) encodings {
	more := encodings{field: decode}
	maps.Copy(more, e)
	return more
}

const encodingNames = "`base64_decimal(SCALE)`, `variable_decimal`, `epoch_days`, `epoch_ms`, `epoch_us`, " +
	"`epoch_ns`, `time_ms`, `time_us`, `time_ns`, `colon_timestamp`, `latin1` or `none`"

var namedEncodings = map[string]encoding{
	"variable_decimal": decodeVariableDecimal,
	"epoch_days":       fromInteger(appendDate),
	"epoch_ms":         timestamp(time.UnixMilli),
	"epoch_us":         timestamp(time.UnixMicro),
	"epoch_ns":         timestamp(func(n int64) time.Time { return time.Unix(0, n) }),
	"time_ms":          timeOfDay(1e3),
	"time_us":          timeOfDay(1e6),
	"time_ns":          timeOfDay(1e9),
	"colon_timestamp":  decodeColonTimestamp,
	"latin1":           decodeLatin1,
	"none":             keep,
}

func encodingPattern() string {
	return `(?i)^\s*(?:base64_decimal\s*\(\s*(-?\d{1,4})\s*\)|(` +
		strings.Join(slices.Sorted(maps.Keys(namedEncodings)), "|") + `))\s*$`
}

func parseEncoding(name string) (encoding, error) {
	match := regexp.MustCompile(encodingPattern()).FindStringSubmatch(strings.ToLower(name))
	if match == nil {
		return nil, fmt.Errorf("%q is not an encoding: use %s", name, encodingNames)
	}
	if match[2] != "" {
		return namedEncodings[match[2]], nil
	}
	scale, err := strconv.ParseInt(match[1], 10, 64)
	return base64Decimal(scale), err
}

func keep(dst []byte, v value) ([]byte, error) { return append(dst, v.raw...), nil }

// fromInteger makes an encoding that writes a number as a string, and keeps a time that is text already. It writes
// even an impossible time, such as PostgreSQL's infinity, so that only a column which stores the field refuses it.
func fromInteger(appendText func(dst []byte, n int64) []byte) encoding {
	return func(dst []byte, v value) ([]byte, error) {
		if n, ok := v.integer(); ok {
			return append(appendText(append(dst, '"'), n), '"'), nil
		}
		if v.kind() == '"' {
			return keep(dst, v)
		}
		return nil, errors.New("an encoded date or time must be a whole number of at most 64 bits")
	}
}

func appendDate(dst []byte, days int64) []byte {
	const secondsPerDay, farthest = 24 * 60 * 60, 1 << 40 // The bound keeps the product from wrapping round.
	days = min(max(days, -farthest), farthest)
	return time.Unix(days*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
}

func timestamp(toTime func(int64) time.Time) encoding {
	return fromInteger(func(dst []byte, n int64) []byte { return toTime(n).UTC().AppendFormat(dst, time.RFC3339Nano) })
}

// timeOfDay does not wrap at midnight, because MySQL's TIME runs from -838 to 838 hours.
func timeOfDay(perSecond uint64) encoding {
	return fromInteger(func(dst []byte, n int64) []byte {
		units := uint64(n)
		if n < 0 {
			dst, units = append(dst, '-'), -units
		}
		seconds := units / perSecond
		hours := seconds / 3600
		if hours < 10 {
			dst = append(dst, '0')
		}
		dst = strconv.AppendUint(dst, hours, 10)
		return time.Unix(int64(seconds%3600), int64(units%perSecond*(1e9/perSecond))).UTC().
			AppendFormat(dst, ":04:05.999999999")
	})
}

// decodeColonTimestamp reads OGG's 2020-01-02:03:04:05.
func decodeColonTimestamp(dst []byte, v value) ([]byte, error) {
	const colon = len(`"` + time.DateOnly)
	start := len(dst)
	dst = append(dst, v.raw...)
	if v.kind() == '"' && len(v.raw) > colon && v.raw[colon] == ':' && !bytes.ContainsRune(v.raw, '\\') {
		dst[start+colon] = ' '
	}
	return dst, nil
}

func decodeLatin1(dst []byte, v value) ([]byte, error) {
	text := v.text()
	data := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r > 0xff {
			return nil, errors.New("binary data must be Latin-1 text: if it is real text, set its encoding to none")
		}
		data = append(data, byte(r))
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"'), nil
}
