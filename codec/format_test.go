package codec

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func throughCell(t require.TestingT, f *Format, json string) (string, error) {
	cell, err := encode(f, valueOf(t, json))
	if err != nil {
		return "", err
	}
	out, err := f.AppendJSON(nil, cell)
	require.NoError(t, err)
	return string(out), nil
}

func TestValuesAsPeopleSendThem(t *testing.T) {
	for _, c := range []struct {
		typ, want string
		spellings []string
	}{
		{"INT", `1000`, []string{`1000`, `1000.0`, `1e3`, `"1000"`, `" +1000 "`, `"01000"`, `"1000."`, `10000E-1`}},
		{"INT", `null`, []string{`null`, `""`, `"  "`}},
		{"BOOLEAN", `true`, []string{`true`, `1`, `"1"`, `"TRUE"`, `" True"`}},
		{"BOOLEAN", `false`, []string{`false`, `0`, `"0"`, `"False"`}},
		{"DECIMAL(5,2)", `0.50`, []string{`0.5`, `".5"`, `0.495`, `5e-1`, `"0.50499999999999999999999999999999999999999999"`}},
		{"DECIMAL(5,2)", `0.00`, []string{`-0.001`, `0e999999999999`, `1e-999999999999`}},
		{"DOUBLE", `"-Infinity"`, []string{`"-Infinity"`, `"-inf"`}},
		{"BYTES", `"+/8="`, []string{`"+/8="`, `"+/8"`, `"-_8="`}},
		{"DATE", `"2020-01-02"`, []string{`"2020-01-02"`, `"2020/1/2"`, `"2020-01-02T00:00:00Z"`, `"2020-01-02 00:00:00+09:00"`, `18263`}},
		{"TIME(3)", `"03:04:00.000"`, []string{`"3:04"`, `"03:04:00"`, `"03:04:00.0009"`, `11040000`}},
		{"TIMESTAMP(3)", `"2020-01-02T03:04:05.600Z"`, []string{
			`"2020-01-02 03:04:05.6"`, `"2020-01-02T03:04:05.600999999Z"`, `"2020-01-02t03:04:05,6z"`, `"2020-01-02:03:04:05.6"`,
			`"2020-01-02T04:04:05.6+01:00"`, `"2020-01-01 21:34:05.6 -0530"`, `"2020-01-02 04:04:05.6+01"`, `"2020-01-02 03:04:05.6 UTC"`,
			`"2020-01-02T04:04:05.6+01:00[Europe/Paris]"`, `1577934245600`, `"1577934245600"`, `1.5779342456e12`,
		}},
		{"STRING", `"[12345678901234567890.123,\"\\u001F\"]"`, []string{`[ 12345678901234567890.123, "\u001f" ]`}},
	} {
		for _, spelling := range c.spellings {
			got, err := throughCell(t, format(t, c.typ), spelling)
			require.NoError(t, err, "%s %s", c.typ, spelling)
			assert.Equal(t, c.want, got, "%s %s", c.typ, spelling)
		}
	}
}

func TestNoValueChangesSilently(t *testing.T) {
	for _, c := range []struct {
		typ, json string
		want      error
	}{
		{"TINYINT", `128`, errOverflow}, {"BIGINT", `9223372036854775808`, errOverflow}, {"INT", `1e999999999999`, errOverflow},
		{"INT", `1.5`, errFraction}, {"INT", `"1,234"`, errComma}, {"DOUBLE", `"1,5"`, errComma}, {"INT", `"12abc"`, errNotNumber},
		{"INT", `true`, errNotNumber}, {"INT", `"-"`, errNotNumber}, {"INT", `[1]`, errTree},
		{"DECIMAL(4,2)", `99.995`, errOverflow}, {"FLOAT", `1e39`, errOverflow},
		{"BOOLEAN", `"yes"`, errNotBoolean}, {"BOOLEAN", `2`, errNotBoolean}, {"BYTES", `"a b!"`, errNotBase64}, {"BYTES", `1234`, errNotBase64},
		{"DATE", `"2023-02-29"`, errNoSuchDate}, {"DATE", `"0000-00-00"`, errNoSuchDate}, {"DATE", `"01/02/2024"`, errNotDate},
		{"DATE", `"2020-01-02 03:00"`, errTimeInDate}, {"DATE", `"45000"`, errCompactDigit}, {"DATE", `1577934245600`, errYear},
		{"TIME", `"24:00:00"`, errNoSuchTime}, {"TIME", `"3:04 PM"`, errNotTime},
		{"TIMESTAMP(3)", `"2020-01-02 03:04:05 PM"`, errNotZone}, {"TIMESTAMP(3)", `"2020-01-02 03:04:05 CET"`, errNotZone},
		{"TIMESTAMP(3)", `20200102030405`, errCompactDigit}, {"TIMESTAMP(3)", `1577934245600000`, errYear},
	} {
		_, err := throughCell(t, format(t, c.typ), c.json)
		require.ErrorIs(t, err, c.want, "%s %s", c.typ, c.json)
	}
}

