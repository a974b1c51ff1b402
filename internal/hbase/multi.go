package hbase

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of MultiRequest, MultiResponse and what they hold.
const (
	multiRegionField = 1

	regionSpecifierField = 1
	regionActionField    = 3
	regionConditionField = 4

	actionIndexField    = 1
	actionMutationField = 2
	actionGetField      = 3

	resultsField          = 1
	regionExceptionField  = 2
	regionProcessedField  = 3
	resultIndexField      = 1
	resultField           = 2
	resultExceptionField  = 3
	resultInlineCellField = 1
	resultCellCountField  = 2
)

var errNoResult = fmt.Errorf("%w: an action has no result", errMalformed)

// A multi builds one Multi request and matches the reply to its items. An item may have several actions.
type multi struct {
	body, cells *buffer
	items       []int32 // by action index
	regionEnds  []int   // for each RegionAction, the index after its last action
	regionMark  int
	actionMark  int
	innerMark   int
}

func newMulti() *multi { return &multi{body: newBuffer(&bodyBuffers), cells: newBuffer(&cellBuffers)} }

func (m *multi) release() {
	m.body.release()
	m.cells.release()
}

// reserve makes room for more actions like those so far, which spares growing in many steps.
func (m *multi) reserve(actions int) {
	for _, b := range []*buffer{m.body, m.cells} {
		b.bytes = slices.Grow(b.bytes, min(len(b.bytes)/len(m.items)*actions*9/8, callWeight))
	}
	m.items = slices.Grow(m.items, actions)
}

func (m *multi) openRegion(r *region) {
	m.body.bytes, m.regionMark = openMessage(m.body.bytes, multiRegionField)
	m.body.bytes = appendBytesField(m.body.bytes, regionSpecifierField, marshal(r.specifier()))
}

func (m *multi) closeRegion() {
	closeMessage(m.body.bytes, m.regionMark)
	m.regionEnds = append(m.regionEnds, len(m.items))
}

// openAction starts a Get or MutationProto, whose fields the caller appends to the body.
func (m *multi) openAction(item int32, field protowire.Number) {
	m.body.bytes, m.actionMark = openMessage(m.body.bytes, regionActionField)
	m.body.bytes = appendVarintField(m.body.bytes, actionIndexField, uint64(len(m.items)))
	m.body.bytes, m.innerMark = openMessage(m.body.bytes, field)
	m.items = append(m.items, item)
}

func (m *multi) closeAction() {
	closeMessage(m.body.bytes, m.innerMark)
	closeMessage(m.body.bytes, m.actionMark)
}

func (m *multi) request() request {
	return request{method: "Multi", body: m.body.bytes, cells: m.cells.bytes}
}

// send makes the call and returns the items that lack an explicit success. It gives each result to found, if set.
func (m *multi) send(ctx context.Context, client *Client, to endpoint, operation string, found func(int32, Row)) []failure {
	answer, err := client.call(ctx, to, operation, m.request())
	if err != nil {
		return []failure{{slices.Compact(m.items), err}}
	}
	defer answer.release()
	results, err := m.parse(answer)
	if err != nil {
		return []failure{{slices.Compact(m.items), err}}
	}
	var failures failureSet
	for action, result := range results {
		if result.err != nil {
			failures.add(m.items[action], result.err)
		} else if found != nil {
			found(m.items[action], *cmp.Or(result.row, &Row{}))
		}
	}
	return failures.failures
}

type actionResult struct {
	row *Row // nil unless it has cells
	err error
}

// parse returns a result for each action. Servers answer in an order of their own, so only the index tells which.
func (m *multi) parse(answer reply) ([]actionResult, error) {
	results := make([]actionResult, len(m.items))
	for i := range results {
		results[i].err = errNoResult
	}
	regions, cells, start := fieldReader{rest: answer.body}, answer.cells, 0
	for _, end := range m.regionEnds {
		if !regions.find(multiRegionField) {
			break
		}
		fields := fieldReader{rest: regions.bytes}
		for fields.next() {
			switch fields.number {
			case regionExceptionField:
				err := parseException(fields.bytes)
				for i := start; i < end; i++ {
					results[i].err = err
				}
			case resultsField:
				index, result, err := parseResult(fields.bytes, &cells)
				if err != nil || index < uint64(start) || index >= uint64(end) {
					return nil, cmp.Or(err, errNoResult)
				}
				results[index] = result
			}
		}
		if start = end; fields.err != nil {
			return nil, fields.err
		}
	}
	if len(cells) > 0 {
		return nil, errCellBlock
	}
	return results, regions.err
}

// parseResult reads one ResultOrException, and takes its cells from the front of the reply's block.
func parseResult(message []byte, cells *[]byte) (index uint64, result actionResult, err error) {
	index, result.err = math.MaxUint64, errNoResult
	var exception error
	fields := fieldReader{rest: message}
	for fields.next() {
		switch fields.number {
		case resultIndexField:
			index = fields.varint
		case resultExceptionField:
			exception = parseException(fields.bytes)
		case resultField:
			inner := fieldReader{rest: fields.bytes}
			for inner.next() && err == nil {
				switch inner.number {
				case resultCellCountField:
					if inner.varint > 0 {
						result.row = new(Row)
						*result.row, *cells, err = cutRow(*cells, inner.varint)
					}
				case resultInlineCellField: // we asked for cell blocks, and would take this row for a miss
					err = errCellBlock
				}
			}
			result.err, err = nil, cmp.Or(err, inner.err)
		}
	}
	result.err = cmp.Or(exception, result.err)
	return index, result, cmp.Or(err, fields.err)
}

func parseException(message []byte) error {
	var pair pb.NameBytesPair
	if err := unmarshal(message, &pair); err != nil {
		return err
	}
	return newException(pair.GetName(), string(pair.Value))
}

// A failureSet groups failed items, added in order, by the remedy that they need. An item's first failure counts.
type failureSet struct {
	failures []failure
	last     int32
}

func (s *failureSet) add(item int32, err error) {
	if len(s.failures) > 0 && item == s.last {
		return
	}
	s.last = item
	remedy := remedyFor(err)
	i := slices.IndexFunc(s.failures, func(f failure) bool { return remedyFor(f.err) == remedy })
	if i < 0 {
		i, s.failures = len(s.failures), append(s.failures, failure{err: err})
	}
	s.failures[i].items = append(s.failures[i].items, item)
}
