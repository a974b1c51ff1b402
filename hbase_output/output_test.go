package hbaseoutput

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase/hbasetest"
)

const twoColumns = `families: {f: {a: STRING, n: TINYINT}}`

// flaky fails a fifth of the calls, half of them after applying them, and holds some back so that later ones overtake.
func flaky(random *rand.Rand) func(hbasetest.Call) hbasetest.Fault {
	return func(hbasetest.Call) hbasetest.Fault {
		switch random.IntN(10) {
		case 0:
			return hbasetest.Fault{RegionException: "NotServingRegionException"}
		case 1:
			return hbasetest.Fault{Mangle: func([]byte) []byte { return nil }, Hangup: true}
		case 2:
			late := make(chan struct{})
			time.AfterFunc(15*time.Millisecond, func() { close(late) })
			return hbasetest.Fault{Wait: late}
		}
		return hbasetest.Fault{}
	}
}

// randomChange returns a message, and applies it to the model of a table.
func randomChange(random *rand.Rand, serial int, nulls string, model map[string]string) string {
	key := fmt.Sprint("k", random.IntN(3)+serial/40)
	if random.IntN(5) == 0 {
		maps.DeleteFunc(model, func(name, _ string) bool { return strings.HasPrefix(name, key+" ") })
		return fmt.Sprintf(`-{"k":%q}`, key)
	}
	dynamic := map[string]any{}
	fields := map[string]any{"k": key, "g": dynamic}
	for _, column := range []string{"f:a", "f:b", "g:x", "g:y"} {
		into, name := map[byte]map[string]any{'f': fields, 'g': dynamic}[column[0]], key+" "+column
		switch random.IntN(4) {
		case 0:
			if into[column[2:]] = nil; nulls == change.PolicyWrite {
				model[name] = "null"
			} else if nulls == change.PolicyDelete {
				delete(model, name)
			}
		case 1, 2:
			into[column[2:]], model[name] = serial, fmt.Sprint(serial)
		}
	}
	body, _ := json.Marshal(fields)
	return string(body)
}

func TestTheTableEqualsTheInputInOrderUnderAnyBatchingAndFaults(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, server := rand.New(rand.NewPCG(seed, 0)), newServer(t)
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			nulls := pick(change.PolicyWrite, change.PolicySkip, change.PolicyDelete)
			p := start(t, server, fmt.Sprintf(`families: {f: {a: STRING, b: STRING}, g: {"*": STRING}}, nulls: %s, delete_scope: %s,
				clock: %s, max_in_flight: %s, batching: {count: %s, period: %s}`,
				nulls, pick("columns", "row"), pick("hbase", "local"), pick("1", "3", "64"), pick("1", "7", "20"), pick("0s", "1ms", "1h")))
			server.Intercept(flaky(rand.New(rand.NewPCG(seed, 1))))
			model := map[string]string{}
			var acks []<-chan error
			for serial := 0; serial < 300; {
				var bodies []string
				for range 1 + random.IntN(12) {
					bodies, serial = append(bodies, randomChange(random, serial, nulls, model)), serial+1
				}
				acks = append(acks, p.send(messages(bodies...)))
				if random.IntN(3) == 0 {
					time.Sleep(2 * time.Millisecond) // so that flushes overlap instead of merging
				}
			}
			for _, ack := range acks {
				require.NoError(t, <-ack)
			}
			assert.Equal(t, model, server.Cells("t"))
		})
	}
}

func TestAMessageIsNotAcknowledgedBeforeHBaseConfirmsIt(t *testing.T) {
	server := newServer(t)
	p, arrived, release := start(t, server, twoColumns), make(chan struct{}, 9), make(chan struct{})
	server.Intercept(func(hbasetest.Call) hbasetest.Fault {
		arrived <- struct{}{}
		return hbasetest.Fault{Wait: release}
	})
	ack := p.send(messages(`{"k":"k1","a":"x"}`))
	<-arrived
	<-arrived // the first attempt has timed out
	assert.Empty(t, ack)
	close(release)
	require.NoError(t, <-ack)
	assert.Equal(t, map[string]string{"k1 f:a": "x"}, server.Cells("t"))
}

