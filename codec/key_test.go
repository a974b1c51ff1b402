package codec

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func keyOf(t *testing.T, parts []KeyPart, separator string, salt Salt, jsons ...string) (string, error) {
	key, err := NewKey(parts, separator, salt)
	require.NoError(t, err)
	var values []Value
	for _, json := range jsons {
		values = append(values, valueOf(t, json))
	}
	stored, err := key.Append(nil, values)
	return string(stored), err
}

func TestKeyBytes(t *testing.T) {
	text, long := KeyPart{}, KeyPart{Format: *format(t, "BIGINT"), Reverse: true}
	key, err := keyOf(t, []KeyPart{text}, "|", Salt{HexChars: 2, Parts: 1}, `"abc"`)
	require.NoError(t, err)
	assert.Equal(t, "90|abc", key) // the MD5 of abc starts with 90

	key, err = keyOf(t, []KeyPart{{Reverse: true}, long}, "", Salt{}, `"aéb"`, `1`)
	require.NoError(t, err)
	assert.Equal(t, "béa\x7f\xff\xff\xff\xff\xff\xff\xfe", key)

	long.AsText = true
	key, err = keyOf(t, []KeyPart{text, long}, "_", Salt{HexChars: 1, Parts: 1}, `"abc"`, `7`)
	require.NoError(t, err)
	assert.Equal(t, "9_abc_9223372036854775800", key)
}

func TestKeysThatCannotBeStored(t *testing.T) {
	for _, json := range []string{`null`, `""`} {
		_, err := keyOf(t, []KeyPart{{}}, "|", Salt{HexChars: 2, Parts: 1}, json)
		require.ErrorIs(t, err, ErrNoKey)
	}
	_, err := keyOf(t, []KeyPart{{}}, "", Salt{}, strconv.Quote(strings.Repeat("k", MaxKeyBytes+1)))
	require.ErrorContains(t, err, "32767")
	_, err = keyOf(t, []KeyPart{{}, {}}, "::", Salt{}, `"a:"`, `"b"`)
	require.ErrorContains(t, err, "ambiguous")
	_, err = NewKey([]KeyPart{{}, {}}, "", Salt{})
	require.ErrorContains(t, err, "separator")
}

// Since every key splits back into its own values, no two lists of values share one.
func TestKeysSplitBackIntoTheirValues(t *testing.T) {
	text := rapid.StringOfN(rapid.SampledFrom([]rune("a|é-1")), 0, 3, -1)
	rapid.Check(t, func(t *rapid.T) {
		var parts []KeyPart
		var values []Value
		var want []string
		for range rapid.IntRange(1, 4).Draw(t, "parts") {
			f := format(t, rapid.SampledFrom([]string{"STRING", "CHAR(2)", "INT"}).Draw(t, "type"))
			f.AsText = rapid.Bool().Draw(t, "text")
			json := strconv.Quote(text.Draw(t, "string"))
			if f.Kind == Int {
				json = strconv.Itoa(int(rapid.Int32().Draw(t, "int")))
			}
			parts, values, want = append(parts, KeyPart{*f, rapid.Bool().Draw(t, "reverse")}), append(values, valueOf(t, json)), append(want, json)
		}
		salt := rapid.SampledFrom([]Salt{{}, {2, 1}, {3, len(parts)}}).Draw(t, "salt")
		key, err := NewKey(parts, rapid.SampledFrom([]string{"", "|", "||", "-"}).Draw(t, "separator"), salt)
		if err != nil {
			return
		}
		stored, err := key.Append([]byte("before"), values)
		if err != nil {
			require.Equal(t, "before", string(stored))
			return
		}
		split, err := key.Split(nil, stored[len("before"):])
		require.NoError(t, err)
		for i := range parts {
			json, err := key.AppendPartJSON(nil, i, split[i])
			require.NoError(t, err)
			require.Equal(t, want[i], string(json))
		}
	})
}
