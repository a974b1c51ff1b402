package hbaselookup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/connect/connect/internal/hbase/hbasetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*hbasetest.Server
	processor service.BatchProcessor

	mu    sync.Mutex
	asked []string
}

// newFixture has rows a, b and c, and a row whose cell does not fit. fields is the inside of a YAML flow map.
func newFixture(t *testing.T, fields string) *fixture {
	f := &fixture{Server: hbasetest.Start(t)}
	f.Create("t", []string{"f"})
	for _, row := range []string{"a", "b", "c"} {
		f.Put("t", row, "f:name", "name of "+row)
	}
	f.Put("t", "misfit", "f:n", "12345")
	f.record(hbasetest.Fault{})
	conf, err := spec().ParseYAML(fmt.Sprintf(`{bootstrap_servers: %q, table: t, row_key: {field: k}, families: {f: {name: STRING, n: INT}}, %s}`, f.Addr, fields), nil)
	require.NoError(t, err)
	f.processor, err = newProcessor(conf, service.MockResources())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.processor.Close(context.Background())) })
	return f
}

func (f *fixture) record(fault hbasetest.Fault) {
	f.Intercept(func(call hbasetest.Call) hbasetest.Fault {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.asked = append(f.asked, call.Rows...)
		return fault
	})
}

// fetched returns the keys that HBase was asked for since the last call.
func (f *fixture) fetched() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	asked := f.asked
	f.asked = nil
	return asked
}

// process returns each resulting body, or its error.
func (f *fixture) process(t *testing.T, batch service.MessageBatch) (results []string) {
	batches, err := f.processor.ProcessBatch(t.Context(), batch)
	assert.NoError(t, err)
	for _, msg := range slices.Concat(batches...) {
		body, _ := msg.AsBytes()
		if results = append(results, string(body)); msg.GetError() != nil {
			results[len(results)-1] = "error: " + msg.GetError().Error()
		}
	}
	return results
}

func (f *fixture) lookUp(t *testing.T, keys ...string) []string {
	var batch service.MessageBatch
	for _, key := range keys {
		batch = append(batch, service.NewMessage(fmt.Appendf(nil, `{"k":%q}`, key)))
	}
	return f.process(t, batch)
}

func row(key string) string { return `{"n":null,"name":"name of ` + key + `"}` }

func TestALeftJoinKeepsOrderAndFetchesEachKeyOnce(t *testing.T) {
	f := newFixture(t, `target: c.row`)
	flagged, parsed := service.NewMessage([]byte(`{"k":"c"}`)), service.NewMessage(nil)
	flagged.SetError(errors.New("earlier"))
	parsed.SetStructured(map[string]any{"k": "a"})
	batch := service.MessageBatch{flagged, parsed}
	for _, body := range []string{`{"k":"b", "x":1.50}`, `{"k":"z"}`, `{"k":null}`, ``, `{"k":"b","c":{"row":1}}`, `{"k":`} {
		batch = append(batch, service.NewMessage([]byte(body)))
	}
	assert.Equal(t, []string{
		"error: earlier", `{"k":"a","c":{"row":` + row("a") + `}}`, `{"k":"b", "x":1.50,"c":{"row":` + row("b") + `}}`, `{"k":"z","c":{"row":null}}`,
		`{"k":null,"c":{"row":null}}`, ``, `{"k":"b","c":{"row":` + row("b") + `}}`, "error: table t: invalid JSON: it ends too soon",
	}, f.process(t, batch))
	assert.Equal(t, []string{"a", "b", "z"}, f.fetched())
}

func TestAnInnerJoinDropsMissesButNotFailures(t *testing.T) {
	results := newFixture(t, `on_missing: drop`).lookUp(t, "z", "a", "misfit")
	require.Len(t, results, 2)
	assert.Equal(t, row("a"), results[0])
	assert.Contains(t, results[1], "error: table t: column f:n: the stored value does not fit INT")
}

func TestTheCacheKeepsToItsLimits(t *testing.T) {
	for cache, refetched := range map[string][]string{
		`{max_rows: 9}`: nil, `{max_rows: 9, cache_missing: false}`: {"z"}, `{max_rows: 2}`: {"a"}, `{max_bytes: 400}`: {"a"},
		`{expire_after_write: 1ns}`: {"a", "b", "z"}, `{expire_after_access: 1ns}`: {"a", "b", "z"},
	} {
		f := newFixture(t, "cache: "+cache)
		for _, want := range [][]string{{"a", "b", "z"}, refetched} {
			assert.Equal(t, []string{row("a"), row("b"), "null"}, f.lookUp(t, "a", "b", "z"), cache)
			assert.Equal(t, want, f.fetched(), cache)
		}
	}
}

func TestUseRenewsOnlyTheExpiryAfterAccess(t *testing.T) {
	for cache, refetched := range map[string][]string{`{expire_after_access: 1h}`: nil, `{expire_after_write: 1h}`: {"a"}} {
		f := newFixture(t, "cache: "+cache)
		f.lookUp(t, "a")
		f.fetched()
		for range 2 {
			c := f.processor.(*processor).finder.(*partialCache)
			c.epoch = c.epoch.Add(-40 * time.Minute)
			f.lookUp(t, "a")
		}
		assert.Equal(t, refetched, f.fetched(), cache)
	}
}

func TestAFailureIsNeitherAMissNorCached(t *testing.T) {
	f := newFixture(t, `cache: {max_rows: 9}, max_retries: 1`)
	f.record(hbasetest.Fault{CallException: "RegionTooBusyException"})
	assert.Contains(t, f.lookUp(t, "a")[0], "RegionTooBusyException")
	f.record(hbasetest.Fault{})
	assert.Equal(t, []string{row("a")}, f.lookUp(t, "a"))
}

func TestConcurrentMissesOfOneKeyAreFetchedOnce(t *testing.T) {
	f, release := newFixture(t, `cache: {max_rows: 9}`), make(chan struct{})
	f.record(hbasetest.Fault{Wait: release})
	var threads sync.WaitGroup
	var asked []string
	for _, own := range []string{"b", "c"} {
		threads.Go(func() { assert.Equal(t, []string{row("a"), row(own)}, f.lookUp(t, "a", own)) })
	}
	require.Eventually(t, func() bool {
		asked = append(asked, f.fetched()...)
		return len(asked) >= 3
	}, time.Minute, time.Millisecond)
	close(release)
	threads.Wait()
	assert.ElementsMatch(t, []string{"a", "b", "c"}, append(asked, f.fetched()...))
}

func TestTheFullCacheAsksForNoKeyAndFollowsTheTable(t *testing.T) {
	f := newFixture(t, `cache: {full: true, reload_interval: 5ms}`)
	assert.Equal(t, []string{row("a"), "null"}, f.lookUp(t, "a", "d"))
	f.Put("t", "d", "f:name", "name of d")
	require.Eventually(t, func() bool { return f.lookUp(t, "d")[0] == row("d") }, time.Minute, time.Millisecond)
	assert.Empty(t, f.fetched())
}
