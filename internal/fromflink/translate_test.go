package fromflink

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/plan"
	_ "github.com/connect/connect/plugins/hbase"
	_ "github.com/connect/connect/plugins/kafka"
)

var rewrite = flag.Bool("rewrite", false, "write the golden pipelines anew")

const (
	kafkaOptions = `'connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = 'k:1', 'properties.group.id' = 'g', 'format' = 'json'`
	hbaseOptions = `'connector' = 'hbase-2.2', 'zookeeper.quorum' = 'zk'`

	// tables takes one line, so that a test's own statements start on line 2.
	tables = `CREATE TABLE src (k STRING, v INT, d DECIMAL(12,2), f FLOAT, x DOUBLE, ts TIMESTAMP(3), us TIMESTAMP, tags ARRAY<STRING>, p AS PROCTIME()) WITH (` + kafkaOptions + `);` +
		`CREATE TABLE dim (id STRING, a ROW<a1 STRING, a2 STRING>, b ROW<b1 INT>) WITH (` + hbaseOptions + `, 'table-name' = 'dim');` +
		`CREATE TABLE dst (id STRING, c ROW<n DECIMAL(12,1)>) WITH (` + hbaseOptions + `, 'table-name' = 'dst');` +
		`CREATE TABLE cdc (k STRING PRIMARY KEY NOT ENFORCED, other STRING, v INT) WITH (` + kafkaOptions + `, 'format' = 'canal-json');` + "\n"
)

// lint checks a pipeline as `connect lint` does, with every variable that it lists set to an awkward value.
func lint(t require.TestingT, p *Pipeline) {
	text := string(p.YAML)
	for _, name := range p.Variables {
		text = strings.ReplaceAll(text, "${"+name+"}", `a: "b' #c`)
	}
	lints, err := service.GlobalEnvironment().FullConfigSchema("", "").NewStreamConfigLinter().SetRejectDeprecated(true).LintYAML([]byte(text))
	require.NoError(t, err, text)
	require.Empty(t, lints, text)

	var document yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	schema := service.GlobalEnvironment().FullConfigSchema("", "")
	planned, err := plan.Build(plan.Config{Schema: schema, Pipelines: []*yaml.Node{&document}, DefaultThreads: 1})
	require.NoError(t, err, text)
	require.Empty(t, planned.Refusals, text)
}

// parsed translates and lints a script, and returns the pipeline's tree.
func parsed(t require.TestingT, script string) (tree any) {
	p, err := Translate(script)
	require.NoError(t, err)
	lint(t, p)
	require.NoError(t, yaml.Unmarshal(p.YAML, &tree))
	return tree
}

func lookUp(tree any, path ...string) any {
	for _, key := range path {
		object, _ := tree.(map[string]any)
		tree = object[key]
	}
	return tree
}

func compact(tree any) string {
	text, _ := json.Marshal(tree)
	return strings.ReplaceAll(string(text), `"`, "")
}

func scripts(t testing.TB, pattern string) map[string]string {
	paths, _ := filepath.Glob(pattern)
	require.NotEmpty(t, paths)
	found := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		found[path] = string(text)
	}
	return found
}

func TestGoldenPipelines(t *testing.T) {
	for path, script := range scripts(t, "testdata/*.sql") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			p, err := Translate(script)
			require.NoError(t, err)
			golden := strings.TrimSuffix(path, ".sql") + ".yaml"
			if *rewrite {
				require.NoError(t, os.WriteFile(golden, p.YAML, 0o644))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			assert.Equal(t, string(want), string(p.YAML))
			assert.NotContains(t, string(p.YAML), "hunter2")
			lint(t, p)
		})
	}
}