func TestExactlyTheBadMessagesAreDeadLettered(t *testing.T) {
	server := newServer(t)
	p := start(t, server, twoColumns+`, dead_letter: {letters: {}}`)
	bad := map[string]string{
		`{"k":"k1","a":"lost","n":300}`: "table t: column f:n: the value does not fit TINYINT",
		`{"k":"","a":"x"}`:              "row key is absent, null or empty",
		`{"k":"k1","a":`:                "invalid JSON",
		`{"k":"k1","other":1}`:          "none of the declared fields",
		`{"k":"k1","a":"` + strings.Repeat("x", 11<<20) + `"}`: "hbase.server.keyvalue.maxsize",
	}
	require.NoError(t, <-p.send(messages(slices.Concat([]string{`{"k":"k1","a":"kept"}`, " "}, slices.Collect(maps.Keys(bad)), []string{`{"k":"k2","n":1}`})...)))
	assert.Equal(t, map[string]string{"k1 f:a": "kept", "k2 f:n": "\x01"}, server.Cells("t"))
	require.Len(t, p.letters.causes, len(bad))
	for body, cause := range bad {
		assert.Contains(t, p.letters.causes[body], cause)
	}
}

func TestABadMessageHaltsItsPartitionAndNoOther(t *testing.T) {
	server, source := newServer(t), newSource(t)
	p := start(t, server, twoColumns)
	first := handOut(source, topic(0), 10, `{"k":"k1","n":1}`, `{"k":"k5","n":5}&{"k":"k2","n":300}`, `{"k":"k3","n":3}`)
	second := handOut(source, topic(1), 0, `{"k":"k4","n":4}`)
	require.NoError(t, <-p.send(slices.Concat(first.messages, second.messages)), "no wrapper may see an error")
	assert.Equal(t, 1, first.committed())
	assert.Equal(t, 1, second.committed())
	assert.Equal(t, map[string]string{"k1 f:n": "\x01", "k4 f:n": "\x04"}, server.Cells("t"))
}

func TestALapsedLeasePausesAndALostOneWritesNothing(t *testing.T) {
	server, source := newServer(t), newSource(t)
	p := start(t, server, twoColumns)
	var deadline delivery.Deadline
	partition := topic(0)
	partition.Lease = delivery.NewLease(&deadline)
	ack := p.send(handOut(source, partition, 0, `{"k":"k1","n":1}`).messages)
	p.log.await(t, "Writing is paused")
	assert.Empty(t, server.Cells("t"))
	deadline.Set(time.Now().Add(time.Hour))
	require.NoError(t, <-ack)

	lost := handOut(source, partition, 1, `{"k":"k1","n":2}`)
	lost.queue.Release()
	assert.Zero(t, p.deliver(t, lost))
	assert.Equal(t, map[string]string{"k1 f:n": "\x01"}, server.Cells("t"))
}

func TestValuesThatAStepHasBlurredAreBad(t *testing.T) {
	server := newServer(t)
	p := start(t, server, `families: {f: {n: BIGINT, x: DOUBLE}, g: {"*": BIGINT}}, dead_letter: {letters: {}}`)
	const large = 1518478400438665217.0
	var batch service.MessageBatch
	for _, tree := range []map[string]any{
		{"k": large, "n": 1},
		{"k": "k1", "n": large},
		{"k": "k1", "g": map[string]any{"q": large}},
		{"k": "k\ufffd", "n": 1},
		{"k": "k1", "g": map[string]any{"q\ufffd": 1}},
		{"k": "k2", "n": float64(1<<53 - 1), "x": large},
	} {
		msg := service.NewMessage(nil)
		msg.SetStructured(tree)
		logged := msg.DeepCopy() // It has its bytes beside its tree.
		_, _ = logged.AsBytes()
		batch = append(batch, msg, logged)
	}
	require.NoError(t, <-p.send(batch))
	assert.ElementsMatch(t, []string{"k2 f:n", "k2 f:x"}, slices.Collect(maps.Keys(server.Cells("t"))))
	require.Len(t, p.letters.causes, 5)
	for _, cause := range p.letters.causes {
		assert.Regexp(t, `past 2\^53|U\+FFFD`, cause)
	}
}

