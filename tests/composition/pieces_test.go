package composition

import (
	"slices"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/connect/connect/cli"
	"github.com/connect/connect/internal/plan"
	_ "github.com/connect/connect/plugins/file"
	_ "github.com/connect/connect/plugins/kafka"
	_ "github.com/connect/connect/plugins/nats"
)

// A piece is one component in a form that leaves every message as it is, so that one model serves all pipelines. In a
// wrapper's YAML, $INNER stands for what it wraps.
type piece struct {
	kind      plan.Kind
	name      string // the component's, and after a slash what sets this form apart
	yaml      string
	resource  string // a resource of its kind that it names
	threads   int
	behaviour behaviour
}

type behaviour int

const (
	refused        behaviour = 1 << iota // in every pipeline
	refusedTotals                        // ahead of totals
	refusedForFile                       // behind a file
	handlesErrors                        // a bad message goes to the file $HANDLED
	dropsErrors                          // a bad message is dropped
	endless                              // the pipeline goes on when its input has ended
	coarse                               // a halt can be below the bad message, and in other partitions
	remembers                            // a halted partition needs a restart
	lingers                              // at SIGTERM the engine may not wait for the last batch, and then never closes the input
	kafkaOnly
)

func (b behaviour) has(other behaviour) bool { return b&other != 0 }

func input(name, yaml string, b behaviour) piece {
	return piece{kind: plan.Input, name: name, yaml: yaml, behaviour: b}
}

func buffer(name, yaml string, b behaviour) piece {
	return piece{kind: plan.Buffer, name: name, yaml: yaml, behaviour: b}
}

func processor(name, yaml string, b behaviour) piece {
	return piece{kind: plan.Processor, name: name, yaml: yaml, behaviour: b}
}

func output(name, yaml string, b behaviour) piece {
	return piece{kind: plan.Output, name: name, yaml: yaml, behaviour: b}
}

const (
	same      = `{mapping: root = this}`
	toHandled = `{file: {path: "$HANDLED", codec: lines}}`
	// sibling is a second output of ours, which takes the messages that are bad for the first.
	sibling = `{hbase_upsert: {$HBASE, table: $SIBLING, row_key: {field: id}, families: {f: {k: STRING}}}}`
)

func broker(pattern, rest string) string {
	return `{broker: {pattern: ` + pattern + `, ` + rest + `}}`
}