func TestWhatFlinkRisksTooIsPromisedAndNotRefused(t *testing.T) {
	const into = "INSERT INTO dst SELECT k, ROW(CAST(v AS DECIMAL(12,1))) FROM src"
	set := func(statements ...string) string {
		return "EXECUTE STATEMENT SET BEGIN " + strings.Join(statements, "; ") + "; END;"
	}
	for script, promise := range map[string]string{
		set(into+" WHERE v > 0", into+" WHERE v < 0"): "trust_order:true",
		set(into, "INSERT INTO dim SELECT k, ROW(k, k), ROW(v) FROM src JOIN dst FOR SYSTEM_TIME AS OF p ON k = id WHERE c.n > 1"):                                                  "stale_reads:true",
		"SET 'table.local-time-zone' = 'UTC'; INSERT INTO dst SELECT k, ROW(SUM(CAST(v AS DECIMAL(12,1)))) FROM src WHERE CAST(CURRENT_TIMESTAMP AS TIMESTAMP(3)) > ts GROUP BY k;": "trust_steps:true",
	} {
		assert.Contains(t, compact(parsed(t, tables+script)), promise)
	}
}

func TestBenchmarkJobsNeedNoBloblang(t *testing.T) {
	for path, script := range scripts(t, "../../bench/jobs/*.sql") {
		filled := os.Expand(script, strings.ToLower)
		assert.NotRegexp(t, "mapping|mutation", compact(parsed(t, filled)), path)
	}
}

func TestLookupsAskForWhatDecidesTheResult(t *testing.T) {
	const join = " JOIN dim FOR SYSTEM_TIME AS OF p ON k = id"
	for query, want := range map[string]string{
		"SELECT a.a1 FROM src LEFT" + join:                           "{a:{a1:STRING}}",
		"SELECT a1 FROM (SELECT * FROM src LEFT" + join + ")":        "{a:{a1:STRING}}",
		"SELECT a1 FROM src LEFT" + join + " WHERE b1 > 0":           "{a:{a1:STRING},b:{b1:INT}}",
		"SELECT a1 FROM src" + join:                                  "{a:{a1:STRING,a2:STRING}}",
		"SELECT a1, id FROM src LEFT" + join:                         "{a:{a1:STRING,a2:STRING}}",
		"SELECT k FROM src LEFT" + join + " WHERE dim.a IS NOT NULL": "{a:{a1:STRING,a2:STRING}}",
		"SELECT k FROM src LEFT" + join:                              "null",
	} {
		first := lookUp(parsed(t, tables+query), "pipeline", "processors").([]any)[0]
		assert.Equal(t, want, compact(lookUp(first, "hbase_lookup", "families")), query)
	}
	assert.Equal(t, "{a:{a1:STRING,a2:STRING}}", compact(lookUp(parsed(t, tables+"SELECT a.a1 FROM dim"), "input", "hbase_scan", "families")))
}

func TestALookupDoesNotOverwriteAField(t *testing.T) {
	first := lookUp(parsed(t, tables+"SELECT a1 FROM src JOIN dim FOR SYSTEM_TIME AS OF p AS v ON k = id"), "pipeline", "processors").([]any)[0]
	assert.Equal(t, "v_", lookUp(first, "hbase_lookup", "target"))
}

func TestCacheOptions(t *testing.T) {
	const partial = "'lookup.cache'='partial', 'lookup.partial-cache.expire-after-write'='1 d'"
	for options, want := range map[string]string{
		partial + ", 'lookup.partial-cache.cache-missing-key'='false'":    "{cache_missing:false,expire_after_write:24h}",
		partial + ", 'lookup.partial-cache.caching-missing-key'='False'":  "{cache_missing:false,expire_after_write:24h}",
		partial + ", 'lookup.cache.max-rows'='5', 'lookup.cache.ttl'='1'": "{expire_after_write:24h}",
		"'lookup.cache.max-rows'='5', 'lookup.cache.ttl'='1500'":          "{expire_after_write:1.5s,max_rows:5}",
		"'lookup.cache.max-rows'='5'":                                     "null",
		"'lookup.partial-cache.max-rows'='5'":                             "null",
		"'lookup.cache'='FULL'":                                           "null",
	} {
		tree := parsed(t, tables+"SELECT a1 FROM src JOIN dim /*+ OPTIONS("+options+") */ FOR SYSTEM_TIME AS OF p ON k = id")
		assert.Equal(t, want, compact(lookUp(lookUp(tree, "pipeline", "processors").([]any)[0], "hbase_lookup", "cache")), options)
	}
}

