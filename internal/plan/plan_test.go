package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	_ "github.com/connect/connect/internal/gather"
	"github.com/connect/connect/internal/plan"
	_ "github.com/connect/connect/plugins/file"
	_ "github.com/connect/connect/plugins/hbase"
	_ "github.com/connect/connect/plugins/kafka"
)

const (
	kafka   = `{redpanda: {seed_brokers: [b], topics: [t]}}`
	file    = `{file: {paths: [f]}}`
	server  = `{http_server: {}}`
	stdout  = `{stdout: {}}`
	publish = `{redpanda: {seed_brokers: [b], topic: t}}`
	letters = `dead_letter: {file: {path: "${! @kafka_topic }"}}`
	mapping = `{mapping: root = this}`
	archive = `{archive: {format: lines}}`
	dedupe  = `{dedupe: {cache: c, key: k}}`
)

func hbase(name, table, fields string) string {
	if !strings.Contains(fields, "families") {
		fields = `families: {f: {v: INT}}, ` + fields
	}
	if !strings.Contains(fields, "zookeeper_quorum") {
		fields = `zookeeper_quorum: zk, ` + fields
	}
	return fmt.Sprintf(`{%s: {table: %s, row_key: {field: k}, %s}}`, name, table, fields)
}

func upsert(fields string) string { return hbase("hbase_upsert", "t", fields) }

func totals(column, position string) string {
	return upsert(`families: {f: {` + column + `: {type: INT, aggregate: count}}}, position: {` + position + `}`)
}

var (
	plain   = upsert(``)
	counted = totals("n", `column: "f:p"`)
	lookup  = hbase("hbase_lookup", "other", `target: row`)
)

func fanOut(outputs ...string) string {
	return `{broker: {outputs: [` + strings.Join(outputs, ", ") + `]}}`
}

func failFast(output string) string {
	return `{broker: {pattern: fan_out_fail_fast, outputs: [` + output + `, {drop: {}}]}}`
}

func either(check, first, second string) string {
	return fmt.Sprintf(`{switch: {cases: [{check: '%s', output: %s}, {output: %s}]}}`, check, first, second)
}

// A job is a pipeline's parts as YAML.
type job struct{ input, processors, output, rest string }

const template = `{name: store, type: output, fields: [{name: table, type: string, default: t}], mapping: 'root.hbase_upsert =
  {"zookeeper_quorum": "zk", "table": this.table, "row_key": {"field": "k"}, "families": {"f": {"v": "INT"}}, "max_in_flight": 8}'}`

func init() {
	if err := service.GlobalEnvironment().RegisterTemplateYAML(template); err != nil {
		panic(err)
	}
	service.MustRegisterProcessor("stranger", service.NewConfigSpec(), nil)
}

func (j job) plan(t *testing.T) *plan.Plan {
	t.Helper()
	var document yaml.Node
	text := fmt.Sprintf("{input: %s, pipeline: {processors: [%s]}, output: %s, %s}", j.input, j.processors, j.output, j.rest)
	require.NoError(t, yaml.Unmarshal([]byte(text), &document), text)
	templates := make([]plan.Template, 1)
	require.NoError(t, yaml.Unmarshal([]byte(template), &templates[0]))
	p, err := plan.Build(plan.Config{
		Schema:         service.GlobalEnvironment().FullConfigSchema("", ""),
		Pipelines:      []*yaml.Node{&document},
		Templates:      templates,
		DefaultThreads: 1,
		MayGather:      true,
	})
	require.NoError(t, err, text)
	return p
}

// advice returns that of the first component of a kind.
func (j job) advice(t *testing.T, kind plan.Kind) plan.Advice {
	t.Helper()
	p := j.plan(t)
	require.Empty(t, p.Refusals, j)
	for _, finding := range p.Findings {
		if finding.Kind == kind {
			return finding.Advice
		}
	}
	require.Fail(t, "no such component", j)
	return plan.Advice{}
}

