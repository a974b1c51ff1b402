package plan

import (
	"cmp"
	"fmt"
	"slices"
)

// A Refusal is a reason why a pipeline may not start.
type Refusal struct {
	Pipeline int // an index of Config.Pipelines
	Line     int
	Reason   string
	Fix      string
}

func (r Refusal) String() string { return r.Reason + ". " + r.Fix + "." }

// A judge collects the refusals of one stream, each once.
type judge struct {
	*stream
	reader   *reader
	refusals []Refusal
}

func (j *judge) refuse(at *component, fix, format string, args ...any) {
	refusal := Refusal{Line: at.line, Reason: fmt.Sprintf(format, args...), Fix: fix}
	if at.unknown {
		refusal.Reason += ", as far as is known of a component from another package"
	}
	if !slices.Contains(j.refusals, refusal) {
		j.refusals = append(j.refusals, refusal)
	}
}

func (s *stream) judge(r *reader) []Refusal {
	j := &judge{stream: s, reader: r}
	all := s.routes()
	for _, route := range all {
		j.checkLoss(route)
		j.checkProgress(route)
		j.checkRejections(route)
		j.checkFlagged(route)
		j.checkMerging(route, all)
		if totals := route.output().Totals; totals != nil && !totals.TrustSteps {
			j.checkTotals(route)
			j.checkJoinedRows(route, all)
		}
		if route.output().Writes != nil {
			j.checkOrder(route)
		}
	}
	for _, route := range all.letters() {
		j.checkProgress(route)
		j.checkRejections(route)
	}
	j.checkSharedCells(all)
	return j.refusals
}

// checkLoss refuses what would commit a record that is not stored.
func (j *judge) checkLoss(r route) {
	if !r.input().does(Replays) || !r.output().does(Halts|LeadsOn) {
		return
	}
	if step := r.find(AcksEarly); step != nil {
		fix := map[Kind]string{
			Input:  "Remove `sharded_join`, and join with `hbase_lookup`",
			Buffer: "Remove the buffer: the input reads ahead by itself. For totals by time, put the time into the row key",
			Output: "Remove `back_pressure`: an outage is waited out",
		}[step.kind]
		j.refuse(step, fix, "%s acknowledges messages that are not stored, so %s would commit records that are then lost",
			step, r.input())
	}
	for _, step := range r {
		if j.reader.lasts(step.caches) {
			j.refuse(step, "Use a cache in memory, or remove the step: a repeated upsert changes nothing",
				"%s remembers messages in a cache that outlives the process, so after a crash it would drop those "+
					"that were read but not stored", step)
		}
	}
	if step := r.find(DropsBatches); step != nil && r.input().does(Gated|Unordered) {
		j.refuse(step, "Put it inside `for_each`",
			"%s drops a whole batch for one message or for its size, and %s makes batches of any size", step, r.input())
	}
	if restarter := r.find(Restarts); restarter != nil && r.after(restarter).has(KeepsState) {
		j.refuse(restarter, "Remove `restart_input`",
			"%s would read uncommitted records again, and %s would take them for repeats",
			restarter, r.after(restarter).find(KeepsState))
	}
}

// checkProgress refuses what would wait for ever.
func (j *judge) checkProgress(r route) {
	if step := r.find(WaitsToFill); step != nil && r.isTracked() {
		j.refuse(step, "Give its batch policy a `period`, such as 100ms",
			"%s waits for a full batch, while %s waits for the acknowledgement of what it has sent", step, r.input())
	}
}

// checkRejections refuses a deliberate nack by one of Benthos's outputs where a wrapper would harm other messages for it.
func (j *judge) checkRejections(r route) {
	if !r.has(GivesPositions | Halts) {
		return
	}
	for _, step := range r {
		flaggedByOthers := slices.ContainsFunc(r.before(step), func(c *component) bool { return c.does(Flags) })
		if rejects := step.does(Rejects) || step.does(RejectsFlags) && flaggedByOthers; !rejects {
			continue
		}
		if resender := resenderOf(step); resender != nil {
			j.refuse(step, "Remove it, since the HBase, Kafka and NATS outputs refuse a flagged message themselves, or "+
				"put it under a `fallback` of its own, or use the pattern `fan_out_fail_fast`",
				"%s rejects a bad message, and %s would send its whole batch again for ever", step, resender)
		}
		catcher := cmp.Or(catcherOf(step), step.inside(AbsorbsSome))
		if catcher == nil {
			continue
		}
		if step.does(RejectsBatches) {
			j.refuse(step, "Remove `strict_mode`, and add a last case whose output is `reject`",
				"%s rejects a whole batch for one message, and %s would take the good ones with it", step, catcher)
		} else if blur := blurBetween(step, catcher); blur != nil {
			j.refuse(step, "Put the handler directly round the output that rejects",
				"%s rejects a bad message, and behind %s, %s cannot tell which others are not stored", step, blur, catcher)
		}
	}
}

