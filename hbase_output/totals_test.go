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

func TestAMessageHeldBackByAnotherPartitionsOverflowIsStillCounted(t *testing.T) {
	server, first, second := newServer(t), &origin.Partition{Source: "s"}, &origin.Partition{Source: "s", Index: 1}
	p, one := start(t, server, totalsFields(false)), `{"k":"k1","n":1}`
	split := from(second, 0, one, one) // one delivery that reaches two flushes
	require.Error(t, <-p.send(append(from(first, 0, `{"k":"k1","n":30000}`, `{"k":"k1","n":30000}`), split[0])))
	require.Error(t, <-p.send(split[1:]))
	require.NoError(t, <-p.send(from(second, 0, one, one)))
	assert.Equal(t, 30002, storedTotals(server)["k1 f:sum"])
}
