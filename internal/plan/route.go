package plan

import "slices"

// A route is one way from an input to an output. Its steps are every component that a message passes, in order, from
// the input to the output, both included. A processor's children follow it.
type route []*component

func (r route) input() *component  { return r[0] }
func (r route) output() *component { return r[len(r)-1] }

// find returns the first step that has one of the traits, or nil.
func (r route) find(traits Trait) *component {
	if i := slices.IndexFunc(r, func(c *component) bool { return c.does(traits) }); i >= 0 {
		return r[i]
	}
	return nil
}

func (r route) has(traits Trait) bool { return r.find(traits) != nil }

// after returns the steps behind one of them. It returns none for nil.
func (r route) after(step *component) route {
	if i := slices.Index(r, step); i >= 0 {
		return r[i+1:]
	}
	return nil
}

// before returns the steps ahead of one of them.
func (r route) before(step *component) route { return r[:slices.Index(r, step)] }

// isTracked reports whether the route's messages have positions, from their input or from the gather buffer.
func (r route) isTracked() bool { return r.has(GivesPositions) && !r.has(AcksEarly) }

// isGatedWhole reports whether a partition has one batch on the way to the output at a time.
func (r route) isGatedWhole() bool { return r.input().does(Gated) && !r.has(Splits|AcksEarly) }

// partingStep returns a step that could put the messages of one record into different batches, or nil.
func (r route) partingStep() *component { return r.after(r.find(Multiplies)).find(Splits) }

// laterChildOf returns an output with one of the traits that the route enters by another child than the first, or nil.
func (r route) laterChildOf(traits Trait) *component {
	for _, c := range r {
		if c.kind == Output && c.parent != nil && c.parent.does(traits) && c != c.parent.children[0] {
			return c.parent
		}
	}
	return nil
}

// isFallback reports whether the route gets only what an earlier child of a `fallback` has nacked.
func (r route) isFallback() bool { return r.laterChildOf(FallsBack) != nil }

// shufflingStep returns a step that could change the order of a partition's batches, or nil.
func (r route) shufflingStep() *component {
	if broker := r.laterChildOf(Chains); broker != nil && !r.before(broker).isGatedWhole() {
		return broker
	}
	return nil
}

// catcherOf returns the first wrapper that would take all that an output nacks, or nil.
func catcherOf(output *component) *component {
	for c := output; c.parent != nil && c.parent.deadLetter != c; c = c.parent {
		switch outer := c.parent; {
		case outer.does(Resends):
			return nil
		case outer.does(AbsorbsErrors):
			return outer
		case outer.does(FallsBack) && c != outer.children[len(outer.children)-1]:
			return outer
		}
	}
	return nil
}

// blurBetween returns a step that keeps a catcher from learning exactly which messages were not stored, or nil.
func blurBetween(output, catcher *component) *component {
	for c := output; c != catcher; c = c.parent {
		if c.does(NacksEarly) {
			return c
		}
		// The nack of a merged message leads back only to the first of its parts.
		if merger := flatten(c.processors, 0).find(Merges); merger != nil && catcher.does(FallsBack) {
			return merger
		}
	}
	return nil
}

// handlerOf returns the wrapper that is certain to deal with exactly what an output nacks, or nil.
func handlerOf(output *component) *component {
	if catcher := catcherOf(output); catcher != nil && blurBetween(output, catcher) == nil {
		return catcher
	}
	return nil
}

// resenderOf returns the wrapper that would send what an output nacks to it again, or nil.
func resenderOf(output *component) *component {
	if catcherOf(output) != nil {
		return nil
	}
	return output.inside(Resends)
}

// flatten lists processors and their children. It takes from a child the traits that a parent keeps from showing.
func flatten(processors []*component, hidden Trait) route {
	var steps route
	for _, c := range processors {
		if counter := c.inside(KeepsCount); counter != nil && c.does(Drops|Multiplies) {
			counter.Does |= SeesBatches // it then fails its whole batch
		}
		c.Does &^= hidden
		inner := hidden | Splits.If(c.does(Rejoins)) |
			(Reorders | Merges | SeesBatches | DropsBatches).If(c.does(Isolates)) |
			(Reorders | Multiplies | Merges | Drops).If(c.does(KeepsCount))
		steps = slices.Concat(steps, route{c}, flatten(c.children, inner))
	}
	return steps
}

// waysOut returns the steps from each input within c up to where its messages leave c.
func waysOut(c *component) []route {
	own := slices.Concat(route{c}, flatten(c.processors, 0))
	var ways []route
	for _, child := range c.children {
		for _, way := range waysOut(child) {
			ways = append(ways, slices.Concat(way, own))
		}
	}
	if len(c.children) == 0 || c.does(LeadsOn) {
		ways = append(ways, own)
	}
	return ways
}

// waysIn returns the steps from where messages enter c up to each output within it.
func waysIn(c *component) []route {
	own := slices.Concat(flatten(c.processors, 0), route{c})
	var ways []route
	for _, child := range c.children {
		for _, way := range waysIn(child) {
			ways = append(ways, slices.Concat(own, way))
		}
	}
	if len(c.children) == 0 || c.does(LeadsOn) {
		ways = append(ways, own)
	}
	return ways
}
