package codec

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Kind is a family of Flink SQL types that share one layout.
type Kind uint8

// The kinds.
const (
	String Kind = iota
	Bytes
	Boolean
	TinyInt
	SmallInt
	Int
	BigInt
	Float
	Double
	Decimal
	Date
	Time
	Timestamp
	TimestampLTZ
	IntervalMonths
	IntervalMillis
)

// kinds holds each kind's name and the size of its cell, which is 0 where it varies.
var kinds = [...]struct {
	name  string
	width int
}{
	String: {"STRING", 0}, Bytes: {"BYTES", 0}, Boolean: {"BOOLEAN", 1},
	TinyInt: {"TINYINT", 1}, SmallInt: {"SMALLINT", 2}, Int: {"INT", 4}, BigInt: {"BIGINT", 8},
	Float: {"FLOAT", 4}, Double: {"DOUBLE", 8}, Decimal: {"DECIMAL", 0},
	Date: {"DATE", 4}, Time: {"TIME", 4}, Timestamp: {"TIMESTAMP", 8}, TimestampLTZ: {"TIMESTAMP_LTZ", 8},
	IntervalMonths: {"INTERVAL YEAR TO MONTH", 4}, IntervalMillis: {"INTERVAL DAY TO SECOND", 8},
}

// IsInteger reports whether k is TINYINT, SMALLINT, INT or BIGINT.
func (k Kind) IsInteger() bool { return k >= TinyInt && k <= BigInt }

// IsNumeric reports whether k is an integer, floating-point or decimal kind.
func (k Kind) IsNumeric() bool { return k >= TinyInt && k <= Decimal }

// IsTemporal reports whether k is a date, a time or a timestamp.
func (k Kind) IsTemporal() bool { return k >= Date && k <= TimestampLTZ }

// A Type is a Flink SQL type that HBase can store.
type Type struct {
	Kind      Kind
	Precision int // digits of a DECIMAL, or of a time's fraction
	Scale     int
	Length    int // of CHAR(n) and BINARY(n), which are fixed-width inside a composite key; else 0
}

func (t Type) String() string {
	name := kinds[t.Kind].name
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("%s(%d,%d)", name, t.Precision, t.Scale)
	case t.Kind.IsTemporal() && t.Kind != Date:
		return fmt.Sprintf("%s(%d)", name, t.Precision)
	case t.Length > 0 && t.Kind == String:
		return fmt.Sprintf("CHAR(%d)", t.Length)
	case t.Length > 0:
		return fmt.Sprintf("BINARY(%d)", t.Length)
	}
	return name
}

const (
	maxDecimalDigits = 38
	maxTimeDigits    = 3
)

var (
	typePattern     = regexp.MustCompile(`^([A-Z_ ]+?) ?(?:\( ?(\d{1,10}) ?(?:, ?(\d{1,10}) ?)?\) ?([A-Z ]*))?$`)
	intervalPattern = regexp.MustCompile(`^INTERVAL (YEAR|MONTH|DAY|HOUR|MINUTE|SECOND) ?(\(\d\))?( TO (MONTH|HOUR|MINUTE|SECOND) ?(\(\d\))?)?$`)

	kindsByName = map[string]Kind{
		"STRING": String, "VARCHAR": String, "CHAR": String,
		"BYTES": Bytes, "VARBINARY": Bytes, "BINARY": Bytes,
		"BOOLEAN": Boolean, "TINYINT": TinyInt, "SMALLINT": SmallInt, "INT": Int, "INTEGER": Int, "BIGINT": BigInt,
		"FLOAT": Float, "DOUBLE": Double, "DOUBLE PRECISION": Double,
		"DECIMAL": Decimal, "DEC": Decimal, "NUMERIC": Decimal,
		"DATE": Date, "TIME": Time, "TIME WITHOUT TIME ZONE": Time,
		"TIMESTAMP": Timestamp, "TIMESTAMP WITHOUT TIME ZONE": Timestamp,
		"TIMESTAMP_LTZ": TimestampLTZ, "TIMESTAMP WITH LOCAL TIME ZONE": TimestampLTZ,
	}
	// nearNames are what other systems call our types.
	nearNames = map[string]string{
		"LONG": "BIGINT", "INT64": "BIGINT", "INT32": "INT", "SHORT": "SMALLINT", "BYTE": "TINYINT", "BOOL": "BOOLEAN",
		"TEXT": "STRING", "JSON": "STRING", "REAL": "FLOAT", "FLOAT64": "DOUBLE", "BLOB": "BYTES", "NUMBER": "DECIMAL(p,s)",
		"DATETIME": "TIMESTAMP(3)", "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_LTZ(3)",
	}
)

