package changelog

import (
	"encoding/base64"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEncodings(t *testing.T) {
	for _, c := range [][3]string{
		{"base64_decimal(2)", `"/w=="`, `-0.01`},
		{"base64_decimal(2)", `"AA=="`, `0.00`},
		{"base64_decimal(-2)", `"AA=="`, `0`},
		{"base64_decimal(-2)", `"DA=="`, `1200`},
		{"base64_decimal(0)", `"AP\/\/\/\/\/\/\/\/\/\/"`, `18446744073709551615`},
		{"base64_decimal(99)", `""`, ``},
		{"variable_decimal", `{"scale":3,"value":"BNI="}`, `1.234`},
		{"variable_decimal", `{"scale":2000000000,"value":"BNI="}`, ``},
		{"variable_decimal", `{"value":"BNI="}`, ``},
		{"epoch_days", `-1`, `"1969-12-31"`},
		{"epoch_days", `"2020-01-02"`, `"2020-01-02"`},
		{"epoch_days", `1.5`, ``},
		{"epoch_ms", `-1`, `"1969-12-31T23:59:59.999Z"`},
		{"epoch_ms", `"1000"`, `"1970-01-01T00:00:01Z"`},
		{"epoch_ns", `1577934245000000001`, `"2020-01-02T03:04:05.000000001Z"`},
		{"time_ms", `11045678`, `"03:04:05.678"`},
		{"time_us", `-3020399000000`, `"-838:59:59"`},
		{"time_ns", `1`, `"00:00:00.000000001"`},
		{"latin1", `"€"`, ``},
	} {
		decode, err := parseEncoding(c[0])
		require.NoError(t, err)
		got, err := decode(nil, value{raw: []byte(c[1])})
		require.Equal(t, c[2] == "", err != nil, c)
		require.Equal(t, c[2], string(got), c)
	}
}

func TestDecimalsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		magnitude := rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "magnitude")
		scale := rapid.IntRange(0, 50).Draw(t, "scale")
		unscaled := new(big.Int).SetBytes(magnitude)
		if rapid.Bool().Draw(t, "negative") {
			unscaled.Neg(unscaled)
		}
		width := len(magnitude) + 1
		stored := new(big.Int).Mod(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*width))).FillBytes(make([]byte, width))
		divisor, _ := new(big.Int).SetString("1"+strings.Repeat("0", scale), 10)

		got, err := appendDecimal(nil, base64.StdEncoding.AppendEncode(nil, stored), int64(scale))
		require.NoError(t, err)
		require.Equal(t, new(big.Rat).SetFrac(unscaled, divisor).FloatString(scale), string(got))
	})
}
