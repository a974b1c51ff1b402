package totals

import (
	"errors"
	"fmt"
	"math"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/plan"
)

// wholeRecord is the ordinal which says that a row holds every message of a record, however many a replay makes.
const wholeRecord = math.MaxUint32

var (
	errReordered = errors.New("totals cannot be exact, because a processor such as group_by reordered this partition's messages")
	errParted    = errors.New("totals cannot be exact, because a processor such as split parted the messages of this record")
)

// A recordTracker follows each partition through the flushes, and finds the messages that one record gave.
type recordTracker struct {
	advice plan.OutputAdvice
	latest map[string]*delivery.Position // the last record of each partition, by its name
}

func newRecordTracker(advice plan.OutputAdvice) *recordTracker {
	return &recordTracker{advice: advice, latest: map[string]*delivery.Position{}}
}

// number gives each message its ordinal. Where the plan could not rule it out, it rejects records that come out of order.
func (r *recordTracker) number(b *change.Batch) {
	var latest *delivery.Position
	var end int
	for start := 0; start < len(b.Positions); start = end {
		end = start + 1
		position := b.Positions[start]
		if position == nil {
			continue
		}
		for end < len(b.Positions) && isOf(b.Positions[end], position) {
			end++
		}
		if latest == nil || latest.Partition != position.Partition {
			latest = r.latestOf(position)
		}
		last := uint32(end - start - 1)
		if r.advice.WholeRecords && r.advice.Multiplies {
			last = wholeRecord
		}
		err := r.advance(latest, position)
		for i := start; i < end; i++ {
			b.Marks[i].Ordinal = uint32(i - start)
			b.Marks[i].LastOrdinal = last
			if err != nil && b.Wanted(i) {
				b.Reject(i, err)
			}
		}
	}
}

func isOf(position, record *delivery.Position) bool {
	return position != nil && position.Offset == record.Offset && position.Partition == record.Partition
}

func (r *recordTracker) latestOf(position *delivery.Position) *delivery.Position {
	name := position.Partition.String() + position.Partition.Identity
	if r.latest[name] == nil {
		r.latest[name] = &delivery.Position{}
	}
	return r.latest[name]
}

// advance moves latest on to the next record, unless that is out of order.
func (r *recordTracker) advance(latest, next *delivery.Position) error {
	switch again := latest.Handout == next.Handout && !r.advice.WholeRecords; {
	case again && next.Offset < latest.Offset:
		return errReordered
	case again && next.Offset == latest.Offset:
		return errParted
	case latest.Handout != nil && latest.Handout != next.Handout && next.Partition.Lasting() && next.Rivals(latest):
		next.Halt(fmt.Errorf("two inputs read %s into the same totals, and each would skip what the other has passed; "+
			"read it once", next.Partition))
	default:
		latest.Partition = next.Partition
		latest.Handout = next.Handout
		latest.Offset = next.Offset
	}
	return nil
}

func sameRecord(a, b *change.Mark) bool {
	return a.Sequence == b.Sequence && comparePartitions(*a, *b) == 0
}
