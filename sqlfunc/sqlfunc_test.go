package sqlfunc

import (
	"encoding/json"
	"fmt"
	"math/big"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// run returns an expression's value as JSON.
func run(t require.TestingT, expression string) (string, error) {
	executor, err := bloblang.Parse("root = [" + expression + "]")
	require.NoError(t, err, expression)
	result, err := executor.Query(map[string]any{"secret": "hunter2"})
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(result.([]any)[0])
	return string(text), err
}

func TestThreeValuedLogic(t *testing.T) {
	// In this order, AND is the lesser of two values and OR the greater.
	truths := []string{"false", "null", "true"}
	for i, a := range truths {
		got, err := run(t, "sql_not("+a+")")
		require.NoError(t, err)
		assert.Equal(t, truths[2-i], got)
		for j, b := range truths {
			got, err := run(t, fmt.Sprintf("[sql_and(%[1]s, %[2]s), sql_or(%[1]s, %[2]s)]", a, b))
			require.NoError(t, err)
			assert.Equal(t, "["+truths[min(i, j)]+","+truths[max(i, j)]+"]", got, "%s, %s", a, b)
		}
	}
}

func TestAnOperandThatCannotMatterIsNotEvaluated(t *testing.T) {
	got, err := run(t, `[sql_and(false, throw("x")), sql_or(true, throw("x")), sql_coalesce(0, throw("x"))]`)
	require.NoError(t, err)
	assert.Equal(t, "[false,true,0]", got)
}

func TestJSONHasFlinksEscapes(t *testing.T) {
	got, err := run(t, `[sql_json("é😀<\"\n\x1f\u2028"), sql_json(null), sql_json(-1)]`)
	require.NoError(t, err)
	want, _ := json.Marshal([]string{`"é\uD83D\uDE00<\"\n\u001F` + "\u2028" + `"`, "null", "-1"})
	assert.Equal(t, string(want), got)
}

func TestFaultsAreErrorsWithoutTheValue(t *testing.T) {
	for expression, want := range map[string]string{
		`sql_add(2147483647, 1, "INT")`:                  "out of range",
		`sql_divide(-128, -1, "TINYINT")`:                "out of range",
		`sql_multiply("99.9", 10, "DECIMAL(3,1)")`:       "out of range",
		`sql_divide(1, 0, "DECIMAL(10,2)")`:              "division by zero",
		`sql_divide(1, 0, "INT")`:                        "division by zero",
		`sql_add(this.secret, 1, "INT")`:                 "not an exact number",
		`sql_cast(300, "INT", "TINYINT")`:                "out of range",
		`sql_cast("NaN", "DOUBLE", "INT")`:               "not a number",
		`sql_cast(this.secret, "STRING", "DOUBLE")`:      "not a number",
		`sql_cast(this.secret, "STRING", "BOOLEAN")`:     "not true",
		`sql_cast(this.secret, "STRING", "DATE")`:        "not a date",
		`sql_coalesce(sql_read(this.secret, "INT"), 0)`:  "not a number",
		`sql_read(1.5, "INT")`:                           "fraction",
		`sql_and(this.secret, true)`:                     "not a boolean",
		`sql_concat(["a", 1])`:                           "not a string",
		`sql_substring(this.secret, this.secret, 1)`:     "type INT",
		`sql_compare(this.secret, true, "=", "BOOLEAN")`: "not a boolean",
	} {
		_, err := run(t, expression)
		require.ErrorContains(t, err, want, expression)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestBadSettingsFailWhenTheMappingIsParsed(t *testing.T) {
	for expression, want := range map[string]string{
		`sql_read(1, "LONG")`:               "write BIGINT",
		`sql_cast(1.5, "DOUBLE", "STRING")`: "no cast from DOUBLE to STRING",
		`sql_compare(1, 2, "==", "INT")`:    "unknown operator",
		`sql_remainder(1, 2, "DOUBLE")`:     "cannot give DOUBLE",
	} {
		_, err := bloblang.Parse("root = " + expression)
		assert.ErrorContains(t, err, want)
	}
}

func TestDecimalsAgreeWithExactFractions(t *testing.T) {
	operators := map[string]func(z, x, y *big.Rat) *big.Rat{
		"sql_add": (*big.Rat).Add, "sql_subtract": (*big.Rat).Sub, "sql_multiply": (*big.Rat).Mul, "sql_divide": (*big.Rat).Quo,
	}
	operand := rapid.StringMatching(`-?[1-9][0-9]{0,11}\.[0-9]{1,6}`)
	rapid.Check(t, func(t *rapid.T) {
		a, b, scale := operand.Draw(t, "a"), operand.Draw(t, "b"), rapid.IntRange(0, 10).Draw(t, "scale")
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		for name, operate := range operators {
			got, err := run(t, fmt.Sprintf(`%s(%q, %q, "DECIMAL(38,%d)")`, name, a, b, scale))
			require.NoError(t, err)
			rounded, _ := new(big.Rat).SetString(operate(new(big.Rat), x, y).FloatString(scale)) // halves go away from zero
			require.Equal(t, rounded.FloatString(scale), got, name)
		}
	})
}
