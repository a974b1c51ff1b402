//go:build integration && soak

package composition

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Every other round nests two output wrappers.
func TestSoakCompositions(t *testing.T) {
	first, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), fmt.Sprint(rand.IntN(1e9))), 10, 64)
	require.NoError(t, err)
	rounds, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_ROUNDS"), "10"), 10, 64)
	require.NoError(t, err)
	for seed := first; seed < first+rounds; seed++ {
		depth := 1 + int(seed%2)
		t.Run(fmt.Sprint("seed_", seed, "_on_fakes"), func(t *testing.T) { runOnFakes(t, seed, depth) })
		t.Run(fmt.Sprint("seed_", seed, "_on_real_servers"), func(t *testing.T) { runOnRealServers(t, seed, depth, 1) })
	}
}
