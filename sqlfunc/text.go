package sqlfunc

import (
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

var textFunctions = []function{
	{
		name: "sql_concat", operands: []string{"strings"}, build: plain(concat),
		description: "SQL's `CONCAT` of an array: null if any element is.",
	},
	{
		name: "sql_concat_ws", operands: []string{"separator", "strings"}, build: plain(concatWithSeparator),
		description: "SQL's `CONCAT_WS` of an array, which skips nulls.",
	},
	{
		name: "sql_substring", operands: []string{"string", "start", "length"}, build: plain(substring),
		description: "SQL's `SUBSTRING`. Characters count from 1, or from the end if `start` is negative.",
	},
	{
		name: "sql_json", operands: []string{"value"}, seesNull: true, build: plain(flinkJSON),
		description: "A string, integer, boolean or null as JSON text, with the escapes that Flink writes in a Kafka key.",
	},
	onText("sql_md5", "SQL's `MD5`, in lower-case hex.", func(s string) any {
		sum := md5.Sum([]byte(s))
		return hex.EncodeToString(sum[:])
	}),
	// Like Java, and unlike package strings, package cases turns ß into SS.
	onText("sql_upper", "SQL's `UPPER`.", func(s string) any { return cases.Upper(language.Und).String(s) }),
	onText("sql_lower", "SQL's `LOWER`.", func(s string) any { return cases.Lower(language.Und).String(s) }),
	onText("sql_trim", "SQL's `TRIM`, which removes only spaces.", func(s string) any { return strings.Trim(s, " ") }),
	onText("sql_char_length", "SQL's `CHAR_LENGTH`.", func(s string) any { return int64(utf8.RuneCountInString(s)) }),
}

var errNotText = errors.New("an operand is not a string")

func onText(name, description string, apply func(string) any) function {
	return function{name: name, description: description, operands: []string{"string"}, build: plain(func(operands []any) (any, error) {
		s, ok := operands[0].(string)
		if !ok {
			return nil, errNotText
		}
		return apply(s), nil
	})}
}

func concat(operands []any) (any, error) {
	if list, _ := operands[0].([]any); slices.Contains(list, nil) {
		return nil, nil
	}
	return concatWithSeparator([]any{"", operands[0]})
}

func concatWithSeparator(operands []any) (any, error) {
	separator, isText := operands[0].(string)
	list, isList := operands[1].([]any)
	if !isText || !isList {
		return nil, errors.New("the strings must be an array, and a separator a string")
	}
	var texts []string
	for _, v := range list {
		if s, ok := v.(string); ok {
			texts = append(texts, s)
		} else if v != nil {
			return nil, errNotText
		}
	}
	return strings.Join(texts, separator), nil
}

func flinkJSON(operands []any) (any, error) {
	s, isText := operands[0].(string)
	if !isText {
		return spell(operands[0])
	}
	text := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(s)) {
		switch r := rune(unit); {
		case strings.ContainsRune("\"\\\b\f\n\r\t", r):
			text = append(text, strconv.Quote(string(r))[1:3]...)
		case r < ' ' || utf16.IsSurrogate(r):
			text = fmt.Appendf(text, `\u%04X`, unit)
		default:
			text = utf8.AppendRune(text, r)
		}
	}
	return string(append(text, '"')), nil
}

func substring(operands []any) (any, error) {
	s, ok := operands[0].(string)
	if !ok {
		return nil, errNotText
	}
	start, length, err := both(operands[1:], func(v any) (int, error) {
		text, _ := spell(v)
		n, err := strconv.ParseInt(text, 10, 32)
		return int(n), err
	})
	switch {
	case err != nil:
		return nil, errors.New("the start and the length must be of type INT")
	case length < 0:
		return nil, nil
	}
	runes := []rune(s)
	first := max(start-1, 0) // Flink reads 0 as 1
	if start < 0 {
		first = len(runes) + start
	}
	if first < 0 || first > len(runes) {
		return "", nil
	}
	return string(runes[first:min(first+length, len(runes))]), nil
}