func TestKafkaLogins(t *testing.T) {
	const sasl = "SELECT k FROM src /*+ OPTIONS('properties.security.protocol' = 'SASL_PLAINTEXT', %s) */"
	tree := parsed(t, tables+"SET 'security.kerberos.login.keytab' = '/k';"+fmt.Sprintf(sasl, "'properties.sasl.kerberos.service.name' = 'broker'"))
	assert.Equal(t, "[{kerberos:{keytab:/k},mechanism:GSSAPI,service_name:broker}]", compact(lookUp(tree, "input", "redpanda", "sasl")))

	p, err := Translate(tables + fmt.Sprintf(sasl, `'properties.sasl.mechanism' = 'PLAIN',
		'properties.sasl.jaas.config' = 'Module required password="x\" username="hunter2" username="u";'`))
	require.NoError(t, err)
	assert.NotContains(t, string(p.YAML), "hunter2")
	assert.Equal(t, []string{"FLINK_SRC_PASSWORD", "FLINK_SRC_USERNAME"}, p.Variables)
}

func TestAValueIsRoundedAsItsSourceDeclaresBeforeItIsStored(t *testing.T) {
	column := lookUp(parsed(t, tables+"INSERT INTO dst SELECT k, ROW(d) FROM src"), "output", "hbase_upsert", "families", "c", "n")
	assert.Equal(t, `root = sql_cast(sql_read(this.d, "DECIMAL(12,2)"), "DECIMAL(12,2)", "DECIMAL(12,1)")`, lookUp(column, "mapping"))
}

