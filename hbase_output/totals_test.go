package hbaseoutput

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase/hbasetest"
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
				source := newSource(t)
				instances.Go(func() error { return deliverWithReplays(p, source, random, topic(int32(index)), log) })
			}
			require.NoError(t, instances.Wait())
			assert.Equal(t, model, storedTotals(server))
		})
	}
}

func deliverWithReplays(p *pipeline, source *delivery.Source, random *rand.Rand, partition *delivery.Partition, log []string) error {
	for offset := 0; offset < len(log); {
		end := min(offset+1+random.IntN(20), len(log))
		if err := <-p.send(handOut(source, partition, offset, log[offset:end]...).messages); err != nil {
			return err
		}
		offset = end
		if random.IntN(4) == 0 {
			offset = max(offset-random.IntN(25), 0)
			partition = new(*partition)
		}
	}
	return nil
}

func TestAnOverflowDoesNotMoveThePositionPastItsRecord(t *testing.T) {
	server, source, partition := newServer(t), newSource(t), topic(0)
	p := start(t, server, totalsFields(true))
	const large, small = `{"k":"k1","n":30000}`, `{"k":"k1","n":1}`
	assert.Equal(t, 1, p.deliver(t, handOut(source, partition, 0, large, `{"k":"k0","n":1}&`+small+"&"+large, small)))
	assert.Equal(t, map[string]int{"k1 f:count": 1, "k1 f:sum": 30000, "k1 f:max": 30000}, storedTotals(server))
	assert.Equal(t, 2, p.deliver(t, handOut(source, partition, 1, small+`&{"k":"k1","n":5}`, small)))
	assert.Equal(t, 30007, storedTotals(server)["k1 f:sum"])
}

func TestAnotherPartitionsOverflowHoldsNothingBack(t *testing.T) {
	server, source := newServer(t), newSource(t)
	p := start(t, server, totalsFields(false))
	first := handOut(source, topic(0), 0, `{"k":"k1","n":30000}`, `{"k":"k1","n":30000}`)
	second := handOut(source, topic(1), 0, `{"k":"k1","n":1}`, `{"k":"k1","n":1}`)
	require.NoError(t, <-p.send(slices.Concat(first.messages, second.messages)))
	assert.Equal(t, []int{1, 2}, []int{first.committed(), second.committed()})
	assert.Equal(t, 30002, storedTotals(server)["k1 f:sum"])
}

func TestWithoutAPlanTotalsRefuseWhatIsReorderedOrParted(t *testing.T) {
	server, source := newServer(t), newSource(t)
	p := start(t, server, totalsFields(false)+`, dead_letter: {letters: {}}`)
	swapped := handOut(source, topic(0), 0, `{"k":"k1","n":1}`, `{"k":"k1","n":2}`)
	slices.Reverse(swapped.messages)
	p.deliver(t, swapped)
	assert.Contains(t, p.letters.causes[`{"k":"k1","n":1}`], "reordered")

	parted := handOut(source, topic(0), 2, `{"k":"k2","n":3}&{"k":"k2","n":4}`)
	require.NoError(t, <-p.send(parted.messages[:1]))
	require.NoError(t, <-p.send(parted.messages[1:]))
	assert.Contains(t, p.letters.causes[`{"k":"k2","n":4}`], "parted")
}

func TestTheMessagesOfARecordCountOnceInAnyOrder(t *testing.T) {
	server, source := newServer(t), newSource(t)
	p := start(t, server, totalsFields(false))
	parts := []string{`{"k":"k1","n":1}`, `{"k":"k2","n":10}`, `{"k":"k1","n":100}`, `{"k":"k3","n":1000}`}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		p.deliver(t, handOut(source, topic(0), 0, strings.Join(parts, "&")))
	}
	totals := storedTotals(server)
	assert.Equal(t, []int{101, 10, 1000}, []int{totals["k1 f:sum"], totals["k2 f:sum"], totals["k3 f:sum"]})
}

// Position cell version 1 can stand in the middle of a record, where a crash came between two flushes.
func TestTotalsGoOnFromTheMiddleOfARecord(t *testing.T) {
	server, source := newServer(t), newSource(t)
	for column, value := range map[string]string{"count": "\x00\x01", "sum": "\x00\x01", "max": "\x00\x01", "at": "\x01\x01s\x02id\x01\x00\x0e\x00"} {
		server.Put("t", "k1", "f:"+column, value)
	}
	p := start(t, server, totalsFields(false))
	for range 2 {
		p.deliver(t, handOut(source, topic(0), 7, `{"k":"k1","n":1}&{"k":"k1","n":10}`))
	}
	assert.Equal(t, 11, storedTotals(server)["k1 f:sum"])
}

func TestEachJetStreamSubjectHasItsOwnPosition(t *testing.T) {
	server, source := newServer(t), newSource(t)
	p := start(t, server, totalsFields(false))
	send := func(offset int, subjects ...string) <-chan error {
		partition := &delivery.Partition{Kind: delivery.Stream, Source: "S", Identity: "id", Subjects: subjects}
		return p.send(handOut(source, partition, offset, `{"k":"k1","n":1}`).messages)
	}
	count := func(offset int, subjects ...string) int {
		require.NoError(t, <-send(offset, subjects...))
		return storedTotals(server)["k1 f:count"]
	}
	assert.Equal(t, 1, count(3), "a position without subjects stands for all of them")
	assert.Equal(t, 1, count(3, "s.a"))
	assert.Equal(t, 2, count(9, "s.a"))
	assert.Equal(t, 3, count(5, "s.b"))
	assert.Equal(t, 3, count(5, "s.b"))
	assert.Equal(t, 4, count(10, "s.*"))
	assert.Equal(t, 4, count(10, "s.c"))
}

func TestTwoInputsMayNotReadOnePartitionIntoTheSameTotals(t *testing.T) {
	server := newServer(t)
	p := start(t, server, totalsFields(false))
	assert.Equal(t, 1, p.deliver(t, handOut(newSource(t), topic(0), 5, `{"k":"k1","n":1}`)))
	assert.Zero(t, p.deliver(t, handOut(newSource(t), topic(0), 0, `{"k":"k1","n":1}`)))
}
