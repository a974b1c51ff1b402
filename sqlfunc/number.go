package sqlfunc

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/apd/v3"

	"github.com/connect/connect/codec"
)

var numberFunctions = []function{
	arithmetic("sql_add", "+", exact.Add, func(a, b float64) float64 { return a + b }),
	arithmetic("sql_subtract", "-", exact.Sub, func(a, b float64) float64 { return a - b }),
	arithmetic("sql_multiply", "*", exact.Mul, func(a, b float64) float64 { return a * b }),
	arithmetic("sql_divide", "/", division.Quo, func(a, b float64) float64 { return a / b }),
	arithmetic("sql_remainder", "%", exact.Rem, nil),
}

var (
	// exact holds every digit of a sum, product or remainder of two numbers of 38 digits.
	exact = apd.BaseContext.WithPrecision(80)
	// Flink rounds a quotient to 38 digits before it rounds to the result's scale. The base context rounds half up.
	division = apd.BaseContext.WithPrecision(38)
)

type decimalOperator func(result, a, b *apd.Decimal) (apd.Condition, error)

func arithmetic(name, symbol string, onDecimals decimalOperator, onFloats func(a, b float64) float64) function {
	build := func(settings []string) (body, error) {
		result, err := parseFormat(settings[0])
		switch {
		case err != nil:
			return nil, err
		case !result.Kind.IsNumeric() || isFloating(result.Kind) && onFloats == nil:
			return nil, fmt.Errorf("%s cannot give %s", symbol, result.Type)
		case isFloating(result.Kind):
			return floatingArithmetic(result, onFloats), nil
		case result.Kind.IsInteger() && symbol == "/":
			return exactArithmetic(result, exact.QuoInteger), nil
		}
		return exactArithmetic(result, onDecimals), nil
	}
	return function{
		name: name, operands: []string{"a", "b"}, settings: []string{"type"}, build: build,
		description: "SQL's `a " + symbol + " b`, with a result of the given type.",
	}
}

// floatingArithmetic works on doubles even for FLOAT: one operation on two floats rounds to the same float either way.
func floatingArithmetic(result *codec.Format, operate func(a, b float64) float64) body {
	return func(operands []any) (any, error) {
		a, b, err := both(operands, func(v any) (float64, error) { return floating(result.Kind, v) })
		if err != nil {
			return nil, err
		}
		x := operate(a, b)
		if result.Kind == codec.Float {
			x = float64(float32(x))
		}
		return conform(result, spellFloating(x))
	}
}

func exactArithmetic(result *codec.Format, operate decimalOperator) body {
	return func(operands []any) (any, error) {
		a, b, err := both(operands, decimal)
		if err != nil {
			return nil, err
		}
		var x apd.Decimal
		if _, err := operate(&x, a, b); err != nil {
			return nil, err
		}
		return conform(result, x.String())
	}
}

// maxNumberText is well past the 38 digits of a DECIMAL.
const maxNumberText = 100

func decimal(v any) (*apd.Decimal, error) {
	if text, err := spell(v); err == nil && len(text) <= maxNumberText {
		if d, _, err := apd.NewFromString(text); err == nil && d.Form == apd.Finite {
			return d, nil
		}
	}
	return nil, errors.New("an operand is not an exact number")
}