// The composition suite has the refusals of single components.
func TestWhatIsRefusedWithWhichFix(t *testing.T) {
	const lasting = `cache_resources: [{label: c, multilevel: [m, d]}, {label: m, memory: {}}, {label: d, file: {directory: x}}]`
	now := `{mapping: 'root.k = now()'}`
	const joined = "If the joined values do not choose the row"
	keyedBy := func(key string) string { return strings.Replace(counted, "{field: k}", key, 1) }
	for j, fix := range map[job]string{
		{kafka, mapping, `{fallback: [` + failFast(`{reject_errored: `+stdout+`}`) + `, {drop: {}}]}`, ``}:                                  "directly round",
		{kafka, ``, `{fallback: [{reject_errored: ` + stdout + `, processors: [` + archive + `]}, {drop: {}}]}`, ``}:                        "directly round",
		{kafka, ``, `{drop_on: {error: true, output: {switch: {strict_mode: true, cases: [{check: this.a, output: ` + plain + `}]}}}}`, ``}: "a last case",
		{kafka, ``, upsert(`dead_letter: {http_client: {url: u, batching: {count: 9}}}`), ``}:                                               "period",
		{server, lookup + ", " + archive, stdout, ``}:                                                                                       "reject_errored",
		{`{broker: {copies: 2, inputs: [` + kafka + `], batching: {period: 1s, processors: [` + archive + `]}}}`, ``, publish, ``}:          "within each input",
		{kafka, lookup, keyedBy("{field: row.v}"), ``}:                                                                                      joined,
		{kafka, lookup, keyedBy("{mapping: root = this.row.v}"), ``}:                                                                        joined,
		{kafka, hbase("hbase_lookup", "other", ``), counted, ``}:                                                                            joined,
		{kafka, lookup + `, {mutation: root.k = this.row.v}`, counted, ``}:                                                                  joined,
		{kafka, `{branch: {processors: [` + lookup + `], result_map: root.k = this.row.v}}`, counted, ``}:                                   joined,
		{kafka, lookup, either("this.row.v > 1", counted, totals("m", `column: "f:q"`)), ``}:                                                joined,
		{kafka, ``, publish, `buffer: {memory: {}}`}:                                                                                        "Remove the buffer",
		{kafka, ``, `{inproc: next}`, `buffer: {memory: {}}`}:                                                                               "Remove the buffer",
		{kafka, `{resource: r}`, plain, lasting + `, processor_resources: [{label: r, ` + dedupe[1:] + `]`}:                                 "a cache in memory",
		{kafka, `{cache: {resource: c, operator: add, key: k}}`, plain, lasting}:                                                            "a cache in memory",
		{`{read_until: {input: ` + kafka + `, check: "false", restart_input: true}}`, dedupe, plain, ``}:                                    "restart_input",
		{kafka, ``, `{http_client: {url: u, batching: {count: 9}}}`, ``}:                                                                    "period",
		{kafka, `{stranger: {}}`, plain, ``}:                                                                                                "trust_order",
		{kafka, now, counted, ``}:                                                                                                           "trust_steps",
		{kafka, `{mapping: 'root = this.from_all()'}`, counted, ``}:                                                                         "trust_steps",
		{kafka, `{changelog: {format: canal}}, {split: {}}`, counted, ``}:                                                                   "Remove it",
		{kafka, lookup, `{reject_errored: ` + counted + `}`, ``}:                                                                            "dead_letter",
		{kafka, lookup, either(`errored()`, stdout, counted), ``}:                                                                           "dead_letter",
		{kafka, ``, either(`this.sale`, counted, totals("m", `column: "f:p"`)), ``}:                                                         "its own aggregate columns and `position.column`",
		{kafka, ``, fanOut(counted, upsert(`families: {f: {"*": STRING}}`)), ``}:                                                            "its own aggregate columns",
		{kafka, ``, either(`this.gone`, upsert(`operation: delete`), plain), ``}:                                                            "`operation`",
		{kafka, ``, either(`this.gone`, upsert(`delete_scope: row, families: {g: {x: INT}}`), plain), ``}:                                   "`operation`",
		{kafka, ``, fanOut(`{store: {}}`, upsert(`zookeeper_quorum: "ZK:2181"`)), ``}:                                                       "`operation`",
		{kafka, ``, `{broker: {copies: 2, outputs: [` + totals("n", `column: "f:p", keyed: true`) + `]}}`, ``}:                              "Remove `copies`",
		{kafka, hbase("hbase_lookup", "default:t", ``), plain, ``}:                                                                          "`aggregate` on the output. If old values will do, set `stale_reads",
		{kafka, `{cached: {cache: c, key: k, processors: [` + lookup + `]}}`, plain, ``}:                                                    "set `cache` on `hbase_lookup`",
		{kafka, `{retry: {processors: [` + lookup + `]}}`, stdout, ``}:                                                                      "reject_errored",
		{kafka, mapping, fanOut(plain, `{reject_errored: `+stdout+`}`), ``}:                                                                 "fan_out_fail_fast",
		{server, `{branch: {processors: [` + lookup + `]}}`, `{sync_response: {}}`, ``}:                                                     "reject_errored",
		{`{broker: {inputs: [` + kafka + `, ` + file + `], batching: {period: 1s}}}`, `{archive: {format: lines}}`, plain, ``}:              "within each input",
	} {
		refusals := j.plan(t).Refusals
		if assert.NotEmpty(t, refusals, j) {
			assert.Contains(t, refusals[0].Fix, fix, j)
		}
	}
}