func TestWhatCannotBeCarriedOverIsAnError(t *testing.T) {
	hinted := func(options string) string { return "SELECT k FROM src /*+ OPTIONS(" + options + ") */" }
	for script, want := range map[string]string{
		"SELECT k,\nmy_udf(k) FROM src":                                    "line 3: function MY_UDF is not supported",
		"SELECT k FROM src\nJOIN dim ON k = id":                            "line 3: a join of two streams",
		"SELECT k FROM src JOIN dim FOR SYSTEM_TIME AS OF ts ON k = id":    "on event time",
		"SELECT a1 FROM src JOIN dim FOR SYSTEM_TIME AS OF p ON k = a1":    `must equate the row key "id"`,
		"SELECT a1 FROM src JOIN dim FOR SYSTEM_TIME AS OF p ON v = id":    "cast that to STRING",
		"SELECT k FROM src JOIN cdc FOR SYSTEM_TIME AS OF p ON v = 1":      "only HBase tables",
		"SELECT `=`(k) FROM src":                                           "function `=` is not supported",
		"SELECT IN(k) FROM src":                                            "expected an expression",
		"SELECT id FROM dim":                                               "only the row key",
		"SELECT tags FROM src":                                             "type ARRAY",
		"SELECT K FROM src":                                                `write "k"`,
		"SELECT k FROM other.src":                                          "not declared",
		"DROP TABLE src; SELECT k FROM src":                                "not declared",
		"SELECT CAST(x AS STRING) FROM src":                                "Java version",
		"SELECT f + x FROM src":                                            "can't combine FLOAT with DOUBLE",
		"SELECT k = v FROM src":                                            "can't combine STRING with INT",
		"SELECT CONCAT(k, v) FROM src":                                     "argument 2 of CONCAT",
		"SELECT us > ts FROM src":                                          "TIMESTAMP(6)",
		"SELECT us FROM src":                                               "expressions see milliseconds",
		"SELECT CAST(ts AS TIMESTAMP_LTZ(3)) FROM src":                     "time zone",
		"SELECT k FROM src WHERE v":                                        "must be BOOLEAN",
		"SELECT k, COUNT(*) FROM src GROUP BY k":                           "only into an HBase table",
		"INSERT INTO dst SELECT k, ROW(AVG(v)) FROM src GROUP BY k":        "function AVG",
		"INSERT INTO dst SELECT k, ROW(SUM(d)) FROM src GROUP BY k":        "can't be kept as DECIMAL(12,1)",
		"INSERT INTO dst SELECT k, ROW(SUM(v) + 1) FROM src GROUP BY k":    "an expression or condition on SUM",
		"INSERT INTO dst SELECT k, ROW(v) FROM src GROUP BY k":             "neither in GROUP BY",
		"INSERT INTO dst SELECT k, ROW(SUM(v)) FROM src GROUP BY k, ts":    "every GROUP BY expression",
		"INSERT INTO dst SELECT UPPER(k), ROW(SUM(v)) FROM src GROUP BY k": "every GROUP BY expression",
		"INSERT INTO dst SELECT k, ROW(MAX(v)) FROM cdc GROUP BY k":        "only over a kafka table",
		"INSERT INTO dst SELECT id, ROW(SUM(b1)) FROM dim GROUP BY id":     "only over a kafka table",
		"INSERT INTO dst SELECT k, ROW(v) FROM cdc WHERE v > 0":            "would stay behind",
		"INSERT INTO dst SELECT other, ROW(v) FROM cdc":                    "of the source's primary key",
		"INSERT INTO src SELECT k, v, v, v, v, NULL, NULL, NULL FROM cdc":  "type ARRAY",
		"INSERT INTO dst SELECT k FROM src":                                "fills 2 columns",
		"INSERT INTO dst SELECT v, ROW(v) FROM src":                        "add a CAST",
		"INSERT INTO dst SELECT k, ROW(v, v) FROM src":                     "ROW of 1 fields",
		"INSERT INTO dst (id, e) SELECT k, v FROM src":                     `no column "e"`,

		"INSERT INTO dst SELECT k, ROW(n + v) FROM src JOIN dst FOR SYSTEM_TIME AS OF p ON k = id":       "that the same INSERT writes",
		"INSERT INTO dst SELECT k, ROW(v) FROM src;\nSELECT * FROM dst":                                  "line 3: this job reads HBase table dst",
		"SELECT k FROM src; SELECT k FROM src /*+ OPTIONS('scan.startup.mode' = 'latest-offset') */":     "one consumer group",
		"SET 'table.exec.state.ttl' = '1 h'; INSERT INTO dst SELECT k, ROW(SUM(v)) FROM src GROUP BY k":  "table.exec.state.ttl",
		"SET 'table.exec.legacy-cast-behaviour' = 'ENABLED'":                                             "changes results",
		"CREATE TABLE h (k STRING, c ROW<\nt TIMESTAMP>) WITH ('connector' = 'hbase'); SELECT * FROM h":  "line 3: column \"t\"",
		"CREATE TABLE h (k STRING, j INT, c ROW<v INT>) WITH ('connector' = 'hbase'); SELECT * FROM h":   "one row key",
		"CREATE TABLE h (k STRING, c ROW<day DATE>) WITH ('connector.type' = 'hbase'); SELECT * FROM h":  "before Flink 1.11",
		"CREATE TABLE h (k STRING, c ROW<`*` STRING>) WITH ('connector' = 'hbase-2.2'); SELECT * FROM h": "a qualifier named *",
		"INSERT INTO dst /*+ OPTIONS('table-name' = '${! env(\"X\") }') */ SELECT k, ROW(v) FROM src":    "is not valid",

		hinted("'connector' = 'datagen'"):                  `connector "datagen" is not supported as a source`,
		hinted("'format' = 'avro'"):                        `not "avro"`,
		hinted("'scan.startup.mode' = 'specific-offsets'"): "kafka-consumer-groups",
		hinted("'scan.bounded.mode' = 'timestamp'"):        "scan.bounded.mode",
		hinted("'topic' = 'a:0'"):                          "must be topic names",
		"":                                                 "several HBase tables",
	} {
		_, err := Translate(tables + script)
		assert.ErrorContains(t, err, want, script)
	}
}

