package sqlfunc

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/connect/connect/codec"
)

var castFunctions = []function{
	{
		name: "sql_read", operands: []string{"value"}, settings: []string{"type"}, build: buildRead,
		description: "Reads a JSON value as a SQL type, by the rules of an HBase column of that type.",
	},
	{
		name: "sql_cast", operands: []string{"value"}, settings: []string{"from", "to"}, build: buildCast,
		description: "SQL's `CAST` between two types. The session time zone is UTC.",
	},
	{
		name: "sql_format_timestamp", operands: []string{"value"}, settings: []string{"layout"}, build: buildFormatTimestamp,
		description: "Spells a timestamp in a Go layout. Unlike `ts_format`, it passes null on.",
	},
}

func buildRead(settings []string) (body, error) {
	f, err := parseFormat(settings[0])
	return func(operands []any) (any, error) {
		if s, ok := operands[0].(string); ok && f.IsNull(codec.Value{Form: codec.Text, Data: []byte(s)}) {
			return nil, nil
		}
		return conform(f, operands[0])
	}, err
}

func buildFormatTimestamp(settings []string) (body, error) {
	return func(operands []any) (any, error) {
		t, err := instant(operands[0])
		return t.Format(settings[0]), err
	}, nil
}

func instant(v any) (time.Time, error) {
	v, err := conform(&codec.Format{Type: codec.Type{Kind: codec.Timestamp, Precision: 3}}, v)
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, v.(string))
}

// A conversion gives the text that the target type then reads.
type conversion func(v any) (string, error)

// CanCast reports whether sql_cast gives Flink's result between two types.
func CanCast(from, to codec.Type) bool { return findConversion(from, to) != nil }

func buildCast(settings []string) (body, error) {
	from, fromErr := parseFormat(settings[0])
	to, toErr := parseFormat(settings[1])
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	convert := findConversion(from.Type, to.Type)
	if convert == nil {
		return nil, fmt.Errorf("there is no cast from %s to %s", from.Type, to.Type)
	}
	return func(operands []any) (any, error) {
		v, err := conform(from, operands[0])
		if err != nil {
			return nil, err
		}
		text, err := convert(v)
		if err != nil {
			return nil, fmt.Errorf("the value does not fit %s: %w", to.Type, err)
		}
		if to.Kind == codec.String {
			text += strings.Repeat(" ", max(0, to.Length-utf8.RuneCountInString(text)))
		}
		return conform(to, text)
	}, nil
}

func isDated(k codec.Kind) bool { return k.IsTemporal() && k != codec.Time }

// findConversion returns nil for FLOAT and DOUBLE to STRING, whose digits depend on the Java version, and for TIME,
// whose fraction depends on the Flink version.
func findConversion(from, to codec.Type) conversion {
	switch {
	case isDated(from.Kind) && to.Kind == codec.String:
		return timeText(from)
	case isDated(to.Kind) && (isDated(from.Kind) || from.Kind == codec.String):
		return truncateTime(from, to)
	case from.Kind == to.Kind && (to.Kind == codec.String || to.Kind == codec.Boolean):
		return spell
	case from.Kind == codec.Boolean && to.Kind == codec.String:
		return choose("TRUE", "FALSE")
	case from.Kind == codec.Boolean && to.Kind.IsNumeric():
		return choose("1", "0")
	case from.Kind.IsInteger() && to.Kind == codec.Boolean:
		return func(v any) (string, error) { return fmt.Sprint(fmt.Sprint(v) != "0"), nil }
	case from.Kind == codec.String:
		return textConversion(to.Kind)
	case from.Kind.IsNumeric() && (to.Kind.IsNumeric() || to.Kind == codec.String && !isFloating(from.Kind)):
		return numberConversion(from.Kind, to.Kind)
	}
	return nil
}

func choose(yes, no string) conversion {
	return func(v any) (string, error) {
		if v == true {
			return yes, nil
		}
		return no, nil
	}
}

// timeText keeps the digits of a fraction past the precision unless they are zero, as Flink does.
func timeText(from codec.Type) conversion {
	return func(v any) (string, error) {
		t, err := instant(v)
		if from.Kind == codec.Date {
			return t.Format(time.DateOnly), err
		}
		fraction := t.Format(".000")
		kept := 1 + from.Precision
		return strings.TrimSuffix(t.Format(time.DateTime)+fraction[:kept]+strings.TrimRight(fraction[kept:], "0"), "."), err
	}
}

// truncateTime drops the digits that the target lacks. Between timestamps, and from a plain TIMESTAMP to a DATE, Flink
// divides the epoch milliseconds, so a time before 1970 moves forward.
func truncateTime(from, to codec.Type) conversion {
	towardsEpoch := from.Kind == codec.Timestamp || from.Kind == codec.TimestampLTZ && to.Kind != codec.Date
	step := [...]time.Duration{time.Second, 100 * time.Millisecond, 10 * time.Millisecond, time.Millisecond}[to.Precision]
	if to.Kind == codec.Date {
		step = 24 * time.Hour
	}
	return func(v any) (string, error) {
		t, err := instant(v)
		if millis := t.UnixMilli(); towardsEpoch {
			t = time.UnixMilli(millis - millis%step.Milliseconds()).UTC()
		}
		return t.Truncate(step).Format(time.RFC3339Nano), err
	}
}

func numberConversion(from, to codec.Kind) conversion {
	return func(v any) (string, error) {
		text, err := spell(v)
		if isFloating(from) {
			var x float64
			if x, err = floating(from, v); to == codec.Float {
				x = float64(float32(x)) // the double's digits could round the other way
			}
			text = spellFloating(x)
		}
		if to.IsInteger() {
			text, _, _ = strings.Cut(text, ".")
		}
		return text, err
	}
}

// The first group of each pattern is what Flink reads of a string that it accepts.
var (
	integerText  = regexp.MustCompile(`^ *([-+]?\d+)(?:\.\d*)? *$`)
	fractionText = regexp.MustCompile(`^ *[-+]?\.\d+ *$`)
	floatingText = regexp.MustCompile(`^\s*([-+]?(?:NaN|Infinity|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))[fFdD]?\s*$`)
	trueText     = regexp.MustCompile(`^(?i:t|true|y|yes|1)$`)
	falseText    = regexp.MustCompile(`^(?i:f|false|n|no|0)$`)
)

func textConversion(to codec.Kind) conversion {
	pattern := floatingText
	switch {
	case to == codec.Decimal:
		return spell
	case to == codec.Boolean:
		return booleanFromText
	case to.IsInteger():
		pattern = integerText
	case !isFloating(to):
		return nil
	}
	return func(v any) (string, error) {
		if match := pattern.FindStringSubmatch(v.(string)); match != nil {
			return match[1], nil
		}
		if fractionText.MatchString(v.(string)) {
			return "0", nil
		}
		return "", errors.New("not a number")
	}
}

func booleanFromText(v any) (string, error) {
	truth := trueText.MatchString(v.(string))
	if !truth && !falseText.MatchString(v.(string)) {
		return "", errors.New("not true, t, yes, y, 1, false, f, no, n or 0")
	}
	return fmt.Sprint(truth), nil
}
