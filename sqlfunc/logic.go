package sqlfunc

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/connect/connect/codec"
)

var logicFunctions = []function{
	connective("sql_and", false, "SQL's `AND`: false if either side is, else null if either is null."),
	connective("sql_or", true, "SQL's `OR`: true if either side is, else null if either is null."),
	{
		name: "sql_not", operands: []string{"a"}, description: "SQL's `NOT`.",
		build: plain(func(operands []any) (any, error) { return operands[0] == false, checkTruths(operands) }),
	},
	{
		name: "sql_coalesce", operands: []string{"a", "b"}, seesNull: true,
		description: "`a` unless it is null, else `b`. Unlike Bloblang's `|`, it does not hide an error in `a`.",
		decided:     func(a any) bool { return a != nil },
		build:       plain(func(operands []any) (any, error) { return operands[1], nil }),
	},
	{
		name: "sql_compare", operands: []string{"a", "b"}, settings: []string{"operator", "type"}, build: buildCompare,
		description: "Compares two values as the given type with `=`, `<>`, `<`, `<=`, `>` or `>=`. Integers and decimals compare exactly.",
	},
}

// connective builds AND or OR. Either side that equals dominant settles the result.
func connective(name string, dominant bool, description string) function {
	return function{
		name: name, description: description, operands: []string{"a", "b"}, seesNull: true,
		decided: func(a any) bool { return a == dominant },
		build: plain(func(operands []any) (any, error) {
			if operands[0] == nil && operands[1] != dominant {
				return nil, checkTruths(operands)
			}
			return operands[1], checkTruths(operands)
		}),
	}
}

func checkTruths(operands []any) error {
	if slices.ContainsFunc(operands, func(v any) bool { return v != nil && v != true && v != false }) {
		return errors.New("an operand is not a boolean")
	}
	return nil
}

// An order is how one value stands to another: -1, 0, 1, or unordered if either is NaN.
const unordered = 2

var ordersByOperator = map[string][]int{"=": {0}, "<>": {-1, 1, unordered}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func buildCompare(settings []string) (body, error) {
	orders, known := ordersByOperator[settings[0]]
	if !known {
		return nil, fmt.Errorf("unknown operator %q; use =, <>, <, <=, > or >=", settings[0])
	}
	f, err := parseFormat(settings[1])
	if f.Kind.IsTemporal() {
		f.Precision = 3 // so that every value is text of one width
	}
	return func(operands []any) (any, error) {
		order, err := compare(f, operands)
		return slices.Contains(orders, order), err
	}, err
}

func compare(f *codec.Format, operands []any) (int, error) {
	switch {
	case isFloating(f.Kind):
		a, b, err := both(operands, func(v any) (float64, error) { return floating(f.Kind, v) })
		if math.IsNaN(a) || math.IsNaN(b) {
			return unordered, err
		}
		return cmp.Compare(a, b), err
	case f.Kind.IsNumeric():
		a, b, err := both(operands, decimal)
		if err != nil {
			return 0, err
		}
		return a.Cmp(b), nil
	}
	a, b, err := both(operands, func(v any) (string, error) {
		v, err := conform(f, v)
		return fmt.Sprint(v), err
	})
	return cmp.Compare(a, b), err
}
