//go:build integration

package composition

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// bases are the designs without pieces.
var bases = []design{{}, {totals: true}, {fromFile: true}}

func randomFor(seed uint64, n int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(n))) }

// isRefused asks lint.
func isRefused(t *testing.T, d design) bool {
	s := newScene(t, fakeServers(t), d, randomFor(0, 0))
	lint := s.command("lint", settings{})
	refused := s.statusOf(lint) != 0
	if refused {
		require.Contains(t, lint.Log(), "Refused: ")
	}
	return refused
}

// dealRunnable deals designs for every base. Where pieces are refused together, it returns each alone instead.
func dealRunnable(t *testing.T, seed uint64, depth int) (runnable, refusals []design) {
	for n, base := range bases {
		mixtures, refusedAlone := deal(base, randomFor(seed, n), depth)
		refusals = append(refusals, refusedAlone...)
		for _, mixture := range mixtures {
			if !isRefused(t, mixture) {
				runnable = append(runnable, mixture)
				continue
			}
			refusals = append(refusals, mixture)
			for _, p := range mixture.pieces {
				runnable = append(runnable, base.with(p))
			}
		}
	}
	return runnable, refusals
}

func play(t *testing.T, on func(*testing.T) *servers, d design, f fault, random *rand.Rand) {
	t.Run(fmt.Sprint(d, ": ", f.name), func(t *testing.T) {
		t.Parallel()
		s := newScene(t, on(t), d, random)
		s.furnish()
		f.play(s)
	})
}

// runOnFakes plays every fault on every design, with the speedups on and off.
func runOnFakes(t *testing.T, seed uint64, depth int) {
	runnable, refusals := dealRunnable(t, seed, depth)
	for n, d := range runnable {
		for _, f := range faults {
			for _, d.noSpeedups = range []bool{false, true} {
				if !d.fromFile || !f.kafkaOnly {
					play(t, fakeServers, d, f, randomFor(seed, n))
				}
			}
		}
	}
	for n, d := range refusals {
		play(t, fakeServers, d, fault{name: "refused", play: expectRefusal}, randomFor(seed, n))
	}
}

func expectRefusal(s *scene) {
	s.give(s.records)
	for _, command := range []string{"lint", "run"} {
		p := s.command(command, settings{finite: true})
		require.Equal(s, 1, s.statusOf(p), command)
		require.Regexp(s, `Refused: .+\. [A-Z].+\.`, p.Log(), "it gives the reason and the fix")
		require.NotContains(s, p.Log(), "is now active")
	}
	require.Zero(s, s.committed())
	require.Empty(s, s.table())
}

// runOnRealServers plays one fault on each design that reads Kafka. With totals it takes every step-th design.
func runOnRealServers(t *testing.T, seed uint64, depth, step int) {
	runnable, _ := dealRunnable(t, seed, depth)
	for n, d := range runnable {
		if !d.fromFile && (!d.totals || n%step == 0) {
			play(t, realServers, d, faults[1+(n+int(seed))%(len(faults)-1)], randomFor(seed, n))
		}
	}
}

func TestOnFakes(t *testing.T) { runOnFakes(t, 1, 1) }

func TestOnRealServers(t *testing.T) { runOnRealServers(t, 2, 1, 3) }
