package codec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTypesAsFlinkSpellsThem(t *testing.T) {
	for text, want := range map[string]string{
		"string": "STRING", "VarChar(20)": "STRING", "char(3)": "CHAR(3)", "integer not null": "INT", "double  precision": "DOUBLE",
		"decimal": "DECIMAL(10,0)", "NUMERIC( 12 , 2 )": "DECIMAL(12,2)", "time": "TIME(0)", "timestamp (3)": "TIMESTAMP(3)",
		"TIMESTAMP(3) WITH LOCAL TIME ZONE": "TIMESTAMP_LTZ(3)", "timestamp(0) without time zone": "TIMESTAMP(0)",
		"INTERVAL DAY(2) TO SECOND(3)": "INTERVAL DAY TO SECOND", "interval month": "INTERVAL YEAR TO MONTH",
	} {
		assert.Equal(t, want, format(t, text).String(), text)
	}
}

func TestAWrongTypeNamesTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"DECIMAL(12": "quote it", "TIMESTAMP": "TIMESTAMP(3)", "long": "BIGINT", "ARRAY<INT>": "JSON text", "DECIMAL(39,0)": "1 to 38",
		"DECIMAL(2,3)": "scale", "INT(11)": "too many", "TIMESTAMP(3) WITH TIME ZONE": "TIMESTAMP_LTZ(3)", "": "unknown type",
	} {
		_, err := ParseType(text)
		require.ErrorContains(t, err, want, text)
	}
}

func FuzzParseType(f *testing.F) {
	f.Add("DECIMAL(12,2)")
	f.Add("timestamp(3) with local time zone")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := ParseType(text); err == nil {
			require.Equal(t, parsed, format(t, parsed.String()).Type)
		}
	})
}
