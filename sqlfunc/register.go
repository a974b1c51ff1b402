// Package sqlfunc registers the Bloblang functions that give expressions Flink SQL's meaning: nulls that spread,
// three-valued logic, exact decimals and casts. `connect from-flink` writes calls to them.
//
// A value is in the JSON form that the HBase components emit: a number is a json.Number and a time is text. Where
// Flink wraps an integer or turns a decimal that overflows into null, these functions fail. No error holds a value.
package sqlfunc

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"

	"github.com/connect/connect/codec"
)

// A function's operands are evaluated for each message. Its settings are constant strings, read once by build.
type function struct {
	name, description string
	operands          []string
	settings          []string
	build             func(settings []string) (body, error)

	// decided, if set, sees the first operand. If it returns true, that is the result and the rest are not evaluated.
	decided func(first any) bool
	// seesNull is false if any null operand makes the result null.
	seesNull bool
}

type body func(operands []any) (any, error)

func plain(b body) func([]string) (body, error) {
	return func([]string) (body, error) { return b, nil }
}

func init() {
	for _, group := range [][]function{castFunctions, numberFunctions, logicFunctions, textFunctions} {
		for _, f := range group {
			spec := bloblang.NewPluginSpec().Category("Flink SQL").Description(f.description)
			for _, name := range f.operands {
				spec.Param(bloblang.NewQueryParam(name, true))
			}
			for _, name := range f.settings {
				spec.Param(bloblang.NewStringParam(name))
			}
			bloblang.MustRegisterAdvancedFunction(f.name, spec, f.construct)
		}
	}
}

func (f function) construct(params *bloblang.ParsedParams) (bloblang.AdvancedFunction, error) {
	var err error
	queries := make([]*bloblang.ExecFunction, len(f.operands))
	for i, name := range f.operands {
		if queries[i], err = params.GetQuery(name); err != nil {
			return nil, err
		}
	}
	settings := make([]string, len(f.settings))
	for i, name := range f.settings {
		if settings[i], err = params.GetString(name); err != nil {
			return nil, err
		}
	}
	run, err := f.build(settings)
	if err != nil {
		return nil, err
	}
	return func(ctx *bloblang.ExecContext) (any, error) {
		operands := make([]any, len(queries))
		for i, query := range queries {
			v, err := ctx.Exec(query)
			if err != nil || v == nil && !f.seesNull || i == 0 && f.decided != nil && f.decided(v) {
				return v, err
			}
			operands[i] = v
		}
		result, err := run(operands)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		return result, nil
	}, nil
}

func parseFormat(text string) (*codec.Format, error) {
	t, err := codec.ParseType(text)
	return &codec.Format{Type: t}, err
}
