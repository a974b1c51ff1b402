package gate

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/connect/connect/internal/origin"
)

var errRefused = errors.New("column o:amount overflows")

func newTestQueue(log *service.Logger) *Queue[int64] {
	return NewQueue("Partition 3", log, func(offset int64) (int64, int) { return offset, 10 })
}

func haltAt(offset int64) error {
	return fmt.Errorf("wrapped: %w", &origin.HaltError{Offset: offset, Cause: errRefused})
}

func TestRefusedRecordGoesAloneAfterThoseBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logs bytes.Buffer
		q := newTestQueue(service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(&logs, nil))))
		step := func(result error, want ...int64) time.Duration {
			batch, wait := q.Take(1000)
			if wait > 0 {
				time.Sleep(wait)
				batch, _ = q.Take(1000)
			}
			require.Equal(t, want, batch)
			q.Settle(result)
			return wait
		}
		q.Push(1, 2, 4, 5, 6)
		step(haltAt(4), 1, 2, 4, 5, 6)
		require.Zero(t, step(nil, 1, 2))
		require.Zero(t, step(haltAt(4), 4))
		require.Equal(t, firstPause, step(haltAt(4), 4))
		for range 15 {
			step(haltAt(4), 4)
		}
		require.Equal(t, maxPause, step(nil, 4))
		require.Zero(t, step(nil, 5, 6))

		require.Equal(t, 2, strings.Count(logs.String(), "Partition 3 is halted at offset 4"), logs.String())
		require.Contains(t, logs.String(), errRefused.Error())
		require.Contains(t, logs.String(), "moving again")
	})
}

func TestEveryRecordIsAcknowledgedOnceInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := newTestQueue(nil)
		var pushed, acked int64
		for range 100 {
			for range rapid.IntRange(0, 4).Draw(t, "pushes") {
				q.Push(pushed)
				pushed++
			}
			q.resumeAt = time.Time{}
			maxBytes := rapid.IntRange(0, 200).Draw(t, "maxBytes")
			batch, _ := q.Take(maxBytes)
			if pushed == acked {
				require.Empty(t, batch)
				continue
			}
			require.Equal(t, acked, batch[0])
			require.True(t, slices.IsSorted(batch))
			require.LessOrEqual(t, len(batch), max(1, maxBytes/10))
			second, _ := q.Take(maxBytes)
			require.Empty(t, second)

			switch rapid.IntRange(0, 2).Draw(t, "result") {
			case 0:
				acked += int64(len(batch))
				q.Settle(nil)
			case 1:
				q.Settle(errRefused)
			case 2:
				q.Settle(haltAt(acked + rapid.Int64Range(-1, 8).Draw(t, "halt")))
			}
			require.EqualValues(t, 10*(pushed-acked), q.Bytes())
			require.False(t, len(q.halts) > 0 && q.halts[len(q.halts)-1] < 0)
		}
	})
}