// checkFlagged refuses what would let a message that one of our processors failed on pass for a good one.
func (j *judge) checkFlagged(r route) {
	const guard = "Put the output inside `reject_errored`, or handle the error with `catch`"
	for _, step := range r {
		if step.kind != Processor || !step.does(Halts) {
			continue
		}
		if outer := step.inside(Remembers); outer != nil {
			j.refuse(outer, "Remove it, and set `cache` on `hbase_lookup`",
				"%s would remember a message that %s failed on as a good one", outer, step)
		}
		if r.isFallback() || isHandledAround(step) || r.onLastingError(step) != Halt {
			continue
		}
		if outer := step.inside(Repeats); outer != nil && !r.stopsFlagged(step) {
			j.refuse(outer, guard, "when %s gives up on %s, %s would write the message as if it were good",
				outer, step, r.output())
		}
		canAnswer := r.before(step).has(GivesPositions) && step.inside(KeepsCount) == nil && !r.has(Merges)
		if r.input().does(AnswersRequests) && !canAnswer && !r.stopsFlagged(step) {
			j.refuse(step, guard, "%s would answer a request that %s failed on as if it were good", r.input(), step)
		}
	}
	if r.input().does(AnswersRequests) && !r.has(GivesPositions|AcksEarly) && r.output().does(Halts) {
		if resender := resenderOf(r.output()); resender != nil && r.output().deadLetter == nil {
			j.refuse(resender, "Set `buffer: { gather: {} }`, or `dead_letter` on the output",
				"%s would send a bad request to %s again for ever", resender, r.output())
		}
	}
}

// checkMerging refuses a message that stands for the records of two inputs, since it can halt only one of them.
func (j *judge) checkMerging(r route, all routes) {
	joiner := r.find(Joins)
	merger := r.after(joiner).find(Merges)
	if merger == nil || !r.isTracked() || !r.after(merger).has(Halts) {
		return
	}
	copied := r.input().inside(Copied) != nil
	if copied || all.through(joiner).some(func(other route) bool { return other.input() != r.input() }) {
		j.refuse(merger, "Batch and merge within each input, under its own `processors`",
			"%s makes one message of the records of several inputs, so its failure could not stop them all", merger)
	}
}

// checkOrder refuses what would change the order of a row's changes.
func (j *judge) checkOrder(r route) {
	output := r.output()
	trusted := output.TrustOrder
	promise := "If no row's changes can be reordered by it, set `trust_order: true` on the output"
	if output.Totals != nil {
		trusted = output.Totals.TrustSteps
		promise = "Totals need each partition in order"
	}
	if trusted || r.input().does(Unordered) {
		return
	}
	if step := r.find(Reorders); step != nil && output.Totals == nil {
		j.refuse(step, "Remove it, or use the `switch` processor, which keeps order. "+promise,
			"%s reorders messages, so an older change could overwrite a newer one in %s", step, output)
	}
	if broker := r.shufflingStep(); broker != nil {
		j.refuse(broker, "Use the pattern `fan_out`, or make this output the first. "+promise,
			"%s passes batches on in the order in which they finish, so an older change could overwrite a newer one in %s",
			broker, output)
	}
	if j.threaded && !r.before(j.processors[0]).isGatedWhole() {
		j.refuse(j.processors[0], "Set `pipeline.threads: 1`. "+promise,
			"`pipeline.threads` is not 1, so the messages of %s would reach %s in any order", r.input(), output)
	}
}

