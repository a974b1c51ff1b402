//go:build integration && soak

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func setting(t *testing.T, variable string, unset int) int {
	text := os.Getenv(variable)
	if text == "" {
		return unset
	}
	n, err := strconv.Atoi(text)
	require.NoError(t, err, variable)
	return n
}

func scaled(t *testing.T, full int) int { return full * setting(t, "SOAK_SCALE", 100) / 100 }

// drawFaults makes one fault in ten a dear one. Consecutive seeds take those in turn.
func drawFaults(seed, count int) (faults []fault) {
	random := rand.New(rand.NewPCG(uint64(seed), 'f'))
	cheap := random.Perm(len(cheapFaults))
	for i := range count {
		if i%10 == 0 {
			faults = append(faults, dearFaults[(seed+i/10)%len(dearFaults)])
		} else {
			faults = append(faults, cheapFaults[cheap[i%len(cheap)]])
		}
	}
	random.Shuffle(count, func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func TestSoakSeeds(t *testing.T) {
	first, seeds := setting(t, "SOAK_SEED", rand.IntN(1e9)), setting(t, "SOAK_SEEDS", 20)
	passed, injected := 0, 0
	var recoveries []time.Duration
	for seed := first; seed < first+seeds; seed++ {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
			faults := drawFaults(seed, setting(t, "SOAK_FAULTS", 10))
			if only := os.Getenv("SOAK_ONLY"); only != "" {
				faults = faultsNamed(t, strings.Split(only, ",")...)
			}
			if s := runSuite(t, uint64(seed), faults); !t.Failed() {
				passed, injected, recoveries = passed+1, injected+len(faults), append(recoveries, s.recoveries...)
			}
		})
	}
	t.Logf("%d of %d seeds from %d had no cell wrong, through %d faults", passed, seeds, first, injected)
	if slices.Sort(recoveries); len(recoveries) > 0 {
		t.Logf("From a killed server's regions opening to committed writes, %d times: median %s, longest %s",
			len(recoveries), recoveries[len(recoveries)/2].Round(time.Millisecond), slices.Max(recoveries).Round(time.Millisecond))
	}
}
