// Package plan finds work that a pipeline provably does not need. A component sees only its own settings, so the
// connect command reads the whole pipeline and tells the components. Anywhere else they get the zero Plan, which skips
// nothing. No plan changes a result.
package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// GatherBuffer is the buffer that joins single messages into batches.
const GatherBuffer = "gather"

// A Plan is what is known about the whole pipeline.
type Plan struct {
	// NoMetadata says that nothing reads the metadata that the input would add to every message. With KeepKey, a
	// Kafka record's key and whether it is a tombstone are the exception.
	NoMetadata, KeepKey bool
	// Joins says that hbase_lookup feeds hbase_upsert, which holds each joined copy until it is stored.
	Joins bool
	// Gated says that the input keeps one batch of a partition unacknowledged, and that it reaches the output as one
	// batch. Batches may then be written in any order.
	Gated bool
	// Rebatch says that nothing after the input cares where a batch begins or ends.
	Rebatch bool
	// BatchFile says that the input is `file` itself, and may join its lines.
	BatchFile bool
	// Gather says that an input which may give one message at a time feeds hbase_lookup.
	Gather bool
}

var (
	gatedInputs   = []string{"redpanda", "kafka_franz", "nats_jetstream"}
	batchedInputs = append([]string{"hbase_scan", "nats", "file", "batched"}, gatedInputs...)
	// These treat each message alone, and give at most one batch for each that they get.
	perMessageProcessors = []string{"hbase_lookup", "changelog", "mapping", "mutation", "bloblang"}
	perMessageOutputs    = []string{"hbase_upsert", "drop", "stdout", "file", "redpanda", "kafka_franz", "nats", "nats_jetstream"}

	// A false match in either only costs speed.
	usesMetadata = regexp.MustCompile(`metadata|mapping|tracing|dead_letter|\$\{!`)
	usesBatches  = regexp.MustCompile(`batch_index|batch_size|from_all|from\s*[("\\]|import\s|sync_response`)
)

// A component is one input, processor, buffer or output.
type component map[string]any // the YAML decoder gives the maps inside it this type too

// is reports whether the component has one of the names, and no processors of its own.
func (c component) is(names ...string) bool {
	found := false
	for key, value := range c {
		if list, _ := value.([]any); key != "label" && (key != "processors" || len(list) > 0) {
			if found = slices.Contains(names, key); !found {
				return false
			}
		}
	}
	return found
}

// shapesBatches reports whether the component's batch policy does more than set a size.
func (c component) shapesBatches() bool {
	for _, settings := range c {
		fields, _ := settings.(component)
		batching, _ := fields["batching"].(component)
		check, _ := batching["check"].(string)
		if processors, _ := batching["processors"].([]any); check != "" || len(processors) > 0 {
			return true
		}
	}
	return false
}

type pipeline struct {
	Input, Buffer, Output component
	Pipeline              struct{ Processors []component }
}

func (p *pipeline) processorsAre(names ...string) bool {
	return !slices.ContainsFunc(p.Pipeline.Processors, func(c component) bool { return !c.is(names...) })
}

func (p *pipeline) uses(processor string) bool {
	return slices.ContainsFunc(p.Pipeline.Processors, func(c component) bool { return c.is(processor) })
}

// Of reads a configuration. It returns the zero Plan for one that it does not understand.
func Of(config []byte) Plan {
	var p pipeline
	if yaml.Unmarshal(config, &p) != nil {
		return Plan{}
	}
	text, err := yaml.Marshal(p) // without comments, and with anchors filled in
	if err != nil {
		return Plan{}
	}
	unbuffered := len(p.Buffer) == 0 || p.Buffer.is("none")
	perMessage := p.processorsAre(perMessageProcessors...)
	rebatch := perMessage && p.Output.is(perMessageOutputs...) && !p.Output.shapesBatches() && !usesBatches.Match(text) &&
		(unbuffered || p.Buffer.is(GatherBuffer))
	return Plan{
		NoMetadata: unbuffered && p.Input.is("redpanda", "kafka_franz", "nats_jetstream", "hbase_scan") && p.processorsAre("hbase_lookup", "changelog") &&
			p.Output.is("hbase_upsert", "drop") && !usesMetadata.Match(text),
		KeepKey:   p.uses("changelog"),
		Joins:     p.uses("hbase_lookup") && p.Output.is("hbase_upsert"),
		Gated:     unbuffered && p.Input.is(gatedInputs...) && perMessage && p.Output.is("hbase_upsert"),
		Rebatch:   rebatch,
		BatchFile: rebatch && p.Input.is("file"),
		Gather:    rebatch && !p.Input.is(batchedInputs...) && p.uses("hbase_lookup"),
	}
}

var sectionNames = []string{"input", "buffer", "pipeline", "output"}

// Concerns reports whether a `--set` of path=value could change a plan.
func Concerns(setting string) bool {
	return slices.ContainsFunc(sectionNames, func(name string) bool { return strings.HasPrefix(setting, name) })
}

type key struct{}

// Publish gives the components the plan of the main configuration, before they are built.
func Publish(conf *service.ParsedConfig) {
	sections := map[string]any{}
	for _, name := range sectionNames {
		sections[name], _ = conf.FieldAny(name)
	}
	if config, err := yaml.Marshal(sections); err == nil {
		conf.Resources().SetGeneric(key{}, Of(config))
	}
}

// For returns the published plan.
func For(res *service.Resources) Plan {
	published, _ := res.GetGeneric(key{})
	p, _ := published.(Plan)
	return p
}