func TestWhatIsNotRefused(t *testing.T) {
	for _, j := range []job{
		{kafka, mapping + ", " + lookup, fanOut(counted, stdout), ``},
		{kafka, lookup + ", " + mapping, totals("n", `column: "f:p", trust_steps: true`), ``},
		{kafka, ``, stdout, `buffer: {memory: {}}`},
		{server, ``, plain, `buffer: {memory: {}}`},
		{kafka, `{group_by_value: {value: "${! this.k }"}}`, upsert(`trust_order: true`), ``},
		{kafka, `{group_by_value: {value: "${! this.k }"}}`, publish, ``},
		{kafka, dedupe, totals("n", `column: "f:p", trust_steps: true`), ``},
		{kafka, `{log: {message: "${! now() }"}}`, counted, ``},
		{kafka, ``, upsert(`families: {f: {n: {type: INT, aggregate: count}, at: {type: STRING, mapping: now()}}}, position: {column: "f:p"}`), ``},
		{kafka, mapping, either(`errored()`, stdout, counted), ``},
		{kafka, ``, either(`this.sale`, counted, totals("m", `column: "f:q"`)), ``},
		{kafka, ``, fanOut(plain, upsert(`zookeeper_quorum: elsewhere`), `{store: {table: u}}`), ``},
		{kafka, hbase("hbase_lookup", "t", `families: {g: {v: INT}}`), plain, ``},
		{kafka, hbase("hbase_lookup", "t", `stale_reads: true`), plain, ``},
		{kafka, `{resource: r}`, plain, `processor_resources: [{label: r, switch: [{processors: [{resource: r}]}]}]`},
		{server, lookup, `{sync_response: {}}`, ``},
	} {
		assert.Empty(t, j.plan(t).Refusals, j)
	}
}

func TestTheFastPathStaysOn(t *testing.T) {
	other := hbase("hbase_upsert", "u", ``)
	for _, j := range []job{
		{kafka, lookup, plain, ``},
		{kafka, ``, upsert(letters), ``},
		{kafka, lookup, fanOut(plain, other), ``},
		{kafka, ``, either(`this.metadata.kind == "a" && @mine == 1`, plain, other), ``},
		{kafka, ``, `{store: {}}`, ``},
		{kafka, ``, `{resource: r}`, `output_resources: [{label: r, store: {}}]`},
		{kafka, mapping, publish, ``},
		{`{redpanda: {seed_brokers: [b], topics: [metadata], metadata_max_age: 5s}}`, ``,
			upsert(`families: {metadata: {mapping: STRING, x: {type: INT, field: metadata.tracing}}}`), ``},
	} {
		assert.True(t, j.advice(t, plan.Input).NoMetadata, j)
		assert.False(t, j.advice(t, plan.Input).KeepKey, j)
		assert.True(t, j.advice(t, plan.Output).NoTickets, j)
	}
}

func TestNoSpeedupIsTakenThatAStepCouldNotice(t *testing.T) {
	for _, j := range []job{
		{kafka, `{mapping: 'root.o = @kafka_offset'}`, plain, ``},
		{kafka, `{mapping: 'root = @'}`, plain, ``},
		{kafka, `{log: {message: '${! metadata("x") }'}}`, plain, ``},
		{kafka, ``, upsert(`families: {f: {o: {type: INT, metadata: kafka_offset}}}`), ``},
		{kafka, ``, `{redpanda: {seed_brokers: [b], topic: t, metadata: {include_prefixes: [k]}}}`, ``},
		{kafka, ``, `{fallback: [` + plain + `, {http_client: {url: u}}]}`, ``},
		{hbase("hbase_scan", "u", ``), ``, upsert(letters), ``},
	} {
		assert.False(t, j.advice(t, plan.Input).NoMetadata, j)
	}
	assert.True(t, job{kafka, `{changelog: {format: canal}}`, plain, ``}.advice(t, plan.Input).KeepKey)
	assert.False(t, job{kafka, `{split: {}}`, plain, ``}.advice(t, plan.Output).NoTickets)
	assert.False(t, job{file, ``, plain, ``}.advice(t, plan.Output).NoTickets)
	assert.True(t, job{file, lookup, plain, ``}.advice(t, plan.Input).Rebatch)
	for _, step := range []string{
		`{mapping: root = batch_index()}`,
		`{rate_limit: {resource: r}}`,
		`{branch: {processors: [{mapping: root = deleted()}]}}`,
	} {
		assert.False(t, job{file, step, plain, ``}.advice(t, plan.Input).Rebatch, step)
	}
}