// checkTotals refuses the steps behind which a replay could count a message twice, or not at all.
func (j *judge) checkTotals(r route) {
	const promise = "If a replay gives the same messages for the same rows in the same order, set `position.trust_steps: true`"
	output := r.output()
	if step := r.find(Reorders | Merges | KeepsState | Unsteady); step != nil {
		j.refuse(step, promise, "totals need a replay to give what the first reading gave, in order, and %s may not", step)
	}
	if step := r.partingStep(); step != nil && !output.Totals.OwnSequence {
		j.refuse(step, "Remove it", "%s could part the messages that %s makes of one record, which totals must fold together",
			step, r.find(Multiplies))
	}
	diverter := r.find(RejectsFlags)
	if handler := handlerOf(output); handler != nil && handler.does(FallsBack) && output.deadLetter == nil {
		diverter = handler
	} else if r.isFallback() {
		diverter = r.find(FallsBack)
	} else if r.routesByError() && r.has(Varies) {
		diverter = output.inside(HandlesErrors)
	}
	if diverter != nil {
		j.refuse(diverter, "Remove it, and set `dead_letter` on the output, which gets exactly the bad messages",
			"%s turns a bad message aside while the totals of %s move past it, so a replay would skip it", diverter, output)
	}
}

// checkJoinedRows refuses totals whose row a lookup may choose. A row knows only which messages it holds itself, so a
// message that is replayed after the joined row has changed would count in a second row.
func (j *judge) checkJoinedRows(r route, all routes) {
	output := r.output()
	feedsOtherTotals := func(other route) bool { return other.output() != output && other.output().Totals != nil }
	for _, lookup := range r {
		if lookup.kind != Processor || lookup.Reads == nil {
			continue
		}
		rest := r.after(lookup)
		chooser := cmp.Or(lookup.inside(Moves), rest.find(Moves))
		if step := rest.find(Chooses); chooser == nil && step != nil && all.through(step).some(feedsOtherTotals) {
			chooser = step
		}
		if slices.ContainsFunc(output.Totals.RowFrom, lookup.Target.meets) {
			chooser = output
		}
		if chooser != nil {
			j.refuse(lookup, "If the joined values do not choose the row, or never change, set `position.trust_steps: true`",
				"%s may choose the row of the totals by what %s finds, so a message that is replayed after that has "+
					"changed would count in a second row", chooser, lookup)
		}
	}
}

// checkSharedCells refuses components that would race for a cell.
func (j *judge) checkSharedCells(all routes) {
	var writers, readers []*component
	for _, step := range slices.Concat(all...) {
		if step.Writes != nil && !slices.Contains(writers, step) {
			writers = append(writers, step)
		}
		if step.Reads != nil && !step.StaleReads && !slices.Contains(readers, step) {
			readers = append(readers, step)
		}
	}
	for i, writer := range writers {
		for _, other := range writers[:i] {
			j.checkWriters(other, writer)
		}
		j.checkCopies(writer, all.through(writer))
		for _, reader := range readers {
			if shared, overlaps := reader.Reads.overlapWith(writer.Writes); overlaps {
				j.refuse(reader, "To count or sum, use `aggregate` on the output. If old values will do, set `stale_reads: true` on the lookup",
					"%s reads column %s of table %s, which %s writes, and would miss the writes that are still on their way",
					reader, shared.column, shared.table, writer)
			}
		}
	}
}

func (j *judge) checkWriters(first, second *component) {
	shared, overlaps := second.Writes.overlapWith(first.Writes)
	trustsSteps := func(c *component) bool { return c.Totals == nil || c.Totals.TrustSteps }
	stepsTrusted := trustsSteps(first) && trustsSteps(second)
	orderTrusted := first.TrustOrder && second.TrustOrder
	switch {
	case !overlaps:
	case shared.column.Counted && !stepsTrusted:
		j.refuse(second, "Give each output its own aggregate columns and `position.column`. "+
			"If they never write the same row, set `position.trust_steps: true` on both",
			"%s and %s both write column %s of table %s, so each would skip or overwrite what the other has counted",
			first, second, shared.column, shared.table)
	case !shared.column.Counted && !orderTrusted:
		j.refuse(second, "Use one output, with `operation` to tell deletes from upserts. "+
			"If they never write the same row, set `trust_order: true` on both",
			"%s and %s both write column %s of table %s, and nothing orders the changes of one against the other's",
			first, second, shared.column, shared.table)
	}
}

// checkCopies allows copies of an output only where no two of them can hold changes of one partition at once.
func (j *judge) checkCopies(writer *component, passing routes) {
	broker := writer.inside(Copied)
	if broker == nil {
		return
	}
	inOrder := passing.all(func(r route) bool { return r.isGatedWhole() || r.input().does(Unordered) })
	if writer.Totals != nil && (writer.Totals.Keyed || !inOrder) || !inOrder && !writer.TrustOrder {
		j.refuse(broker, "Remove `copies`: one output already writes to all regions in parallel",
			"%s runs several copies of %s, and nothing orders the changes of one against another's", broker, writer)
	}
}