// ParseType reads a type as Flink SQL spells it, in any letter case.
func ParseType(text string) (Type, error) {
	spelled := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	spelled = strings.TrimSuffix(strings.TrimSuffix(spelled, " NOT NULL"), " NULL")
	if interval := intervalPattern.FindStringSubmatch(spelled); interval != nil {
		if interval[1] == "YEAR" || interval[1] == "MONTH" {
			return Type{Kind: IntervalMonths}, nil
		}
		return Type{Kind: IntervalMillis}, nil
	}
	match := typePattern.FindStringSubmatch(spelled)
	if match == nil {
		return Type{}, unknownType(text, spelled)
	}
	name := strings.TrimSpace(match[1] + " " + match[4])
	kind, known := kindsByName[name]
	if !known {
		return Type{}, unknownType(text, name)
	}
	var args []int
	for _, digits := range match[2:4] {
		if n, err := strconv.Atoi(digits); err == nil {
			args = append(args, n)
		}
	}
	t, err := withArguments(kind, name, args)
	if err != nil {
		return Type{}, fmt.Errorf("type %q: %w", text, err)
	}
	return t, nil
}

func withArguments(kind Kind, name string, args []int) (Type, error) {
	t := Type{Kind: kind}
	arg := func(i, fallback int) int {
		if i < len(args) {
			return args[i]
		}
		return fallback
	}
	allowed := 1
	switch {
	case kind == Decimal:
		allowed, t.Precision, t.Scale = 2, arg(0, 10), arg(1, 0)
		if t.Precision < 1 || t.Precision > maxDecimalDigits || t.Scale > t.Precision {
			return t, errors.New("the precision must be 1 to 38, and the scale at most the precision")
		}
	case kind == Time:
		t.Precision = arg(0, 0)
	case kind == Timestamp || kind == TimestampLTZ:
		t.Precision = arg(0, 6) // Flink's default, which its connector refuses too
	case name == "CHAR" || name == "BINARY":
		t.Length = arg(0, 1)
	case name != "VARCHAR" && name != "VARBINARY":
		allowed = 0
	}
	if kind.IsTemporal() && t.Precision > maxTimeDigits {
		return t, fmt.Errorf("it has %d digits of fraction but a cell holds milliseconds; write %s(3)", t.Precision, kinds[kind].name)
	}
	if len(args) > allowed {
		return t, fmt.Errorf("too many arguments for %s", name)
	}
	return t, nil
}

func unknownType(text, name string) error {
	if near, ok := nearNames[name]; ok {
		return fmt.Errorf("unknown type %q; write %s", text, near)
	}
	if strings.Count(name, "(") > strings.Count(name, ")") {
		return fmt.Errorf(`type %q is cut short, since YAML splits a {...} map at every comma; quote it, as in "DECIMAL(12,2)"`, text)
	}
	for _, nested := range []string{"ARRAY", "MAP", "ROW", "MULTISET"} {
		if strings.HasPrefix(name, nested) {
			return fmt.Errorf("a cell cannot hold type %q; STRING stores an object or array as JSON text", text)
		}
	}
	return fmt.Errorf("unknown type %q; use STRING, BYTES, BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, "+
		"DECIMAL(p,s), DATE, TIME(3), TIMESTAMP(3), TIMESTAMP_LTZ(3) or an INTERVAL", text)
}
