package fromflink

import (
	"encoding/json"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	sampleTable = `SET 'table.local-time-zone' = 'UTC';
CREATE TABLE t (s STRING, n STRING, i INT, b BIGINT, y TINYINT, d DECIMAL(12,2), w DECIMAL(38,10), f FLOAT, x DOUBLE, ts TIMESTAMP(3),
  t0 TIMESTAMP(0), dt DATE, z INT, o BOOLEAN, m INT, j STRING, nul STRING, ni INT, r ROW<a INT, g ROW<h STRING>>) WITH (` + kafkaOptions + ");\n"
	sampleRow = `{"s": "héllo😀w", "n": " 12.7 ", "i": 7, "b": -9000000000, "y": 100, "d": -12.345, "w": "1234567890123456789012.1234567891",
"f": 1.1, "x": 2.5, "ts": "2020-01-02 03:04:05.678", "t0": "2020-01-02 03:04:05.6", "dt": "2020-01-02", "z": 0, "o": true, "m": -2,
"j": 1.50, "nul": null, "r": {"a": 1}}`
)

// evaluate runs a query's last mapping on a message and returns the JSON of its one column.
func evaluate(t require.TestingT, script, message string) string {
	processors := lookUp(parsed(t, script), "pipeline", "processors").([]any)
	executor, err := bloblang.Parse(lookUp(processors[len(processors)-1], "mapping").(string))
	require.NoError(t, err)
	result, err := service.NewMessage([]byte(message)).BloblangQuery(executor)
	require.NoError(t, err)
	text, err := result.AsBytes()
	require.NoError(t, err)
	var row map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &row))
	require.Len(t, row, 1)
	for _, v := range row {
		text = v
	}
	return string(text)
}

// tests/flink holds the same rules against Flink itself.
func TestExpressionsKeepTheirMeaning(t *testing.T) {
	for expression, want := range map[string]string{
		"d":          "-12.35",
		"j":          `"1.50"`,
		"d / i":      "-1.7642857142857",
		"d * 1.0":    "-12.350",
		"d + 0.000":  "-12.350",
		"w / d":      "-99965011346028889798.55250662",
		"w * d":      "-15246913443024691344299.724691",
		"1 / 3.0":    "0.333333",
		"i / m":      "-3",
		"i % m":      "1",
		"MOD(i, d)":  "7.00",
		"-d":         "12.35",
		"-y":         "-100",
		"i + ni":     "null",
		"x / z":      `"Infinity"`,
		"x * d":      "-30.875",
		"f + b":      "-9.0E9",
		"f = 1.1":    "false",
		"x = 2.5":    "true",
		"d < -12.34": "true",

		"b + 1 > b":                          "true",
		"s > 'héllo～'":                       "true",
		"ts > '2020-01-01'":                  "true",
		"t0 < ts":                            "true",
		"dt = DATE '2020-1-2'":               "true",
		"i IN (1, ni)":                       "null",
		"i IN (ni, 1, 7)":                    "true",
		"i NOT IN (1, 2)":                    "true",
		"i BETWEEN 7 AND 7.5":                "true",
		"ni > 1 OR o":                        "true",
		"NOT (ni > 1)":                       "null",
		"(ni > 1) IS NOT TRUE":               "true",
		"ni IS DISTINCT FROM i":              "true",
		"ni IS NOT DISTINCT FROM ni":         "true",
		"z <> 0 AND i / z > 1":               "false",
		"r.g IS NULL AND r.g.h IS NULL":      "true",
		"r":                                  `{"a":1,"g":null}`,
		"COALESCE(ni, i, d)":                 "7.00",
		"IFNULL(nul, 'x')":                   `"x"`,
		"NULLIF(i, 7.0)":                     "null",
		"IF(ni > 1, 1, 2)":                   "2",
		"CASE WHEN o THEN 1 ELSE d END":      "1.00",
		"CASE i WHEN 1 THEN 'a' END":         "null",
		"CASE WHEN z <> 0 THEN i / z END":    "null",
		"CASE WHEN o THEN 'a' ELSE 'bc' END": `"a"`,

		"CONCAT(s, nul)":                `null`,
		"CONCAT('%s', 'a') || '%d'":     `"%sa%d"`,
		"CONCAT_WS('-', j, nul, '', j)": `"1.50--1.50"`,
		"SUBSTRING(s, 0, 2)":            `"hé"`,
		"SUBSTRING(s, m)":               `"😀w"`,
		"SUBSTRING(s, -20, 18)":         `""`,
		"SUBSTRING(s, 2, m)":            `null`,
		"SUBSTRING(s FROM 6 FOR 1)":     `"😀"`,
		"MD5('a')":                      `"0cc175b9c0f1b6a831c399e269772661"`,
		"UPPER(s || 'ß')":               `"HÉLLO😀WSS"`,
		"CHAR_LENGTH(TRIM(n))":          `4`,

		"CAST(n AS INT)":                                "12",
		"CAST(n AS DECIMAL(5,0))":                       "13",
		"CAST(d AS INT)":                                "-12",
		"CAST(x AS DECIMAL(3,0))":                       "3",
		"CAST(f AS DECIMAL(20,12))":                     "1.100000023842",
		"CAST(f AS DOUBLE)":                             "1.100000023841858",
		"CAST(o AS STRING)":                             `"TRUE"`,
		"CAST(b AS VARCHAR(3))":                         `"-90"`,
		"CAST(i AS CHAR(3))":                            `"7  "`,
		"CAST('Y' AS BOOLEAN)":                          `true`,
		"CAST(t0 AS STRING)":                            `"2020-01-02 03:04:05.6"`,
		"CAST(TIMESTAMP '1960-01-01 01:00:00' AS DATE)": `"1960-01-02"`,
		"CAST(ts AS DATE)":                              `"2020-01-02"`,
		"CAST(ts AS TIMESTAMP(1))":                      `"2020-01-02T03:04:05.600Z"`,
		"CAST(CAST(dt AS TIMESTAMP(3)) AS STRING)":      `"2020-01-02 00:00:00.000"`,
	} {
		t.Run(expression, func(t *testing.T) {
			assert.Equal(t, want, evaluate(t, sampleTable+"SELECT "+expression+" FROM t", sampleRow))
		})
	}
}