func TestUnits(t *testing.T) {
	for unit, json := range map[Unit]string{Seconds: `-0.0005`, Millis: `-1`, Micros: `-1`, Nanos: `-999999`} {
		f := format(t, "TIMESTAMP(3)")
		f.Unit = unit
		got, err := throughCell(t, f, json)
		require.NoError(t, err)
		assert.JSONEq(t, `"1969-12-31T23:59:59.999Z"`, got)
	}
}

func TestTextEncoding(t *testing.T) {
	for _, c := range []struct{ typ, json, cell string }{
		{"INT", `1e3`, "1000"}, {"DECIMAL(6,2)", `-0.5`, "-0.50"}, {"BOOLEAN", `1`, "true"}, {"DOUBLE", `1e7`, "1.0E7"},
		{"TIMESTAMP(3)", `0`, "1970-01-01 00:00:00.000"}, {"TIMESTAMP_LTZ(0)", `0`, "1970-01-01T00:00:00Z"},
	} {
		binary, text := format(t, c.typ), format(t, c.typ)
		text.AsText = true
		cell, err := encode(text, valueOf(t, c.json))
		require.NoError(t, err)
		assert.Equal(t, c.cell, string(cell))
		want, _ := throughCell(t, binary, c.json)
		got, _ := throughCell(t, text, c.json)
		assert.Equal(t, want, got)
	}
}

func TestAMisfitCellSuggestsItsTypeAndHidesItsValue(t *testing.T) {
	for _, c := range []struct{ typ, cell, want string }{
		{"INT", "12345", "encoding: text"},
		{"INT", "\x00\x00\x00\x00\x00\x00\x00\x07", "BIGINT"},
		{"DECIMAL(12,2)", "\x00\x00\x00\x00\x00\x00\x00\x07", "BIGINT"},
		{"DECIMAL(12,2)", "12345", "encoding: text"},
		{"BIGINT", "\x00\x00\x00\x02\x07", "DECIMAL(38,2)"},
		{"BOOLEAN", "0", "encoding: text"},
		{"STRING", "12345\xff\xfe", "BYTES"},
		{"TIMESTAMP(3)", "\x7f\x00\x00\x00\x00\x00\x00\x00", "BIGINT"},
	} {
		_, err := format(t, c.typ).AppendJSON(nil, []byte(c.cell))
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "12345")
	}
}

func TestEveryStringSurvivesAnyNullLiteral(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune("nul\x00")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		f, s := &Format{NullLiteral: text.Draw(t, "literal")}, text.Draw(t, "s")
		cell, err := f.AppendCell(nil, Value{Form: Text, Data: []byte(s)})
		require.NoError(t, err)
		json, err := f.AppendJSON(nil, cell)
		require.NoError(t, err)
		require.Equal(t, Text, valueOf(t, string(json)).Form)
		require.Equal(t, s, string(valueOf(t, string(json)).Data))
	})
}

func drawDecimal(t *rapid.T, label string) string {
	return rapid.StringMatching(`-?(0|[1-9][0-9]{0,39})(\.[0-9]{1,40})?(e-?[0-9])?`).Draw(t, label)
}

// rounded is the reference: FloatString rounds half away from zero.
func rounded(value *big.Rat, t Type) (text string, fits bool) {
	text = value.FloatString(t.Scale)
	digits := strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0")
	if digits == "" {
		text = strings.TrimPrefix(text, "-")
	}
	return text, len(digits) <= t.Precision
}

