package delivery

import (
	"bytes"
	"errors"
	"log/slog"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/connect/connect/internal/plan"
)

var (
	errBad     = errors.New("column o:amount overflows")
	errFault   = errors.New("the server is away")
	errRefused = errors.New(flagRefusal + ": no such field")

	replays = plan.InputAdvice{ReplayNacks: true, ReplayHalts: true}
)

func newTestSource(t require.TestingT, advice plan.InputAdvice) *Source {
	conf, err := service.NewConfigSpec().ParseYAML("{}", nil)
	require.NoError(t, err)
	source := NewSource(conf, service.MockResources())
	source.advice.InputAdvice = advice
	source.run.SetHost(Host{ReportsErr: true})
	return source
}

// A testQueue holds records that are their own offsets.
type testQueue struct{ *Queue[int64] }

func newTestQueue(source *Source, index int32, offsets ...int64) testQueue {
	partition := &Partition{Kind: Topic, Source: "t", Index: index, Lease: NewLease(&Deadline{})}
	q := testQueue{NewQueue(source, partition, func(offset int64) (int64, int) { return offset, 10 })}
	q.Push(offsets...)
	return q
}

// next waits out any pause, and hands out what is ready.
func (q testQueue) next() []int64 {
	records, wait := q.Ready(math.MaxInt)
	if wait > 0 {
		time.Sleep(wait) // on synctest's clock
		records, _ = q.Ready(math.MaxInt)
	}
	if len(records) > 0 {
		q.HandOut(len(records))
	}
	return append([]int64(nil), records...)
}

func (q testQueue) at(offset int64) *Position {
	return &Position{Partition: q.partition, Handout: q.handout, Offset: offset}
}

func (q testQueue) settle(err error) int {
	done, _ := q.Settle(q.source.ReadNack(err))
	return done
}

func TestTheLowestHaltWinsAndItsRecordIsTriedAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logs bytes.Buffer
		source := newTestSource(t, replays)
		source.log = service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(&logs, nil)))
		q := newTestQueue(source, 3, 1, 2, 4, 5, 6)
		require.Len(t, q.next(), 5)
		for _, offset := range []int64{5, 4, 6} {
			q.at(offset).Halt(MayPass(errBad))
		}
		require.False(t, q.at(2).Void())
		stale := q.at(4)
		require.Equal(t, 2, q.settle(nil))
		for range 17 {
			require.Equal(t, []int64{4}, q.next())
			q.at(4).Halt(MayPass(errBad))
			require.Zero(t, q.settle(nil))
		}
		require.Equal(t, maxPause, q.pause)
		require.Equal(t, []int64{4}, q.next())
		require.True(t, stale.Void(), "a copy of the first message must not be stored late")
		require.Equal(t, 1, q.settle(nil))
		require.Equal(t, []int64{5, 6}, q.next())

		require.NoError(t, source.haltError())
		require.Equal(t, 2, strings.Count(logs.String(), "partition 3 is halted at offset 4"), logs.String())
		require.Contains(t, logs.String(), "moving again")
	})
}

func TestARecordIsReplayedOnlyWhereThatIsSafeAndMayHelp(t *testing.T) {
	for name, c := range map[string]struct {
		advice     plan.InputAdvice
		halt, nack error
		replayed   bool
	}{
		"a bad value":                       {replays, errBad, nil, false},
		"a bad value behind a lookup":       {plan.InputAdvice{ReplayNacks: true, ReplayHalts: true, Varies: true}, errBad, nil, true},
		"a missing row":                     {replays, MayPass(errBad), nil, true},
		"a missing row, beside a publisher": {plan.InputAdvice{ReplayNacks: true}, MayPass(errBad), nil, false},
		"a fault":                           {plan.InputAdvice{ReplayNacks: true}, nil, errFault, true},
		"a fault behind dedupe, or no plan": {plan.InputAdvice{}, nil, errFault, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			q := newTestQueue(newTestSource(t, c.advice), 0, 1, 2)
			q.next()
			if c.halt != nil {
				q.at(1).Halt(c.halt)
			}
			require.Zero(t, q.settle(c.nack), name)
			require.Equal(t, c.replayed, len(q.next()) > 0, name)
		})
	}
}

func TestSmallerBatchesFindARejectedRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTestQueue(newTestSource(t, replays), 0)
		for offset := range int64(1000) {
			q.Push(offset)
		}
		committed, batches := 0, 0
		for ; !q.Stuck(); batches++ {
			var result error
			if records := q.next(); records[0] <= 700 && 700 <= records[len(records)-1] {
				result = errRefused
			}
			committed += q.settle(result)
		}
		require.Equal(t, 700, committed)
		require.Less(t, batches, 100)
		require.ErrorContains(t, q.source.haltError(), "offset 700")
	})
}

func TestANacksMarksCountOnlyWhereTheyAreExact(t *testing.T) {
	for exact, want := range map[bool][]int{true: {1, 1}, false: {0, 0}} {
		source := newTestSource(t, plan.InputAdvice{ExactNacks: exact})
		first, second := newTestQueue(source, 0, 1, 2), newTestQueue(source, 1, 1)
		first.next()
		second.next()
		var batch service.MessageBatch
		for _, position := range []*Position{first.at(1), first.at(2), second.at(1)} {
			position.Context = t.Context()
			batch = append(batch, service.NewMessage(nil).WithContext(position))
		}
		nack := service.NewBatchError(batch, errRefused).Failed(1, errRefused)
		require.Equal(t, want, []int{first.settle(nack), second.settle(nack)})
	}
}

func TestRegainingRecordsThatPassedAStatefulStepEndsTheRun(t *testing.T) {
	for resumeAt, aborts := range map[int64]bool{2: true, 3: false} {
		source := newTestSource(t, plan.InputAdvice{})
		lost := newTestQueue(source, 0, 1, 2)
		lost.next()
		lost.Release()
		require.Zero(t, lost.settle(nil), "the outputs have dropped its messages")
		require.Equal(t, aborts, len(newTestQueue(source, 0, resumeAt).next()) == 0)
		require.Equal(t, aborts, source.run.Err() != nil)
	}
}

func TestAMergedMessageHaltsEveryRecordThatItMayStandFor(t *testing.T) {
	for _, disturb := range []func(testQueue){func(q testQueue) { q.at(2).Halt(errBad) }, testQueue.Release} {
		source := newTestSource(t, plan.InputAdvice{Merges: true})
		first, second := newTestQueue(source, 0, 1, 2), newTestQueue(source, 1, 7)
		first.next()
		second.next()
		disturb(first)
		require.Equal(t, []int{0, 0}, []int{first.settle(nil), second.settle(nil)})
	}
}

func TestAFlaggedMessageThatNeverReachesItsOutputHalts(t *testing.T) {
	q := newTestQueue(newTestSource(t, replays), 0, 1, 2, 3)
	q.next()
	q.handout.owe(halt{q.partition, 1, errBad})
	q.handout.owe(halt{q.partition, 3, errBad})
	q.handout.arrived(1)
	require.Equal(t, 2, q.settle(nil))
	require.ErrorContains(t, q.source.haltError(), "A later step removed the message")
}

func TestAHaltAfterTheAcknowledgementEndsTheRun(t *testing.T) {
	q := newTestQueue(newTestSource(t, replays), 0, 1)
	q.next()
	position := q.at(1)
	q.settle(nil)
	position.Halt(errBad)
	require.ErrorContains(t, q.source.run.Err(), "acknowledged a message before it was stored")
}

func TestEveryRecordIsCommittedOnceInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := newTestQueue(newTestSource(t, replays), 0)
		var pushed, committed int64
		for range 100 {
			for range rapid.IntRange(0, 4).Draw(t, "pushes") {
				q.Push(pushed)
				pushed++
			}
			q.resumeAt = time.Time{}
			maxBytes := rapid.IntRange(0, 200).Draw(t, "maxBytes")
			records, _ := q.Ready(maxBytes)
			if pushed == committed {
				require.Empty(t, records)
				continue
			}
			require.Equal(t, committed, records[0])
			require.LessOrEqual(t, len(records), max(1, maxBytes/10))
			q.HandOut(len(records))
			second, _ := q.Ready(maxBytes)
			require.Empty(t, second)

			want := len(records)
			var nack error
			switch rapid.IntRange(0, 2).Draw(t, "result") {
			case 1:
				want = 0
				nack = errFault
			case 2:
				want = rapid.IntRange(0, want-1).Draw(t, "halt")
				q.at(records[want]).Halt(MayPass(errBad))
			}
			require.Equal(t, want, q.settle(nack))
			committed += int64(want)
			require.EqualValues(t, 10*(pushed-committed), q.Bytes())
		}
	})
}
