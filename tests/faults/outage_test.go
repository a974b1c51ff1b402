//go:build integration

package faults

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func (in *instance) liveHeap() float64 {
	return in.sum("/debug/pprof/heap?gc=1&debug=1", "# HeapAlloc =")
}

func TestOutageIsWaitedOutQuietlyInFlatMemory(test *testing.T) {
	const mib = 1 << 20
	t := newTrial(test)
	table, p, keys := t.newTable("4", "8", "c"), t.newTopic(4), spreadKeys(1024)
	env := p.into(table)
	env["GOMEMLIMIT"] = "64MiB"
	in := t.run(upsertPipeline, env)
	p.set("first", keys...)
	p.drain()
	assert.True(t, in.ready())
	committed, logged := p.committed(), len(in.Log())

	t.takeHBaseAway()
	var value string
	pileUp := func(mebibytes int) (heap float64) {
		for range mebibytes {
			value = fmt.Sprintf("%1024s", unique("value"))
			p.set(value, keys...)
		}
		for range 3 {
			in.awaitRetry(func() {})
		}
		return in.liveHeap()
	}
	pileUp(32)
	t.await("/ready fails", func() bool { return !in.ready() })
	early, late := pileUp(1), pileUp(96)
	t.Logf("live heap: %.0f MiB with 33 MiB waiting, %.0f MiB with 129 MiB", early/mib, late/mib)
	assert.Positive(t, early)
	assert.Less(t, late, early+8*mib)
	assert.Equal(t, committed, p.committed())

	log := in.Log()[logged:]
	t.Logf("%.0f retries, %d lines of log", in.retries(), strings.Count(log, "\n"))
	assert.Contains(t, log, "Waiting for HBase")
	assert.LessOrEqual(t, strings.Count(log, "\n"), 3+3*int(in.Usage().Wall.Seconds()/30), log)

	t.heal()
	p.drain()
	t.await("/ready recovers", in.ready)
	in.awaitLog("Resumed writing")
	t.expect(table, modelOf(value, keys...))
}

func TestShutdownWithUnwrittenMessagesSaysSoAndCommitsNone(test *testing.T) {
	t := newTrial(test)
	in, p, table := t.startUpserts(upsertPipeline + "shutdown_timeout: 2s\n")
	committed := p.committed()
	in.awaitRetry(func() { t.takeHBaseAway(); p.set("unwritten", "k") })
	t.must(in.Signal(syscall.SIGTERM))
	in.mayEnd = true
	_, err := in.Wait(t.ctx())
	t.must(err)
	assert.Contains(t, in.Log(), "Shut down with 1 messages that HBase has not confirmed")
	assert.Equal(t, committed, p.committed())

	t.heal()
	t.run(upsertPipeline, p.into(table), stopAtEnd).succeed()
	t.expect(table, modelOf("unwritten", "k"))
}

func TestLookupPastMaxRetriesIsFlaggedAndNeverCached(test *testing.T) {
	const pipeline = kafkaInput + `
pipeline:
  processors:
    - hbase_lookup: {` + connection + `, table: "${TABLE}", row_key: {field: key}, families: {f: {name: STRING}},
        target: found, cache: {max_rows: 100}, max_retries: 2}
    - mapping: 'root = "%s: %s;".format(this.value, if errored() { "flagged" } else { this.found.name.or("miss") })'
output:
  stdout: {}
`
	t := newTrial(test)
	table, p := t.newTable(), t.newTopic(1)
	t.javaPut(table, "early", "name", "Ada")
	t.javaPut(table, "late", "name", "Grace")
	in := t.run(pipeline, p.into(table))
	lookUp := func(key string) string {
		label := unique("lookup")
		p.set(label, key)
		p.drain()
		_, rest, _ := strings.Cut(in.Log(), label+": ")
		outcome, _, _ := strings.Cut(rest, ";")
		return outcome
	}
	assert.Equal(t, "Ada", lookUp("early"))
	t.takeHBaseAway()
	assert.Equal(t, []string{"Ada", "flagged", "flagged"}, []string{lookUp("early"), lookUp("late"), lookUp("absent")})
	t.heal()
	assert.Equal(t, []string{"Grace", "miss"}, []string{lookUp("late"), lookUp("absent")})
}
