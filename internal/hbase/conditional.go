package hbase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tsuna/gohbase/pb"
)

const (
	maxConditionsPerCall = 500

	// Field numbers of MutateRequest.
	mutateRegionField    = 1
	mutateMutationField  = 2
	mutateConditionField = 3
)

// ErrConditionFailed means that a cell did not hold the expected value. That can be our own doing, if the reply to an
// earlier attempt was lost.
var ErrConditionFailed = errors.New("the row changed since it was read")

var errNotProcessed = fmt.Errorf("%w: it does not say whether a condition held", errMalformed)

// ConditionalPuts is Mutations in which each item is one Put, with no TTL, on a row of its own.
type ConditionalPuts interface {
	Mutations
	// Expect returns the cell that guards an item, and the value that it must hold; empty if it must be absent.
	Expect(item int) (family, qualifier, value []byte)
}

// PutIf is Mutate for puts that apply only if their guard holds. The others come back with ErrConditionFailed.
func (t *Table) PutIf(ctx context.Context, puts ConditionalPuts) Written {
	op := &conditionalOperation{writeOperation{table: t, mutations: puts}, puts}
	t.dispatch(ctx, "writing", Forever, puts.Len(), op)
	return op.written
}

type conditionalOperation struct {
	writeOperation
	puts ConditionalPuts
}

// weight spreads a region's items over all the calls that it allows, since the server syncs the WAL for each row.
func (op *conditionalOperation) weight(item int32, n int) int {
	perCall := min(1+n/op.table.client.config.MaxRegionCalls, maxConditionsPerCall)
	return max(op.puts.Size(int(item)), callWeight/perCall+1)
}

func (op *conditionalOperation) send(ctx context.Context, call []regionItems) []failure {
	to := call[0].region.endpoint()
	connection, err := op.table.client.connect(ctx, to)
	if err != nil {
		return failAll(call, err)
	}
	send := func(r request) (reply, error) {
		return op.table.client.callOn(ctx, connection, to, "check_and_put", r)
	}
	if connection.batchesConditions.Load() == nil {
		supported, err := op.probe(send, call[0])
		if err != nil {
			return failAll(call, err)
		}
		connection.batchesConditions.Store(&supported)
	}
	if *connection.batchesConditions.Load() {
		return op.sendBatched(send, call)
	}
	return op.sendSingly(send, call)
}

// probe sends a condition with nothing to apply. Servers before 2.4 ignore conditions in a batch, and would apply a
// put whatever its guard.
func (op *conditionalOperation) probe(send func(request) (reply, error), part regionItems) (supported bool, err error) {
	m := newMulti()
	defer m.release()
	m.openRegion(part.region)
	m.body.bytes = appendBytesField(m.body.bytes, regionConditionField, op.condition(part.items[0]))
	m.closeRegion()
	answer, err := send(m.request())
	if err != nil {
		return false, err
	}
	defer answer.release()
	regions := fieldReader{rest: answer.body}
	if !regions.find(multiRegionField) {
		return false, errNoResult
	}
	switch err := parseConditionalResult(regions.bytes); {
	case errors.Is(err, errNotProcessed):
		return false, nil
	case errors.Is(err, ErrConditionFailed):
		return true, nil
	default:
		return true, err
	}
}

func (op *conditionalOperation) condition(item int32) []byte {
	family, qualifier, value := op.puts.Expect(int(item))
	return equalityCondition(op.row(item), family, qualifier, value)
}

func equalityCondition(row, family, qualifier, value []byte) []byte {
	comparator := marshal(&pb.BinaryComparator{Comparable: &pb.ByteArrayComparable{Value: value}})
	return marshal(&pb.Condition{
		Row: row, Family: family, Qualifier: qualifier, CompareType: pb.CompareType_EQUAL.Enum(),
		Comparator: &pb.Comparator{Name: new("org.apache.hadoop.hbase.filter.BinaryComparator"), SerializedComparator: comparator},
	})
}

// sendBatched gives each item a RegionAction of its own, since that is what carries a condition.
func (op *conditionalOperation) sendBatched(send func(request) (reply, error), call []regionItems) []failure {
	w := op.newWriter()
	defer op.release(w)
	for _, part := range call {
		for _, item := range part.items {
			w.multi.openRegion(part.region)
			w.multi.body.bytes = appendBytesField(w.multi.body.bytes, regionConditionField, op.condition(item))
			w.encode(op.puts, item)
			w.multi.closeRegion()
		}
	}
	answer, err := send(w.multi.request())
	if err != nil {
		return failAll(call, err)
	}
	defer answer.release()
	var failures failureSet
	regions := fieldReader{rest: answer.body}
	for _, item := range w.multi.items {
		err := errNoResult
		if regions.find(multiRegionField) {
			err = parseConditionalResult(regions.bytes)
		}
		op.settle(item, err, &failures)
	}
	return failures.failures
}

func (op *conditionalOperation) settle(item int32, err error, failures *failureSet) {
	if errors.Is(err, ErrConditionFailed) {
		op.giveUp(item, err)
	} else if err != nil {
		failures.add(item, err)
	}
}

func parseConditionalResult(message []byte) error {
	outcome := errNotProcessed
	fields := fieldReader{rest: message}
	for fields.next() {
		switch fields.number {
		case regionExceptionField:
			return parseException(fields.bytes)
		case resultsField:
			if result := (fieldReader{rest: fields.bytes}); result.find(resultExceptionField) {
				return parseException(result.bytes)
			}
		case regionProcessedField:
			outcome = conditionOutcome(fields.varint != 0)
		}
	}
	return cmp.Or(fields.err, outcome)
}

func conditionOutcome(held bool) error {
	if held {
		return nil
	}
	return ErrConditionFailed
}

// sendSingly makes one Mutate call a row. It stops at a failure, which the rest would likely share.
func (op *conditionalOperation) sendSingly(send func(request) (reply, error), call []regionItems) []failure {
	var failures failureSet
	for i, part := range call {
		for j, item := range part.items {
			if op.settle(item, op.sendOne(send, part.region, item), &failures); failures.failures != nil {
				rest := slices.Concat([]regionItems{{items: part.items[j:]}}, call[i+1:])
				return failAll(rest, failures.failures[0].err)
			}
		}
	}
	return nil
}

func (op *conditionalOperation) sendOne(send func(request) (reply, error), r *region, item int32) error {
	w := op.newWriter()
	defer op.release(w)
	w.encode(op.puts, item)
	body := appendBytesField(nil, mutateRegionField, marshal(r.specifier()))
	body = appendBytesField(body, mutateMutationField, w.multi.body.bytes[w.multi.innerMark:])
	body = appendBytesField(body, mutateConditionField, op.condition(item))
	answer, err := send(request{method: "Mutate", body: body, cells: w.multi.cells.bytes})
	if err != nil {
		return err
	}
	defer answer.release()
	var response pb.MutateResponse
	if err := unmarshal(answer.body, &response); err != nil || response.Processed == nil {
		return errNotProcessed
	}
	return conditionOutcome(response.GetProcessed())
}
