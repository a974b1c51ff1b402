package totals

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/delivery"
)

func TestPositionCellVersion1(t *testing.T) {
	const stored = "\x01" + "\x01a\x02id\x02" + "\x00\x0a\x00" + "\x07\xd8\x04\x02" + "\x01b\x00\x01" + "\x00\x01\x00"
	places := []change.Mark{mark("a", "id", 0, 0, 5), mark("a", "id", 7, 2, 300), mark("b", "", 0, 0, -1)}
	assert.Equal(t, stored, string(appendPositionCell(nil, places)))
	parsed, err := parsePositionCell(nil, []byte(stored), &change.Mark{})
	require.NoError(t, err)
	assert.Equal(t, places, parsed)
	_, err = parsePositionCell(nil, []byte("\x02"+stored[1:]), &change.Mark{})
	require.ErrorContains(t, err, "version 2")
}

func FuzzPositionCell(f *testing.F) {
	f.Add(appendPositionCell(nil, []change.Mark{mark("a", "id", 0, 0, 5), mark("b", "", 3, 1, -9)}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if places, err := parsePositionCell(nil, stored, &change.Mark{}); err == nil {
			again, err := parsePositionCell(nil, appendPositionCell(nil, places), &change.Mark{})
			require.NoError(t, err)
			require.Equal(t, places, again)
		}
	})
}

func TestTheTotalsCacheGivesTheLatestOrNothing(t *testing.T) {
	c, random := newTotalsCache(), rand.New(rand.NewPCG(1, 2))
	defer c.close()
	c.maxBytes = 2 * cacheChunkBytes
	owners := []*delivery.Partition{{}, {}}
	latest, latestOwner, hits := map[string]rowState{}, map[string]*delivery.Partition{}, 0
	for stamp := range int64(20_000) {
		row, scope := fmt.Sprint(random.IntN(3000)), cacheScope{owner: owners[random.IntN(2)]}
		if state, found := c.get(scope, []byte(row)); found {
			require.Equal(t, latest[row], state)
			require.Same(t, latestOwner[row], scope.owner)
			hits++
		}
		latest[row], latestOwner[row] = rowState{[]byte(strings.Repeat(row, 50)), stamp}, scope.owner
		c.put(scope, []byte(row), latest[row])
	}
	assert.Greater(t, hits, 2000)
	assert.LessOrEqual(t, c.young.bytes+c.old.bytes, 2*(c.maxBytes+cacheChunkBytes))
}

func mark(source, identity string, partition int32, ordinal uint32, sequence int64) change.Mark {
	return change.Mark{Source: source, Identity: identity, Partition: partition, Ordinal: ordinal, Sequence: sequence}
}