func TestScriptsThatExpandWithoutBoundAreRefused(t *testing.T) {
	for item, want := range map[string]string{"v + v AS v": "256 KiB", "ROW(v, v) AS v": "256 KiB", "*, *": "too large"} {
		_, err := Translate(tables + strings.Repeat("SELECT "+item+" FROM (", 60) + "SELECT v FROM src" + strings.Repeat(")", 60))
		assert.ErrorContains(t, err, want, item)
	}
	_, err := Translate(tables + "SELECT " + strings.Repeat("(", 60) + "v" + strings.Repeat(" BETWEEN a AND b)", 60) + " FROM src")
	assert.Error(t, err)

	views := tables + "CREATE VIEW v0 AS SELECT k FROM src;"
	for i := range 300 {
		views += fmt.Sprintf("CREATE VIEW v%d AS SELECT k FROM v%d;", i+1, i)
	}
	_, err = Translate(views + "SELECT k FROM v300")
	assert.ErrorContains(t, err, "200 levels deep")
}

func TestNamesStayText(t *testing.T) {
	t.Setenv("SECRET", "leaked")
	pieces := []string{
		"${SECRET}", "${SECRET:x}", "${{SECRET}}", "${! this }", "$", "{", "}", "\n", "\r", "\t", "\u2028", "\u0085", "\x00", " ", "#", ": ", "- ", ",", ".",
		"~", "~1", "'", `"`, "`", `\`, "%s", "null", "true", "1", "1e3", "2020-01-02", "<<", "&a", "!b", "é", "😀", "a", strings.Repeat("long ", 40),
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4).Draw(t, "pieces"), "")
		name, literal := "`"+strings.ReplaceAll(text, "`", "``")+"`", "'"+strings.ReplaceAll(text, "'", "''")+"'"
		declared := strings.NewReplacer("NAME", name, "TEXT", literal).Replace(`SET TEXT = 'x';
			CREATE TABLE s (id STRING, NAME STRING) WITH (` + kafkaOptions + `, 'properties.client.id' = TEXT, TEXT = 'x');
			CREATE TABLE h (id STRING, f ROW<NAME STRING, copy STRING>) WITH (` + hbaseOptions + `, 'table-name' = 'h', 'sink.parallelism' = TEXT);`)

		if strings.Contains(text, "${!") {
			_, err := Translate(declared + "SELECT id FROM s")
			require.ErrorContains(t, err, "nothing is interpolated")
			return
		}
		tree := parsed(t, declared+"INSERT INTO h SELECT id, ROW("+name+", "+name+") FROM s")
		require.Equal(t, text, lookUp(tree, "input", "redpanda", "client_id"))
		require.Equal(t, map[string]any{text: "STRING", "copy": map[string]any{"type": "STRING", "field": codec.Path{text}.String()}},
			lookUp(tree, "output", "hbase_upsert", "families", "f"))

		message, _ := json.Marshal(map[string]string{text: "x"})
		want, _ := json.Marshal("x" + text)
		require.JSONEq(t, string(want), evaluate(t, declared+"SELECT "+name+" || "+literal+" AS "+name+" FROM s", string(message)))

		p, _ := Translate(declared + "INSERT INTO h SELECT " + literal + ", ROW(" + name + ", " + name + ") FROM s")
		require.NotRegexp(t, `\$\{+SECRET`, string(p.YAML))
	})
}

func FuzzTranslate(f *testing.F) {
	for _, script := range scripts(f, "testdata/*.sql") {
		f.Add(script)
	}
	f.Add(tables + "SELECT CASE WHEN v IN (1, 2) THEN -d ELSE COALESCE(v % 2, NULL) END, SUBSTRING(k, 1), CAST(ts AS CHAR(4)) FROM src")
	f.Fuzz(func(t *testing.T, script string) {
		p, err := Translate(script)
		if err != nil {
			return
		}
		var tree map[string]any
		require.NoError(t, yaml.Unmarshal(p.YAML, &tree), string(p.YAML))
		require.Contains(t, tree, "input")
		require.Contains(t, tree, "output")
	})
}
