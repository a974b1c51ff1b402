package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// maxComponents bounds the work for resources and templates that name each other many times over.
const maxComponents = 10_000

// A component is one use of an input, buffer, processor or output. A resource is a new component wherever it is named.
type component struct {
	Traits
	kind    Kind
	name    string
	path    string // as in output.broker.outputs.1
	line    int    // in the main file
	unknown bool
	key     settingsKey // set only for ours

	parent     *component
	children   []*component // of its own kind
	processors []*component // of an input, a buffer or an output, in the order in which they run
	deadLetter *component
}

func (c *component) String() string { return fmt.Sprintf("`%s` (%s)", c.name, c.path) }

func (c *component) does(traits Trait) bool { return c.Does.Any(traits) }

// list names the list that the component is an item of.
func (c *component) list() string { return c.path[:max(strings.LastIndex(c.path, "."), 0)] }

// inside returns the nearest component around c that has one of the traits, or nil.
func (c *component) inside(traits Trait) *component {
	for outer := c.parent; outer != nil; outer = outer.parent {
		if outer.kind == c.kind && outer.does(traits) {
			return outer
		}
	}
	return nil
}

// A document is some YAML, and which of its nodes are components.
type document struct {
	root       node
	components map[string]componentName // by path
}

// A location is a node of a document.
type location struct {
	*document
	node node
	path string
}

func (l location) child(name string, value node) location {
	return location{l.document, value, strings.TrimPrefix(l.path+"."+name, ".")}
}

func (l location) get(name string) location { return l.child(name, l.node.get(name)) }

// A reader turns documents into components.
type reader struct {
	schema    *service.ConfigSchema
	templates []Template
	resources map[componentName]location // by kind and label
	open      []componentName            // the resources that are being read, outermost first
	all       []*component
}

// index asks Benthos's schema which nodes are components.
func (r *reader) index(root node) (location, error) {
	d := &document{root: root, components: map[string]componentName{}}
	err := r.schema.NewStreamConfigWalker().WalkComponentsAny(root.Node, func(c *service.WalkedComponent) error {
		d.components[c.Path] = componentName{Kind(c.ComponentType), c.Name}
		return nil
	})
	return location{d, root, ""}, err
}

func (r *reader) addResources(top location) {
	for _, kind := range []Kind{Input, Processor, Output, Cache} {
		list := top.get(string(kind) + "_resources")
		for number, item := range list.node.members() {
			r.resources[componentName{kind, item.get("label").text()}] = list.child(number, item)
		}
	}
}

// read returns the component at a location. shown is its path in messages.
func (r *reader) read(at location, parent *component, shown string) (*component, error) {
	if len(r.all) == maxComponents {
		return nil, fmt.Errorf("the pipeline has more than %d components", maxComponents)
	}
	id := at.components[at.path]
	c := &component{kind: id.kind, name: id.name, path: shown, line: at.node.Line, parent: parent}
	if parent != nil && (len(r.open) > 0 || c.line == 0) {
		c.line = parent.line
	}
	r.all = append(r.all, c)
	settings := at.get(id.name)
	if !settings.node.isSet() { // the older form, with `type`
		settings = at.get("plugin")
	}
	// An output's own processors run before those of its batch policy, and an input's after.
	own := at.get("processors")
	parts := []location{settings, own}
	switch c.kind {
	case Processor:
		parts = parts[:1]
	case Output:
		slices.Reverse(parts)
	}
	err := r.describe(c, settings.node, at.node.get("label").text())
	for _, part := range parts {
		err = cmp.Or(err, r.readFields(c, part, at.path, id.name))
	}
	if c.unknown && c.kind != Processor && len(c.children) > 0 {
		c.Does |= worstWrapper
	}
	return c, err
}

// readFields finds the children and the Bloblang at and below one field of a component, whose path is base.
func (r *reader) readFields(c *component, at location, base, field string) error {
	if id, isComponent := at.components[at.path]; isComponent {
		if id.kind != Input && id.kind != Processor && id.kind != Output {
			return nil
		}
		child, err := r.read(at, c, c.path+strings.TrimPrefix(at.path, base))
		if err == nil {
			c.adopt(child)
		}
		return err
	}
	switch text := at.node.text(); {
	case mappingFields[field] && text != "":
		c.Does |= mappingTraits(text) &^ harmlessIn(c, at.path)
	case strings.Contains(text, interpolationStart):
		c.Does |= interpolationTraits(text) &^ harmlessIn(c, at.path)
	}
	for name, value := range at.node.members() {
		if err := r.readFields(c, at.child(name, value), base, name); err != nil {
			return err
		}
	}
	return nil
}

