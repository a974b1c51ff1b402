// Package plan judges a whole pipeline from its components' traits. It refuses one that could lose, reorder or miscount
// messages, and tells each of our components what it may take for granted in one that starts.
//
// A component sees only its own fields, so the cli package builds the plan. Anywhere else components get the zero Advice.
package plan

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// GatherBuffer is the buffer that gives positions to the messages of other inputs than ours, and joins them.
const GatherBuffer = "gather"

// A Config is the configuration of one process.
type Config struct {
	Schema *service.ConfigSchema
	// Pipelines are documents with an input and an output. There are several in streams mode.
	Pipelines []*yaml.Node
	// Resources are further documents whose resources the pipelines can name.
	Resources []*yaml.Node
	Templates []Template
	// DefaultThreads is pipeline.threads where it is not set.
	DefaultThreads int
	// MayGather says that the caller will add the gather buffer if the plan wants it.
	MayGather bool
	// NoSpeedups leaves all Speedups off.
	NoSpeedups bool
}

// A Plan is what was found of a Config.
type Plan struct {
	Refusals []Refusal
	Findings []Finding // in the order of the configuration
	// Gather says that the pipeline was judged with the gather buffer added.
	Gather bool
	// GatherJoins says that this buffer may join messages.
	GatherJoins bool

	advice map[settingsKey]Advice
}

// A pipeline is the routes of one or more streams.
type pipeline struct {
	routes       routes
	threaded     bool   // some stream runs its processors on several threads
	letterRoutes routes // from one of our outputs into its dead_letter
}

// Build makes a plan. It fails if a document is not a valid configuration.
func Build(config Config) (*Plan, error) {
	r := &reader{schema: config.Schema, templates: config.Templates, resources: map[componentName]location{}}
	var tops []location
	for _, document := range slices.Concat(config.Pipelines, config.Resources) {
		root, err := WithoutAliases(document)
		if err != nil {
			return nil, err
		}
		top, err := r.index(node{root})
		if err != nil {
			return nil, err
		}
		r.addResources(top)
		tops = append(tops, top)
	}
	plan := &Plan{advice: map[settingsKey]Advice{}}
	var whole pipeline
	for number, top := range tops[:len(config.Pipelines)] {
		s, err := r.readStream(top, config.DefaultThreads)
		if err != nil {
			return nil, err
		}
		if config.MayGather && s.wantsGather() {
			plan.Gather = true
			plan.GatherJoins = !config.NoSpeedups && !s.routes().have(SeesBatches)
			s.buffer = &component{kind: Buffer, name: GatherBuffer, path: "buffer", Traits: Traits{Does: GivesPositions}}
		}
		for _, refusal := range s.judge(r) {
			refusal.Pipeline = number
			plan.Refusals = append(plan.Refusals, refusal)
		}
		whole.add(s.routes())
		whole.threaded = whole.threaded || s.threaded
	}
	for key, twins := range r.oursByKey() {
		advice := whole.advise(twins)
		if config.NoSpeedups {
			advice.Speedups = Speedups{}
		}
		plan.advice[key] = advice
	}
	for _, c := range r.all {
		if advice, ours := plan.advice[c.key]; ours {
			plan.Findings = append(plan.Findings, Finding{advice, c.kind, c.name, c.path, c.deadLetter != nil})
		}
	}
	return plan, nil
}

func (p *pipeline) add(stream routes) {
	p.routes = append(p.routes, stream...)
	p.letterRoutes = append(p.letterRoutes, stream.letters()...)
}

// letters returns the routes from our outputs into their dead_letter, and on into any further one.
func (rs routes) letters() routes {
	var found routes
	for pending := slices.Clone(rs); len(pending) > 0; pending = pending[1:] {
		sender := pending[0].output()
		if sender.deadLetter == nil {
			continue
		}
		// Each letter has a position of its own, and the letters of a batch go together.
		start := route{{kind: Input, name: sender.name, path: sender.path, Traits: Traits{Does: GivesPositions}}}
		for _, way := range waysIn(sender.deadLetter) {
			found = append(found, slices.Concat(start, way))
			pending = append(pending, way)
		}
	}
	return found
}

func (r *reader) oursByKey() map[settingsKey][]*component {
	ours := map[settingsKey][]*component{}
	for _, c := range r.all {
		if c.key != (settingsKey{}) {
			ours[c.key] = append(ours[c.key], c)
		}
	}
	return ours
}

// A stream is one pipeline's components.
type stream struct {
	input, output *component
	buffer        *component // nil for none
	processors    []*component
	threaded      bool // the processors run on several threads
}

func (r *reader) readStream(top location, defaultThreads int) (s *stream, err error) {
	s = &stream{}
	if s.input, err = r.readSection(top, Input, "stdin"); err != nil {
		return nil, err
	}
	if s.buffer, err = r.readSection(top, Buffer, "none"); err != nil {
		return nil, err
	}
	if s.buffer.name == "none" {
		s.buffer = nil
	}
	list := top.get("pipeline").get("processors")
	for number, item := range list.node.members() {
		at := list.child(number, item)
		processor, err := r.read(at, nil, at.path)
		if err != nil {
			return nil, err
		}
		s.processors = append(s.processors, processor)
	}
	s.threaded = len(s.processors) > 0 && top.node.get("pipeline").get("threads").number(defaultThreads) != 1
	s.output, err = r.readSection(top, Output, "stdout")
	return s, err
}

// readSection reads a top-level component, or the engine's default for it.
func (r *reader) readSection(top location, kind Kind, unset string) (*component, error) {
	section := string(kind)
	if !top.node.get(section).isSet() {
		var err error
		empty := node{&yaml.Node{Kind: yaml.MappingNode}}
		if top, err = r.index(mappingOf(section, mappingOf(unset, empty))); err != nil {
			return nil, err
		}
	}
	return r.read(top.get(section), nil, section)
}

func (s *stream) routes() routes {
	var middle route
	if s.buffer != nil {
		middle = slices.Concat(route{s.buffer}, flatten(s.buffer.processors, 0))
	}
	middle = append(middle, flatten(s.processors, 0)...)
	var all routes
	ends := waysIn(s.output)
	for _, start := range waysOut(s.input) {
		for _, end := range ends {
			all = append(all, slices.Concat(start, middle, end))
		}
	}
	return all
}

// wantsGather reports whether messages without a position meet more of ours than a bare output.
func (s *stream) wantsGather() bool {
	return s.buffer == nil && s.routes().some(func(r route) bool {
		if r.has(GivesPositions) || r.input().does(LeadsOn) {
			return false
		}
		first := r.find(Halts)
		return first != nil && first != s.output
	})
}