func TestATimeFarAheadIsBadUnlessItIsMeant(t *testing.T) {
	soon := fmt.Sprintf(`{"k":"k1","n":1,"ts":%d}`, time.Now().Add(time.Hour).UnixMilli())
	const far = `{"k":"k2","n":2,"ts":"2099-01-01T00:00:00Z"}`
	for setting, stored := range map[string]int{``: 1, `, max_ahead: 1m`: 0, `, max_ahead: Unlimited`: 2} {
		server := newServer(t)
		p := start(t, server, twoColumns+`, dead_letter: {letters: {}}, timestamp: {field: ts`+setting+`}`)
		require.NoError(t, <-p.send(messages(soon, far)))
		assert.Len(t, server.Cells("t"), stored, setting)
		assert.Len(t, p.letters.causes, 2-stored, setting)
		for _, cause := range p.letters.causes {
			assert.Contains(t, cause, "max_ahead")
		}
	}
}

func TestWithTimestampsTheHighestWinsAndTheLaterWinsATie(t *testing.T) {
	bodies := []string{
		`{"k":"k1","a":"new","ts":200}`, `{"k":"k1","a":"old","n":1,"ts":100}`, `{"k":"k2","a":"first","ts":5}`, `{"k":"k2","a":"second","ts":5}`,
		`-{"k":"k3","ts":200}`, `{"k":"k3","a":"hidden","ts":200}`, `{"k":"k4","a":"gone","ts":100}`, `-{"k":"k4","ts":200}`,
	}
	for _, size := range []int{1, len(bodies)} {
		server := newServer(t)
		p := start(t, server, twoColumns+`, timestamp: {field: ts}`)
		for batch := range slices.Chunk(bodies, size) {
			require.NoError(t, <-p.send(messages(batch...)))
		}
		assert.Equal(t, map[string]string{"k1 f:a": "new", "k1 f:n": "\x01", "k2 f:a": "second"}, server.Cells("t"))
	}
}

func TestAMappingTellsNullFromAbsentAndFromTheWordNull(t *testing.T) {
	server := newServer(t)
	p := start(t, server, `families: {f: {
		null_: {type: STRING, mapping: root = null}, word: {type: STRING, mapping: 'root = "null"'}, bare: {type: STRING, mapping: this.k.uppercase()},
		deleted: {type: STRING, mapping: root = deleted()}, unset: {type: STRING, mapping: 'root = if false { 1 }'}}}`)
	require.NoError(t, <-p.send(messages(`{"k":"k1"}`)))
	assert.Equal(t, map[string]string{"k1 f:null_": "null", "k1 f:word": "null\x00", "k1 f:bare": "K1"}, server.Cells("t"))
}

func TestErrorsHoldNoValue(t *testing.T) {
	p := start(t, newServer(t), `dead_letter: {letters: {}}, families: {f: {n: INT, m: {type: INT, mapping: 'root = this.m.or(1).number() + this.s.or(1)'}}}`)
	require.NoError(t, <-p.send(messages(`{"k":"k1","n":"secret"}`, `{"k":"k1","m":"secret"}`, `{"k":"k1","s":"secret"}`, `{"k":secret}`)))
	require.Len(t, p.letters.causes, 4)
	for _, cause := range p.letters.causes {
		assert.NotContains(t, cause, "secret")
	}
}
