package hbaseoutput

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/hbase"
)

func TestStampsLieBetweenTheServersTimeBeforeAndAfter(t *testing.T) {
	for _, skew := range []time.Duration{0, 7 * time.Minute, -7 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			serverNow := func() int64 { return time.Now().Add(skew).UnixMilli() }
			var background sync.WaitGroup
			defer background.Wait()
			readings := 0
			c := &clock{background: &background, read: func(context.Context, int) (r hbase.ClockReading, err error) {
				readings++
				r.Sent = time.Now()
				time.Sleep(17 * time.Millisecond)
				r.Stamp = serverNow()
				time.Sleep(3 * time.Millisecond)
				r.Received = time.Now()
				return r, nil
			}}
			require.NoError(t, c.set(t.Context()))
			var last int64
			for _, idle := range []time.Duration{0, 0, time.Millisecond, time.Minute, 0, time.Hour, 0} {
				time.Sleep(idle)
				before := serverNow()
				stamp, err := c.next(t.Context(), time.Time{})
				require.NoError(t, err)
				require.GreaterOrEqual(t, stamp, max(before, last+2))
				require.LessOrEqual(t, stamp+1, serverNow())
				last = stamp
			}
			require.Equal(t, 2*firstReadings+1, readings, "at the start, once in the background, and after the hour")
		})
	}
}

func TestStampsKeepRisingWhenTheServersClockGoesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		skew := time.Duration(0)
		c := &clock{read: func(context.Context, int) (hbase.ClockReading, error) {
			return hbase.ClockReading{Stamp: time.Now().Add(skew).UnixMilli(), Sent: time.Now(), Received: time.Now()}, nil
		}}
		require.NoError(t, c.set(t.Context()))
		first, err := c.next(t.Context(), time.Time{})
		require.NoError(t, err)
		skew = -time.Minute
		require.NoError(t, c.set(t.Context()))
		second, err := c.next(t.Context(), time.Time{})
		require.NoError(t, err)
		require.Greater(t, second, first+1)
		require.LessOrEqual(t, second+1, time.Now().Add(skew).UnixMilli())
	})
}