// harmlessIn returns the traits of Bloblang that mean nothing in a component, since its result goes into no message.
func harmlessIn(c *component, field string) Trait {
	const results = KeepsState | Unsteady | Drops | Merges | HandlesErrors
	switch {
	case c.kind == Input:
		return results
	case c.kind == Processor && (c.name == "log" || c.name == "metric" || c.name == "sleep"):
		return results
	case c.kind == Output && c.does(Halts):
		// Totals are harmed only by what chooses a message's row or its position.
		addresses := c.Totals != nil && !strings.Contains(field, ".families.")
		return results &^ (KeepsState | Unsteady).If(addresses)
	case c.kind == Output && c.name != "switch":
		return results
	}
	return 0
}

func (c *component) adopt(child *component) {
	switch {
	case child.kind != c.kind:
		c.processors = append(c.processors, child)
	case c.kind == Output && c.does(Halts):
		c.deadLetter = child
	default:
		c.children = append(c.children, child)
	}
}

// describe gives a component its traits, and the children that it has by name.
func (r *reader) describe(c *component, settings node, label string) error {
	id := componentName{c.kind, c.name}
	if i := slices.IndexFunc(r.templates, func(t Template) bool { return id == componentName{t.Type, t.Name} }); i >= 0 {
		return r.expand(c, &r.templates[i], settings, label)
	}
	if ours, found := declared[id]; found {
		return describeOurs(c, ours, settings)
	}
	rule, listed := benthosTraits[c.kind][c.name]
	if !listed {
		rule = fixed(worst[c.kind])
	}
	c.unknown = !listed
	c.Traits = rule(settings)
	c.Does |= batchPolicyTraits(c.name, settings)
	labels := settings.get("branch_resources").texts()
	switch c.name {
	case "resource":
		labels = []string{settings.text()}
	case "workflow":
		for _, tier := range settings.get("order").items() {
			labels = append(labels, tier.texts()...)
		}
	}
	return r.addNamed(c, labels)
}

func describeOurs(c *component, ours declaration, settings node) error {
	text := []byte("{}")
	if settings.is(yaml.MappingNode) {
		var err error
		if text, err = yaml.Marshal(settings.Node); err != nil {
			return err
		}
	}
	conf, err := ours.spec.ParseYAML(string(text), nil)
	if err == nil {
		c.key = keyOf(conf)
		c.Traits, err = ours.describe(conf)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.path, err)
	}
	return nil
}

// addNamed makes resources the children of the component that names them. One that is not defined is left to the engine.
func (r *reader) addNamed(c *component, labels []string) error {
	for _, label := range labels {
		id := componentName{c.kind, label}
		at, defined := r.resources[id]
		if !defined || slices.Contains(r.open, id) {
			continue
		}
		r.open = append(r.open, id)
		child, err := r.read(at, c, c.path+"."+label)
		r.open = r.open[:len(r.open)-1]
		if err != nil {
			return err
		}
		c.children = append(c.children, child)
	}
	return nil
}

// expand makes what a template renders the child of its use.
func (r *reader) expand(c *component, t *Template, settings node, label string) error {
	c.Does = RunsAll
	rendered, err := t.render(settings, label)
	if err != nil {
		return fmt.Errorf("%s: template %s: %w", c.path, t.Name, err)
	}
	list := string(c.kind) + "_resources"
	top, err := r.index(mappingOf(list, listOf(rendered)))
	if err != nil {
		return fmt.Errorf("%s: template %s: %w", c.path, t.Name, err)
	}
	r.open = append(r.open, componentName{})
	defer func() { r.open = r.open[:len(r.open)-1] }()
	if len(r.open) > maxTemplateDepth {
		return errTemplateCycle
	}
	child, err := r.read(top.get(list).get("0"), c, c.path+"."+t.Name)
	c.children = append(c.children, child)
	return err
}

const maxTemplateDepth = 100

var errTemplateCycle = errors.New("a template uses itself")

// lasts reports whether one of the caches outlives the process.
func (r *reader) lasts(labels []string) bool {
	labels = slices.Clone(labels)
	for i := 0; i < len(labels); i++ {
		at, defined := r.resources[componentName{Cache, labels[i]}]
		if !defined {
			continue
		}
		name := at.components[at.path].name
		rule, listed := benthosTraits[Cache][name]
		if !listed {
			return true
		}
		traits := rule(at.node.get(name))
		if traits.Does.Any(Lasts) {
			return true
		}
		for _, level := range traits.caches {
			if !slices.Contains(labels, level) {
				labels = append(labels, level)
			}
		}
	}
	return false
}
