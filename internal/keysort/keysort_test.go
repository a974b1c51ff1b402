package keysort

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestGroupsAreSortedByKeyAndKeepTheirItemsInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefix := rapid.SampledFrom([]string{"", "a-long-shared-prefix"}).Draw(t, "prefix")
		keys := rapid.SliceOfN(rapid.StringMatching(`(a{7})?[\x00ab]{0,4}`), 0, 600).Draw(t, "keys")
		want := map[string][]int32{}
		var items []int32
		for i, key := range keys {
			want[key], items = append(want[key], int32(i)), append(items, int32(i))
		}
		groups := Sort(items, func(i int32) []byte { return []byte(prefix + keys[i]) })
		require.Equal(t, len(want), groups.Len())
		for g, key := range slices.Sorted(maps.Keys(want)) {
			require.Equal(t, want[key], groups.At(g))
		}
	})
}
