//go:build integration

package faults

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// startUpserts returns once a first message, for the row "k", is stored.
func (t *trial) startUpserts(pipeline string) (in *instance, p topic, table string) {
	table, p = t.newTable(), t.newTopic(1)
	in = t.run(pipeline, p.into(table))
	p.set("first", "k")
	p.drain()
	return in, p, table
}

func TestTimedOutWriteThatLandsLateOverwritesNothing(test *testing.T) {
	t := newTrial(test)
	// One record makes both rows, so that they share a call.
	_, p, table := t.startUpserts(kafkaInput + `
pipeline:
  processors:
    - mapping: 'root = if this.value == "old" { [this, {"key": "canary", "value": "old"}] } else { [this] }'
    - unarchive: {format: json_array}
output:
  hbase_upsert: {` + impatient + keysAndValues + `}
`)
	stall := t.serverOf(table, "k").Proxy.Stall(table)
	p.set("old", "k")
	p.drain()
	p.set("new", "k")
	p.drain()

	// Of two cells with one stamp the later write wins, so the canary shows when the stalled call has landed.
	canary := t.dump(table)[0]
	canary.Value = "waiting"
	t.must(t.witness.Put(t.ctx(), table, canary))
	stall.Release()
	t.await("the stalled write lands", func() bool { return t.dump(table)[0].Value == "old" })
	t.expect(table, model{{"canary", "value"}: "old", {"k", "value"}: "new"})
}

func TestFrozenInstanceNeverOverwritesTheNewOwner(test *testing.T) {
	const dawdling = upsertPipeline + `
pipeline:
  processors:
    - log: {message: 'holding ${! this.value }'}
    - sleep: {duration: '${! if this.value == "unstamped" { "3s" } else { "0s" } }'}
`
	for value, hold := range map[string]func(*trial, *instance, func()){
		"unstamped": func(_ *trial, old *instance, produce func()) {
			produce()
			old.awaitLog("holding unstamped")
		},
		"retrying": func(t *trial, old *instance, produce func()) {
			old.awaitRetry(func() { t.takeHBaseAway(); produce() })
		},
	} {
		test.Run(value, func(test *testing.T) {
			t := newTrial(test)
			old, p, table := t.startUpserts(dawdling)
			hold(t, old, func() { p.set(value, "k") })
			t.must(old.Freeze())
			t.heal()
			t.run(upsertPipeline, p.into(table))
			p.set("new", "k")
			p.drain()
			t.must(old.Thaw())
			t.await("the old owner has dealt with its message", func() bool { return old.metric("hbase_flushed_messages") >= 2 })
			t.expect(table, modelOf("new", "k"))
		})
	}
}

// The old owner holds a message of a partition that it has lost. That must not stop it from working again.
func TestInstanceThatLostItsPartitionsWorksAgainBehindABroker(test *testing.T) {
	const fanOut = kafkaInput + `
pipeline:
  processors:
    - log: {message: 'holding ${! this.value }'}
    - sleep: {duration: '${! if this.value == "old" { "2s" } else { "0s" } }'}
output:
  broker:
    pattern: fan_out
    outputs:
      - hbase_upsert: {` + connection + keysAndValues + `}
      - drop: {}
`
	t := newTrial(test)
	in, p, table := t.startUpserts(fanOut)
	p.set("old", "k")
	in.awaitLog("holding old")
	t.must(in.Freeze())
	p.awaitMembers(0)
	t.must(in.Thaw())
	// The broker retries a nack for ever, and takes one more batch before it blocks.
	for _, value := range []string{"new", "newer", "newest"} {
		p.set(value, "k")
		p.drain()
	}
	t.expect(table, modelOf("newest", "k"))
}

func TestTwoInstancesWithStopAtEndBothEndOnceAllIsStored(test *testing.T) {
	t := newTrial(test)
	table, p, keys := t.newTable("8"), t.newTopic(4), spreadKeys(2000)
	for round := range 5 {
		p.set(fmt.Sprint("round ", round), keys...)
	}
	t.takeHBaseAway() // so that neither finishes before the other has joined
	first, second := t.run(upsertPipeline, p.into(table), stopAtEnd), t.run(upsertPipeline, p.into(table), stopAtEnd)
	p.awaitMembers(2)
	t.heal()
	first.mayEnd, second.mayEnd = true, true
	t.await("one instance ends", func() bool { return !first.Running() || !second.Running() })
	assert.Equal(t, p.ends(), p.committed())
	t.expect(table, modelOf("round 4", keys...))
	first.succeed()
	second.succeed()
}

// takeTurns has connect and a Java writer each write last to one row, and returns what the table should then hold.
func takeTurns(t *trial, p topic, table string) model {
	oursLast, javaLast := unique("ours"), unique("java")
	t.javaPut(table, oursLast, "value", "java")
	p.set("ours", oursLast, javaLast)
	p.drain()
	t.javaPut(table, javaLast, "value", "java")
	return model{{oursLast, "value"}: "ours", {javaLast, "value"}: "java"}
}

// borrowClock shifts HBase's clock for one test, which must change no table or region meanwhile.
func (t *trial) borrowClock(shift time.Duration) {
	before := t.clockShift
	t.Cleanup(func() { t.shiftClock(before) })
	t.shiftClock(shift)
}

func TestLastWriterWinsWhateverOurClockSays(test *testing.T) {
	for name, shift := range map[string]time.Duration{"ours ahead": -7 * time.Minute, "ours behind": 7 * time.Minute} {
		test.Run(name, func(test *testing.T) {
			t := newTrial(test)
			table, p := t.newTable(), t.newTopic(1)
			t.borrowClock(shift)
			t.run(upsertPipeline, p.into(table))
			want := model{}
			for range 5 {
				maps.Copy(want, takeTurns(t, p, table))
			}
			t.expect(table, want)
			for _, c := range t.dump(table) {
				assert.WithinDuration(t, time.Now().Add(shift), time.UnixMilli(c.Stamp), patience, c.Row)
			}
		})
	}
}
