package delivery

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/plan"
)

// A testBacklog remembers the answer for each entry, by its one message.
type testBacklog struct {
	*Backlog
	t       *testing.T
	answers map[string]error
}

func newTestBacklog(t *testing.T, advice plan.InputAdvice, options BacklogOptions, bodies ...string) testBacklog {
	options.MaxCost = 1 << 20
	b := testBacklog{NewBacklog(newTestSource(t, advice), options), t, map[string]error{}}
	partition := b.Begin("f")
	for _, body := range bodies {
		require.NoError(t, b.Write(t.Context(), partition, service.MessageBatch{service.NewMessage([]byte(body))},
			func(_ context.Context, answer error) error {
				b.answers[body] = answer
				return nil
			}))
	}
	b.End(nil)
	return b
}

func (b testBacklog) next(want string) (service.MessageBatch, func(error)) {
	batch, ack, err := b.Read(b.t.Context())
	require.NoError(b.t, err)
	got := ""
	for _, msg := range batch {
		body, _ := msg.AsBytes()
		got += string(body)
		msg.SetBytes([]byte("changed by a processor"))
	}
	require.Equal(b.t, want, got)
	return batch, func(result error) { require.NoError(b.t, ack(b.t.Context(), result)) }
}

// finish expects the end, and returns the run's failure.
func (b testBacklog) finish() error {
	_, _, err := b.Read(b.t.Context())
	require.ErrorIs(b.t, err, service.ErrEndOfInput)
	return b.source.run.Err()
}

func TestAHaltVoidsTheLaterBatchesAndEndsTheInput(t *testing.T) {
	b := newTestBacklog(t, replays, BacklogOptions{}, "a", "b", "c", "d")
	_, answerA := b.next("a")
	bad, answerB := b.next("b")
	later, answerC := b.next("c")
	Of(bad[0].Context()).Halt(errBad)
	require.True(t, Of(later[0].Context()).Void())
	answerC(nil)
	answerB(nil)
	answerA(nil)
	require.ErrorIs(t, b.finish(), errBad)
	require.Equal(t, map[string]error{"a": nil, "b": errBad, "c": errBad, "d": ErrHalted}, b.answers)
}

func TestAHaltOfARequestIsItsNackAndHarmsNoOther(t *testing.T) {
	b := newTestBacklog(t, replays, BacklogOptions{Join: true, Independent: true, PassNacks: true}, "a", "b", "c")
	batch, answer := b.next("abc")
	Of(batch[1].Context()).Halt(errBad)
	require.Empty(t, b.answers)
	answer(nil)
	require.NoError(t, b.finish())
	require.Equal(t, map[string]error{"a": nil, "b": errBad, "c": nil}, b.answers)
}

func TestOnlyTheMessagesThatFailedAreSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newTestBacklog(t, plan.InputAdvice{ReplayNacks: true, ExactNacks: true}, BacklogOptions{Join: true}, "a", "b", "c")
		_, answer := b.next("abc")
		answer(errFault)
		batch, answer := b.next("abc")
		answer(service.NewBatchError(batch, errFault).Failed(1, errFault))
		require.Empty(t, b.answers)
		_, answer = b.next("b")
		answer(nil)
		require.NoError(t, b.finish())
		require.Equal(t, map[string]error{"a": nil, "b": nil, "c": nil}, b.answers)
	})
}

func TestANackThatMayNotBeReplayedEndsTheInput(t *testing.T) {
	for nack, advice := range map[error]plan.InputAdvice{errFault: {}, errRefused: replays} {
		b := newTestBacklog(t, advice, BacklogOptions{}, "a", "b")
		_, answer := b.next("a")
		answer(nack)
		require.ErrorIs(t, b.finish(), nack)
	}
}

func TestAFullBacklogHoldsItsWriterBack(t *testing.T) {
	b := newTestBacklog(t, replays, BacklogOptions{}, string(make([]byte, 1<<20)))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, b.Write(ended, b.Begin("f"), service.MessageBatch{service.NewMessage(nil)}, nil), context.Canceled)
}
