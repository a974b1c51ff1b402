package fromflink

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

type class int

const (
	nullClass class = iota // of the literal NULL, and of a value that failed
	scalarClass
	rowClass
)

// A dataType is the type of an expression. Unlike a cell's, its timestamps may be finer than milliseconds.
type dataType struct {
	codec.Type
	class     class
	maxLength int // of CHAR(n) and VARCHAR(n); 0 if there is no limit
}

const (
	maxDigits  = 38
	cellDigits = 3 // of a second's fraction
	// maxPadding bounds CHAR(n), to which a cast pads every value.
	maxPadding = 1 << 16
)

func scalar(kind codec.Kind) dataType {
	return dataType{Type: codec.Type{Kind: kind}, class: scalarClass}
}

func precise(kind codec.Kind, precision, scale int) dataType {
	return dataType{Type: codec.Type{Kind: kind, Precision: precision, Scale: scale}, class: scalarClass}
}

var (
	stringType  = scalar(codec.String)
	booleanType = scalar(codec.Boolean)
	intType     = scalar(codec.Int)
	bigIntType  = scalar(codec.BigInt)
	instantType = precise(codec.TimestampLTZ, cellDigits, 0)
)

// spellType returns a declared type as the codec reads it.
func spellType(t flinksql.Type) string {
	if t.Args == nil {
		return t.Name
	}
	return t.Name + "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(t.Args), "[]"), " ", ",") + ")"
}

func scalarType(t flinksql.Type) (dataType, error) {
	if kind, timed := map[string]codec.Kind{"TIMESTAMP": codec.Timestamp, "TIMESTAMP_LTZ": codec.TimestampLTZ}[t.Name]; timed {
		return precise(kind, append(t.Args[:len(t.Args):len(t.Args)], 6)[0], 0), nil
	}
	if t.Name == "ARRAY" || t.Name == "MAP" || t.Name == "MULTISET" || t.Name == "ROW" {
		return dataType{}, fmt.Errorf("type %s is not supported here", t.Name)
	}
	parsed, err := codec.ParseType(spellType(t))
	typ := dataType{Type: parsed, class: scalarClass, maxLength: parsed.Length}
	if t.Name == "VARCHAR" && t.Args != nil && t.Args[0] < endOfString {
		typ.maxLength = t.Args[0]
	}
	if parsed.Length > maxPadding {
		err = fmt.Errorf("type %s is longer than the limit of %d", parsed, maxPadding)
	}
	return typ, err
}

func (t dataType) is(kind codec.Kind) bool { return t.class == scalarClass && t.Kind == kind }
func (t dataType) isTimestamp() bool       { return t.is(codec.Timestamp) || t.is(codec.TimestampLTZ) }
func (t dataType) isFloating() bool        { return t.is(codec.Float) || t.is(codec.Double) }

// isFine reports whether the type has digits that an expression here does not see.
func (t dataType) isFine() bool { return t.isTimestamp() && t.Precision > cellDigits }

func (t dataType) String() string {
	return map[class]string{nullClass: "NULL", scalarClass: t.Type.String(), rowClass: "ROW"}[t.class]
}

// stored returns the type to give a column or a function. A value keeps its length, since Flink pads only in a cast.
func (t dataType) stored() codec.Type {
	t.Length = 0
	if t.isFine() {
		t.Precision = cellDigits
	}
	return t.Type
}

func (t dataType) quoted() string { return quote(t.stored().String()) }

// asDecimal returns the precision and scale of an exact number.
func (t dataType) asDecimal() (precision, scale int) {
	return cmp.Or(t.Precision, map[codec.Kind]int{codec.TinyInt: 3, codec.SmallInt: 5, codec.Int: 10, codec.BigInt: 19}[t.Kind]), t.Scale
}

// commonType returns the type that Flink gives to two branches of a CASE, or false if there is none that is certain.
func commonType(a, b dataType) (dataType, bool) {
	switch {
	case a.class == rowClass || b.class == rowClass:
		return a, false
	case a.class == nullClass:
		return b, true
	case b.class == nullClass || a == b:
		return a, true
	case a.Kind == codec.String && b.Kind == codec.String:
		return stringType, true
	case a.Kind.IsTemporal() && a.Kind == b.Kind:
		return precise(a.Kind, max(a.Precision, b.Precision), 0), true
	case !a.Kind.IsNumeric() || !b.Kind.IsNumeric():
		return a, a.Kind == b.Kind
	case a.Kind > b.Kind:
		return commonType(b, a)
	case a.is(codec.Float) && b.Kind != codec.Float:
		// Flink gives FLOAT or DOUBLE, by the construct and the order of its operands.
		return a, false
	case a.is(codec.Double):
		return a, true
	case b.Kind != codec.Decimal:
		return b, true
	}
	p1, s1 := a.asDecimal()
	p2, s2 := b.asDecimal()
	whole := max(p1-s1, p2-s2)
	scale := min(max(s1, s2), maxDigits-whole)
	return precise(codec.Decimal, whole+scale, scale), true
}

// decimalResult returns the type that Flink gives to an operation on exact numbers of which one is a decimal.
func decimalResult(operator string, a, b dataType) dataType {
	p1, s1 := a.asDecimal()
	p2, s2 := b.asDecimal()
	var whole, scale int
	switch operator {
	case "+", "-":
		whole, scale = max(p1-s1, p2-s2)+1, max(s1, s2)
	case "*":
		whole, scale = p1-s1+p2-s2+1, s1+s2
	case "/":
		whole, scale = p1-s1+s2, max(6, s1+p2+1)
	default:
		whole, scale = min(p1-s1, p2-s2), max(s1, s2)
	}
	// A result that is too long gives up its fraction, down to six digits.
	scale = min(scale, max(maxDigits-whole, 6))
	return precise(codec.Decimal, min(whole+scale, maxDigits), scale)
}