func TestDecimalsAgreeWithBigRat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		precision := rapid.SampledFrom([]int{1, 9, 18, 19, 20, 38}).Draw(t, "precision")
		f := format(t, fmt.Sprintf("DECIMAL(%d,%d)", precision, rapid.IntRange(0, precision).Draw(t, "scale")))
		var cells [][]byte
		var values []*big.Rat
		for _, label := range []string{"a", "b"} {
			json := drawDecimal(t, label)
			exact, _ := new(big.Rat).SetString(json)
			want, fits := rounded(exact, f.Type)
			got, err := throughCell(t, f, json)
			if require.Equal(t, fits, err == nil); !fits {
				return
			}
			require.Equal(t, want, got)
			cell, _ := encode(f, valueOf(t, json))
			exact.SetString(want)
			cells, values = append(cells, cell), append(values, exact)
		}
		require.Equal(t, values[0].Cmp(values[1]), f.Compare(cells[0], cells[1]))
		want, fits := rounded(new(big.Rat).Add(values[0], values[1]), f.Type)
		sum, err := f.AppendSum(nil, cells[0], cells[1])
		if require.Equal(t, fits, err == nil); fits {
			got, _ := f.AppendJSON(nil, sum)
			require.Equal(t, want, string(got))
		}

		other := format(t, fmt.Sprintf("DECIMAL(38,%d)", rapid.IntRange(0, 38).Draw(t, "other scale")))
		want, fits = rounded(values[0], other.Type)
		got, err := other.AppendJSON(nil, cells[0])
		if require.Equal(t, fits, err == nil); fits {
			require.Equal(t, want, string(got))
		}
	})
}

func TestIntegerSumsOverflowExactlyWhenTheyDoNotFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := format(t, rapid.SampledFrom([]string{"TINYINT", "INT", "BIGINT"}).Draw(t, "type"))
		width := kinds[f.Kind].width
		a, b := rapid.Int64().Draw(t, "a")>>(64-8*width), rapid.Int64().Draw(t, "b")>>(64-8*width)
		want, wantErr := strconv.ParseInt(new(big.Int).Add(big.NewInt(a), big.NewInt(b)).String(), 10, 8*width)
		sum, err := f.AppendSum(nil, appendSigned(nil, a, width), appendSigned(nil, b, width))
		if require.Equal(t, wantErr == nil, err == nil); err == nil {
			require.Equal(t, want, readSigned(sum))
		}
	})
}

func TestTimestampsAgreeWithTheTimePackage(t *testing.T) {
	f := format(t, "TIMESTAMP_LTZ(3)")
	rapid.Check(t, func(t *rapid.T) {
		instant := time.UnixMilli(rapid.Int64Range((minDay+1)*millisPerDay, (maxDay-1)*millisPerDay).Draw(t, "millis"))
		zone := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "offset"))
		got, err := throughCell(t, f, strconv.Quote(instant.In(zone).Format(time.RFC3339Nano)))
		require.NoError(t, err)
		require.Equal(t, instant.UTC().Format(`"2006-01-02T15:04:05.000Z"`), got)
	})
}

func TestCommonValuesAllocateNothing(t *testing.T) {
	e, doc := NewExtractor([]Path{{"s"}, {"n"}, {"o", "d"}, {"t"}}), []byte(`{"s":"a\n","n":12,"x":[1],"o":{"d":1.25},"t":"2020-01-02 03:04:05.678"}`)
	formats := []*Format{format(t, "STRING"), format(t, "INT"), format(t, "DECIMAL(12,2)"), format(t, "TIMESTAMP(3)")}
	cell, json := make([]byte, 0, 64), make([]byte, 0, 64)
	var failure error
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		failure = e.Read(doc)
		for i, f := range formats {
			cell, _ = f.AppendCell(cell[:0], e.Value(i))
			json, _ = f.AppendJSON(json[:0], cell)
		}
	}))
	require.NoError(t, failure)
	assert.JSONEq(t, `"2020-01-02T03:04:05.678Z"`, string(json))
}

func fuzzedFormat(kind, flags uint8) *Format {
	f := &Format{Type: Type{Kind: Kind(int(kind) % len(kinds)), Precision: 3}, AsText: flags&1 != 0, NullLiteral: "null"}
	if f.Kind == Decimal {
		f.Precision, f.Scale = 38, int(flags>>1)%39
	} else if f.Kind.IsTemporal() {
		f.Unit = Unit(flags>>1) % 5
	}
	return f
}

func FuzzCell(f *testing.F) {
	f.Add(uint8(Decimal), uint8(4), []byte{0, 0, 0, 2, 0x7f})
	f.Add(uint8(Timestamp), uint8(1), []byte("2020-01-02 03:04:05.678+01:00"))
	f.Fuzz(func(t *testing.T, kind, flags uint8, data []byte) {
		format := fuzzedFormat(kind, flags)
		if json, err := format.AppendJSON(nil, data); err == nil {
			require.True(t, jsontext.Value(json).IsValid())
			_, err := encode(format, valueOf(t, string(json)))
			require.NoError(t, err, "what was read can be written")
		}
		if cell, err := encode(format, Value{Form: Raw, Data: data}); err == nil {
			require.NoError(t, format.Check(cell), "what was written can be read")
		}
	})
}