var pieces = []piece{
	input("batched", `{batched: {child: $INNER, policy: {count: 25, period: 10ms}}}`, 0),
	input("batched/no period", `{batched: {child: $INNER, policy: {count: 25}}}`, refused),
	input("broker", `{broker: {inputs: [$INNER], batching: {count: 5, period: 5ms}}}`, 0),
	input("broker/copies", `{broker: {inputs: [$INNER], copies: 2}}`, kafkaOnly),
	input("broker/no period", `{broker: {inputs: [$INNER], batching: {byte_size: 9999}}}`, refused),
	input("dynamic", `{dynamic: {inputs: {first: $INNER}}}`, endless),
	input("read_until", `{read_until: {input: $INNER, check: 'this.id == "none"'}}`, 0),
	{kind: plan.Input, name: "resource", yaml: `{resource: named_input}`, resource: `$INNER`, behaviour: lingers},
	input("sequence", `{sequence: {inputs: [$INNER]}}`, 0),
	input("sequence/join", `{sequence: {inputs: [$INNER], sharded_join: {type: full-outer, id_path: id}}}`, refused),

	buffer("none", `{none: {}}`, 0),
	buffer("gather", `{gather: {}}`, 0),
	buffer("memory", `{memory: {}}`, refused),
	buffer("system_window", `{system_window: {size: 1s}}`, refused),

	processor("archive", `{archive: {format: json_array}}, {unarchive: {format: json_array}}`, coarse|refusedTotals),
	processor("bounds_check", `{bounds_check: {}}`, refused|kafkaOnly),
	processor("bounds_check/each", `{for_each: [{bounds_check: {}}]}`, 0),
	processor("branch", `{branch: {processors: [`+same+`], result_map: root.id = this.id}}`, 0),
	processor("cached", `{cached: {cache: results, key: '${! this.id }', processors: [`+same+`]}}`, refusedTotals),
	processor("catch", `{catch: [`+same+`]}`, 0),
	processor("dedupe", `{dedupe: {cache: seen, key: '${! this.id }'}}`, remembers|refusedTotals),
	processor("dedupe/lasting", `{dedupe: {cache: lasting, key: '${! this.id }'}}`, refused),
	processor("for_each", `{for_each: [`+same+`]}`, 0),
	processor("group_by", `{group_by: [{check: this.n % 2 == 0}]}`, refused),
	processor("group_by_value", `{group_by_value: {value: '${! this.c }'}}`, refused),
	processor("http", `{http: {url: "$ECHO"}}`, remembers|refusedTotals),
	processor("insert_part", `{insert_part: {index: 0, content: '{}'}}, {mapping: 'root = if this == {} { deleted() }'}`, coarse|refusedTotals),
	processor("parallel", `{parallel: {cap: 4, processors: [`+same+`]}}`, 0),
	processor("processors", `{processors: [`+same+`]}`, 0),
	{kind: plan.Processor, name: "resource", yaml: `{resource: named_processor}`, resource: same},
	processor("retry", `{retry: {processors: [`+same+`]}}`, 0),
	processor("select_parts", `{select_parts: {parts: [1, 0]}}`, refused),
	processor("select_parts/each", `{for_each: [{select_parts: {parts: [0]}}]}`, 0),
	processor("split", `{split: {size: 3}}`, 0),
	processor("switch", `{switch: [{check: 'this.c == "c1"', processors: [`+same+`]}, {processors: [{noop: {}}]}]}`, 0),
	processor("try", `{try: [`+same+`]}`, 0),
	processor("unarchive", `{mapping: 'root = {"a": this, "b": {}, "c": {}}'}, {unarchive: {format: json_map}}, `+
		`{mapping: 'root = if this == {} { deleted() }'}`, 0),
	processor("unarchive/split", `{mapping: 'root = [this]'}, {unarchive: {format: json_array}}, {split: {}}`, refusedTotals),
	processor("while", `{while: {at_least_once: true, check: 'false', processors: [`+same+`]}}`, 0),
	processor("workflow", `{workflow: {meta_path: "", branches: {a: {processors: [`+same+`], request_map: root.x = this.n}}}}`, 0),
	{kind: plan.Processor, name: "mapping/threads", yaml: same, threads: 4, behaviour: refusedForFile},

	output("broker/fan_out", broker("fan_out", `outputs: [$INNER, `+sibling+`]`), 0),
	output("broker/sequential", broker("fan_out_sequential", `outputs: [`+sibling+`, $INNER]`), refusedForFile),
	output("broker/fail_fast", broker("fan_out_fail_fast", `outputs: [$INNER, {drop: {}}]`), 0),
	output("broker/sequential_fail_fast", broker("fan_out_sequential_fail_fast", `outputs: [$INNER, {drop: {}}]`), 0),
	output("broker/beside a file", broker("fan_out", `outputs: [$INNER, {file: {path: "$COPY", codec: lines}}]`), remembers),
	output("broker/round_robin", broker("round_robin", `copies: 2, outputs: [$INNER]`), refusedForFile),
	output("broker/greedy", broker("greedy", `copies: 2, outputs: [$INNER]`), refusedForFile),
	output("broker/twice", broker("round_robin", `outputs: [$INNER, $INNER]`), refused),
	output("broker/batching", broker("fan_out", `outputs: [$INNER], batching: {count: 20, period: 10ms}`), 0),
	output("broker/no period", broker("fan_out", `outputs: [$INNER], batching: {count: 20}`), refused),
	output("drop_on", `{drop_on: {error: true, output: $INNER}}`, dropsErrors),
	output("drop_on/patterns", `{drop_on: {error_patterns: [".*"], output: $INNER}}`, 0),
	output("drop_on/back_pressure", `{drop_on: {error: true, back_pressure: 1s, output: $INNER}}`, refused),
	output("dynamic", `{dynamic: {outputs: {first: $INNER}}}`, remembers),
	output("fallback", `{fallback: [$INNER, `+toHandled+`]}`, handlesErrors|refusedTotals),
	output("fallback/drop", `{fallback: [$INNER, {drop: {}}]}`, dropsErrors|refusedTotals),
	output("fallback/alone", `{fallback: [$INNER]}`, 0),
	output("fallback/retry", `{fallback: [{retry: {output: $INNER}}, {drop: {}}]}`, 0),
	output("reject_errored", `{reject_errored: $INNER}`, refusedTotals),
	{kind: plan.Output, name: "resource", yaml: `{resource: named_output}`, resource: `$INNER`},
	output("retry", `{retry: {output: $INNER}}`, 0),
	output("switch", `{switch: {cases: [{check: 'this.id == "none"', output: {drop: {}}}, {output: $INNER}]}}`, 0),
	output("switch/twice", `{switch: {cases: [{check: this.n % 2 == 0, output: $INNER}, {output: $INNER}]}}`, refused),
}

// eachComponent walks the registry of a build that has all that the binary has.
func eachComponent(visit func(plan.Kind, string, *service.ConfigView)) {
	env := service.GlobalEnvironment()
	for kind, walk := range map[plan.Kind]func(func(string, *service.ConfigView)){
		plan.Input:     env.WalkInputs,
		plan.Buffer:    env.WalkBuffers,
		plan.Processor: env.WalkProcessors,
		plan.Output:    env.WalkOutputs,
		plan.Cache:     env.WalkCaches,
	} {
		walk(func(name string, view *service.ConfigView) { visit(kind, name, view) })
	}
}

func TestEveryComponentHasTraits(t *testing.T) {
	walked := 0
	eachComponent(func(kind plan.Kind, name string, _ *service.ConfigView) {
		walked++
		_, known := plan.Lookup(kind, name)
		assert.True(t, known, "the %s %s has no traits", kind, name)
	})
	require.Greater(t, walked, 90)
}

func TestEveryComponentThatShapesDeliveryHasAPiece(t *testing.T) {
	const shapes = plan.Reorders | plan.Splits | plan.Multiplies | plan.Merges | plan.DropsBatches
	eachComponent(func(kind plan.Kind, name string, view *service.ConfigView) {
		spec, err := view.FormatJSON()
		require.NoError(t, err)
		wraps := strings.Count(string(spec), `"type":"`+string(kind)+`"`) > 1 // the first is its own kind
		ours := strings.Contains(string(spec), `"name":"dead_letter"`)
		does, _ := plan.Lookup(kind, name)
		if kind == plan.Buffer || name == "resource" || wraps && !ours || does.Any(shapes) {
			assert.True(t, slices.ContainsFunc(pieces, func(p piece) bool {
				component, _, _ := strings.Cut(p.name, "/")
				return p.kind == kind && component == name
			}), "the %s %s has no piece", kind, name)
		}
	})
}
