package plan

import "slices"

// An OnError says what one of our processors, or hbase_scan, does with a message that it cannot process.
type OnError int

// Each is safe wherever a later one is.
const (
	// Halt stops the message's partition at it.
	Halt OnError = iota
	// FlagForOutput flags it for one of our outputs, and halts the partition after all if it never arrives there.
	FlagForOutput
	// Flag flags it, since the pipeline handles errors.
	Flag
)

// onError finds what becomes of a message that a step of the route flags.
func (r route) onError(step *component) OnError {
	if isHandledAround(step) || step.inside(Repeats) != nil {
		return Flag
	}
	return r.onLastingError(step)
}

// isHandledAround reports whether a processor around a step looks at the flag once the step has run.
func isHandledAround(step *component) bool {
	outer := step.inside(HandlesErrors)
	return outer != nil && (!outer.does(TestsFirst) || isHandledAround(outer))
}

// forgetsFlags reports whether a step would let a flagged message go on as a good one.
func forgetsFlags(step *component) bool {
	return step.does(ForgetsErrors) && step.inside(SkipsFailed) == nil
}

// onLastingError is onError for a message that is still flagged when it leaves the processors around the step.
func (r route) onLastingError(step *component) OnError {
	rest, output := r.after(step), r.output()
	for _, later := range rest {
		if forgetsFlags(later) {
			return Halt
		}
		if later.does(HandlesErrors) && getsFlagged(later, step) {
			return Flag
		}
		if later.does(RejectsFlags) && handlerOf(later) != nil {
			return Flag
		}
	}
	switch {
	case !output.does(Halts) || output.deadLetter == nil && handlerOf(output) == nil:
		return Halt
	case rest.has(RejectsFlags):
		return Halt
	case output.Totals != nil && rest.has(Drops): // the totals would pass a dropped message before it is missed
		return Halt
	case rest.has(HandlesErrors): // a step that gets only some messages may clear the flag
		return Flag
	}
	return FlagForOutput
}

// getsFlagged reports whether every message that an earlier step flags is certain to reach a later one.
func getsFlagged(later, earlier *component) bool {
	around := []*component{earlier}
	for c := earlier.parent; c != nil && c.kind == Processor; c = c.parent {
		around = append(around, c)
	}
	for c := later; c.kind == Processor && c.parent != nil && c.parent.kind == Processor; c = c.parent {
		if i := slices.Index(around, c.parent); i > 0 {
			return !c.parent.does(SkipsFailed) && around[i-1].list() == c.list()
		}
		if !c.parent.does(RunsAll) {
			return false
		}
	}
	return true
}

// stopsFlagged reports whether a message that a step flags can never be written as if it were good.
func (r route) stopsFlagged(step *component) bool {
	rest := r.after(step)
	return r.output().does(Halts) || rest.has(RejectsFlags) && !slices.ContainsFunc(rest, forgetsFlags)
}

// routesByError reports whether the route passes a `switch` output that tests the flag.
func (r route) routesByError() bool {
	return slices.ContainsFunc(r, func(c *component) bool { return c.kind == Output && c.does(HandlesErrors) })
}
