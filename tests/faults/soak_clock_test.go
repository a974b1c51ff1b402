//go:build integration && soak

package faults

import (
	"testing"
	"time"
)

// Each case outlasts the 30 s between connect's readings of the clock.
func TestSoakWriterFollowsAStepOfTheClock(test *testing.T) {
	for name, step := range map[string]time.Duration{"forward": 5 * time.Minute, "back": -3 * time.Second} {
		test.Run(name, func(test *testing.T) {
			t := newTrial(test)
			_, p, table := t.startUpserts(upsertPipeline)
			t.borrowClock(t.clockShift + step)
			start := time.Now()
			t.await("the last writer wins again", func() bool {
				value := unique("value")
				p.set(value, "k")
				want := takeTurns(t, p, table)
				got := t.read(table)
				if got[cellName{"k", "value"}] != value {
					t.Fatal("connect's own writes are out of order")
				}
				for name, value := range want {
					if got[name] != value {
						return false
					}
				}
				return true
			})
			t.Logf("in step with the Java writer after %s", time.Since(start).Round(time.Second))
		})
	}
}
