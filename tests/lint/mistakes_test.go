package lint

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A mistake is a file, the line that lint must point at, and the words that must say what to fix.
type mistake struct {
	text string
	line int
	fix  string
}

// check lints all the files in one run.
func check(t *testing.T, mistakes ...mistake) {
	t.Parallel()
	files := map[string]string{}
	for i, m := range mistakes {
		files[fmt.Sprintf("m%d.yaml", i)] = m.text
	}
	complaints, passed := lint(t, files)
	require.False(t, passed)
	for i, m := range mistakes {
		about := strings.Join(regexp.MustCompile(fmt.Sprintf(`(?m)^m%d\.yaml.*$`, i)).FindAllString(complaints, -1), "\n")
		assert.Regexp(t, fmt.Sprintf(`\(%d,\d+\) .*%s`, m.line, regexp.QuoteMeta(m.fix)), about, m.text)
	}
}

// component has its name on line 2, its table on line 4, and the given lines from line 5.
func component(section, name string, lines ...string) string {
	return section + ":\n  " + name + ":\n    zookeeper_quorum: zk\n    table: t\n    " + strings.Join(lines, "\n    ") + "\n"
}

const key, columns = "row_key: { field: id }", "families: { f: { n: INT } }"

func upsert(lines ...string) string { return component("output", "hbase_upsert", lines...) }

func TestAMistakeInAColumnHasItsOwnLine(t *testing.T) {
	family := func(lines ...string) string { return upsert(append([]string{key, "families:", "  f:"}, lines...)...) }
	check(t,
		mistake{family("    a: INT", "    b: STRNG"), 9, `unknown type "STRNG"; use STRING`},
		mistake{family("    a: INT", "    a: BIGINT"), 9, "column f:a is already declared on line 8"},
		mistake{family("    a: INT", "  f:", "    b: INT"), 9, "family f is already declared on line 7"},
		mistake{family("    a: { type: DECIMAL(12,2) }"), 8, `quote it, as in "DECIMAL(12,2)"`},
		mistake{upsert(key, "families:", "  f: { a: DECIMAL(12,2), b: INT }"), 7, `quote it, as in "DECIMAL(12,2)"`},
		mistake{family("    a: DECIMAL(39,2)"), 8, "must be 1 to 38"},
		mistake{family("    a: TIMESTAMP(6)"), 8, "write TIMESTAMP(3)"},
		mistake{family("    a: { type: INT, feild: x }"), 8, `unknown setting "feild"; use type, field`},
		mistake{family("    a: { type: INT, field: x, metadata: y }"), 8, "set only one of"},
		mistake{family("    a: { type: INT, unit: s }"), 8, "unit is for dates and times"},
		mistake{family("    a: { type: STRING, aggregate: sum }"), 8, "a sum needs a numeric type"},
	)
}

// The line is the component's first, and the text names the field.
func TestAMistakeInASettingIsNamedWithItsFix(t *testing.T) {
	const total, position = "families: { f: { n: { type: INT, aggregate: sum } } }", `position: { column: "f:p" }`
	check(t,
		mistake{upsert(key, columns, "nulls: ignore"), 3, `nulls: "ignore" is not one of write, skip, delete`},
		mistake{upsert(key, columns, "operation: remove"), 3, "it must be upsert, delete"},
		mistake{upsert(key, columns, "ttl: soon"), 3, `ttl: "soon" is not a duration; write it as 500ms`},
		mistake{upsert(key, columns, "max_in_flight: 0"), 3, "max_in_flight: must be at least 1"},
		mistake{upsert(key, columns, "batching:", "  count: 5", "  byte_size: lots"), 3, `batching.byte_size: "lots" is not a size; write it as 1000000`},
		mistake{upsert(key, columns, "dead_leter: { drop: {} }"), 7, "dead_leter"},
		mistake{upsert(key, columns, "tables: [other]"), 3, "does not list table t"},
		mistake{upsert(columns, "row_key: { parts: [{ field: a }, { field: b }] }"), 3, "set `separator`"},
		mistake{upsert(key, "families:", "  f: { n: INT }", "  g: { n: INT }"), 3, "give one a `field`, or set `shape: nested`"},
		mistake{upsert(key, `families: { f: { "n_${! this.page }": INT } }`), 3, "would be taken as it is typed"},
		mistake{upsert(columns, `row_key: { field: "${! this.id }" }`), 3, "use `mapping`"},
		mistake{upsert(key, total), 3, "position: aggregates need it"},
		mistake{upsert(key, total, position, "ttl: 1d"), 3, "totals cannot be exact beside `ttl`"},
		mistake{upsert(key, total, position, "timestamp: { field: at }"), 3, "totals cannot be exact beside `timestamp`"},
		mistake{component("input", "hbase_scan", key, columns, "start_row: b", "stop_row: a"), 3, "stop_row: must come after start_row"},
		mistake{"pipeline:\n  processors:\n    - hbase_lookup: { zookeeper_quorum: zk, table: t, " + key + ", " + columns + ", cache: { reload_interval: 1h } }", 3, "needs `full: true`"},
		mistake{"input:\n  redpanda:\n    seed_brokers: [b]\n    topics: [t]\n    start_offset: yesterday\n", 3, "is not earliest, latest, committed"},
		mistake{"input:\n  kafka_franz:\n    seed_brokers: [b]\n    topics: [t]\n    auto_replay_nacks: false\n", 3, "auto_replay_nacks: false would drop"},
	)
}
