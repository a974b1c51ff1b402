package hbaseoutput

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/internal/hbase/hbasetest"
	"github.com/connect/connect/internal/origin"
)

func totalsFields(keyed bool) string {
	return fmt.Sprintf(`position: {column: "f:at", keyed: %t}, families: {f: {
		count: {type: SMALLINT, aggregate: count}, sum: {type: SMALLINT, aggregate: sum, field: n}, max: {type: SMALLINT, aggregate: max, field: n}}}`, keyed)
}

func storedTotals(server *hbasetest.Server) map[string]int {
	totals := map[string]int{}
	for name, value := range server.Cells("t") {
		if !strings.HasSuffix(name, "f:at") {
			totals[name] = int(int16(binary.BigEndian.Uint16([]byte(value))))
		}
	}
	return totals
}

func TestTotalsAreExactThroughReplaysLostRepliesAndCompetition(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			server, keyed := newServer(t), seed%3 == 0
			if seed%3 == 1 {
				server.ActOld()
			}
			server.Intercept(flaky(rand.New(rand.NewPCG(seed, 9))))
			model := map[string]int{}
			var instances errgroup.Group
			for index := range 2 {
				random := rand.New(rand.NewPCG(seed, uint64(index)))
				log := make([]string, 120)
				for i := range log {
					key, n := fmt.Sprint("k", random.IntN(6)), random.IntN(50)
					if keyed {
						key += fmt.Sprint("-", index)
					}
					log[i] = fmt.Sprintf(`{"k":%q,"n":%d}`, key, n)
					model[key+" f:count"]++
					model[key+" f:sum"] += n
					model[key+" f:max"] = max(model[key+" f:max"], n)
				}
				p := start(t, server, totalsFields(keyed))
				instances.Go(func() error { return deliverWithReplays(p, random, int32(index), log) })
			}
			require.NoError(t, instances.Wait())
			assert.Equal(t, model, storedTotals(server))
		})
	}
}

func deliverWithReplays(p *pipeline, random *rand.Rand, index int32, log []string) error {
	partition := &origin.Partition{Source: "s", Identity: "id", Index: index}
	for offset := 0; offset < len(log); {
		end := min(offset+1+random.IntN(20), len(log))
		if err := <-p.send(from(partition, offset, log[offset:end]...)); err != nil {
			return err
		}
		if offset = end; random.IntN(4) == 0 {
			offset, partition = max(offset-random.IntN(25), 0), new(*partition)
		}
	}
	return nil
}

func TestAnOverflowDoesNotMoveThePositionPastItself(t *testing.T) {
	server, partition := newServer(t), &origin.Partition{Source: "s"}
	p := start(t, server, totalsFields(true))
	require.ErrorContains(t, <-p.send(from(partition, 0, `{"k":"k1","n":30000}`, `{"k":"k1","n":30000}`, `{"k":"k1","n":1}`)), "overflows SMALLINT")
	before := maps.Clone(storedTotals(server))
	assert.Equal(t, map[string]int{"k1 f:count": 1, "k1 f:sum": 30000, "k1 f:max": 30000}, before)
	require.NoError(t, <-p.send(from(partition, 1, `{"k":"k1","n":5}`, `{"k":"k1","n":1}`)))
	assert.Equal(t, 30006, storedTotals(server)["k1 f:sum"])
}

func TestTotalsRefuseAReorderedPartition(t *testing.T) {
	p := start(t, newServer(t), totalsFields(false))
	batch := from(&origin.Partition{Source: "s"}, 0, `{"k":"k1","n":1}`, `{"k":"k1","n":2}`)
	batch[0], batch[1] = batch[1], batch[0]
	require.ErrorContains(t, <-p.send(batch), "reordered")
}

func TestPositionCellVersion1(t *testing.T) {
	const stored = "\x01" + "\x01a\x02id\x02" + "\x00\x0a\x00" + "\x07\xd8\x04\x02" + "\x01b\x00\x01" + "\x00\x01\x00"
	places := []place{{"a", "id", 0, 0, 5}, {"a", "id", 7, 2, 300}, {"b", "", 0, 0, -1}}
	assert.Equal(t, stored, string(appendPositionCell(nil, places)))
	parsed, err := parsePositionCell(nil, []byte(stored), &place{})
	require.NoError(t, err)
	assert.Equal(t, places, parsed)
	_, err = parsePositionCell(nil, []byte("\x02"+stored[1:]), &place{})
	require.ErrorContains(t, err, "version 2")
}

func FuzzPositionCell(f *testing.F) {
	f.Add(appendPositionCell(nil, []place{{"a", "id", 0, 0, 5}, {"b", "", 3, 1, -9}}))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if places, err := parsePositionCell(nil, stored, &place{}); err == nil {
			again, err := parsePositionCell(nil, appendPositionCell(nil, places), &place{})
			require.NoError(t, err)
			require.Equal(t, places, again)
		}
	})
}

func TestTheTotalsCacheGivesTheLatestOrNothing(t *testing.T) {
	c, random := newTotalsCache(), rand.New(rand.NewPCG(1, 2))
	defer c.close()
	c.maxBytes = 2 * cacheChunkBytes
	owners := []*origin.Partition{{}, {}}
	latest, latestOwner, hits := map[string]rowState{}, map[string]*origin.Partition{}, 0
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

func TestAMessageHeldBackByAnotherPartitionsOverflowIsStillCounted(t *testing.T) {
	server, first, second := newServer(t), &origin.Partition{Source: "s"}, &origin.Partition{Source: "s", Index: 1}
	p, one := start(t, server, totalsFields(false)), `{"k":"k1","n":1}`
	split := from(second, 0, one, one) // one delivery that reaches two flushes
	require.Error(t, <-p.send(append(from(first, 0, `{"k":"k1","n":30000}`, `{"k":"k1","n":30000}`), split[0])))
	require.Error(t, <-p.send(split[1:]))
	require.NoError(t, <-p.send(from(second, 0, one, one)))
	assert.Equal(t, 30002, storedTotals(server)["k1 f:sum"])
}