func TestAnOutputNacksOnlyIfItsHandlerGetsExactlyThat(t *testing.T) {
	merging := strings.TrimSuffix(publish, "}") + `, processors: [` + archive + `]}`
	for output, want := range map[string]bool{publish: true, failFast(publish): false, merging: false} {
		j := job{kafka, ``, `{fallback: [` + output + `, {drop: {}}]}`, ``}
		assert.Equal(t, want, j.advice(t, plan.Output).Handled, output)
	}
}

func TestASiblingThatAcknowledgesEarlyTakesNoPositionsAway(t *testing.T) {
	const hasty = `{drop_on: {back_pressure: 1s, output: ` + stdout + `}}`
	assert.False(t, job{kafka, ``, fanOut(plain, hasty), ``}.advice(t, plan.Input).Untracked)
	assert.True(t, job{kafka, ``, hasty, ``}.advice(t, plan.Input).Untracked)
}

func TestWhenALookupMayFlag(t *testing.T) {
	const catch = `{catch: []}`
	for j, want := range map[job]plan.OnError{
		{kafka, lookup, stdout, ``}:                                                                plan.Halt,
		{kafka, lookup, plain, ``}:                                                                 plan.Halt,
		{kafka, lookup, `{reject_errored: ` + stdout + `}`, ``}:                                    plan.Halt,
		{kafka, catch + `, ` + lookup, stdout, ``}:                                                 plan.Halt,
		{kafka, lookup + `, {log: {message: "${! error() }"}}`, stdout, ``}:                        plan.Halt,
		{kafka, `{try: [` + lookup + `, ` + catch + `]}`, stdout, ``}:                              plan.Halt,
		{kafka, lookup + `, {switch: [{check: this.a, processors: [` + catch + `]}]}`, stdout, ``}: plan.Halt,
		{kafka, lookup, fanOut(upsert(letters), stdout), ``}:                                       plan.Halt,
		{kafka, lookup + `, {retry: {processors: []}}`, upsert(letters), ``}:                       plan.Halt,
		{kafka, `{switch: [{check: '!errored()', processors: [` + lookup + `]}]}`, stdout, ``}:     plan.Halt,
		{kafka, `{try: [` + lookup + `, {retry: {processors: []}}]}, ` + catch, stdout, ``}:        plan.Flag,
		{kafka, lookup + `, ` + catch, stdout, ``}:                                                 plan.Flag,
		{kafka, `{try: [` + lookup + `]}, {for_each: [` + catch + `]}`, stdout, ``}:                plan.Flag,
		{kafka, lookup, either(`errored()`, stdout, plain), ``}:                                    plan.Flag,
		{kafka, lookup, `{fallback: [{reject_errored: ` + stdout + `}, {drop: {}}]}`, ``}:          plan.Flag,
		{kafka, lookup, upsert(letters), ``}:                                                       plan.FlagForOutput,
		{kafka, lookup, `{fallback: [` + publish + `, ` + stdout + `]}`, ``}:                       plan.FlagForOutput,
		// Two with equal settings cannot tell which of them is handled.
		{kafka, lookup + `, ` + catch + `, ` + lookup, stdout, ``}: plan.Halt,
	} {
		assert.Equal(t, want, j.advice(t, plan.Processor).OnError, j)
	}
}

func TestWhenAnInputMayReplay(t *testing.T) {
	type replays struct{ nacks, halts bool }
	for j, want := range map[job]replays{
		{kafka, lookup, fanOut(plain, counted), ``}:                {true, true},
		{kafka, lookup, publish, ``}:                               {true, true},
		{kafka, lookup, fanOut(plain, publish), ``}:                {true, false},
		{kafka, `{http: {url: u}}`, plain, ``}:                     {true, false},
		{kafka, dedupe, plain, ``}:                                 {false, false},
		{kafka, `{mapping: root.n = counter()}`, plain, ``}:        {false, false},
		{kafka, `{stranger: {}}`, upsert(`trust_order: true`), ``}: {false, false},
		{file, ``, stdout, ``}:                                     {true, true},
		{file, ``, plain, ``}:                                      {false, false},
	} {
		advice := j.advice(t, plan.Input)
		assert.Equal(t, want, replays{advice.ReplayNacks, advice.ReplayHalts}, j)
	}
}

func TestAliasesAndMergesAreFilledIn(t *testing.T) {
	j := job{kafka, ``, fanOut(`{hbase_upsert: &first `+strings.TrimPrefix(plain, `{hbase_upsert: `), `{hbase_upsert: {<<: *first, nulls: skip}}`), ``}
	require.Len(t, j.plan(t).Refusals, 1)
}
