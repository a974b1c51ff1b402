package hbase

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/connect/connect/internal/hbase/hbasetest"
)

// Every test closes its client, so this also shows that Close leaves nothing behind.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A recorder is an Observer that keeps everything.
type recorder struct {
	mu      sync.Mutex
	log     []string
	calls   map[string]int
	retries int
}

func (r *recorder) add(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, line)
}

func (r *recorder) Infof(f string, args ...any)  { r.add("info: " + fmt.Sprintf(f, args...)) }
func (r *recorder) Warnf(f string, args ...any)  { r.add("warn: " + fmt.Sprintf(f, args...)) }
func (r *recorder) Errorf(f string, args ...any) { r.add("error: " + fmt.Sprintf(f, args...)) }

func (r *recorder) Called(operation string, _ time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls[operation]++
}

func (r *recorder) Retried(string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.retries++
}

type fixture struct {
	*hbasetest.Server
	*recorder
	table *Table
}

var familyF = []Family{{Name: []byte("f")}}

func newFixture(t *testing.T, tune ...func(*Config)) fixture {
	server := hbasetest.Start(t)
	server.Create("t", []string{"f"}, "r0300", "r0600")
	config := DefaultConfig()
	config.BootstrapServers, config.User, config.Pause = []string{server.Addr}, "alice", 100*time.Microsecond
	for _, change := range tune {
		change(&config)
	}
	observer := &recorder{calls: map[string]int{}}
	client := NewClient(config, observer)
	t.Cleanup(client.Close)
	return fixture{server, observer, client.Table("t")}
}

// failFirst applies a fault to the first n calls.
func (f fixture) failFirst(n int, fault hbasetest.Fault) {
	f.Intercept(func(hbasetest.Call) hbasetest.Fault {
		if n--; n >= 0 {
			return fault
		}
		return hbasetest.Fault{}
	})
}

func rowName(i int) string { return fmt.Sprintf("r%04d", i) }

// puts writes f:a and f:b of its rows, each with the row's name.
type puts struct {
	rows   int
	expect []byte
}

func (p puts) Len() int         { return p.rows }
func (p puts) Row(i int) []byte { return []byte(rowName(i)) }
func (p puts) Size(int) int     { return 100 }

func (p puts) Encode(i int, w *MutationWriter) {
	w.Put([]byte("f"), []byte("a"), p.Row(i), 5, 0)
	w.Put([]byte("f"), []byte("b"), p.Row(i), 5, 0)
}

func (p puts) Expect(int) (family, qualifier, value []byte) {
	return []byte("f"), []byte("a"), p.expect
}

// get reads rows 0 to n-1 and returns the value of each one's last cell.
func (f fixture) get(t *testing.T, n, limit int) (values []string, errs []error) {
	keys := make([][]byte, n)
	for i := range keys {
		keys[i] = []byte(rowName(i))
	}
	values, errs, done := make([]string, n), make([]error, n), make([]int, n)
	f.table.Get(t.Context(), Lookup{Keys: keys, Families: familyF, Limit: limit, Done: func(key int, row Row, err error) {
		done[key]++
		errs[key] = err
		for cell := range row.Cells() {
			values[key] = string(cell.Value)
		}
	}})
	for _, times := range done {
		require.Equal(t, 1, times)
	}
	return values, errs
}

func (f fixture) scan(t *testing.T, scan Scan) (rows []string) {
	scan.Families = familyF
	require.NoError(t, f.table.Scan(t.Context(), scan, Forever, func(row Row) error {
		cells := 0
		for range row.Cells() {
			cells++
		}
		assert.Equal(t, 2, cells, "the row is whole")
		rows = append(rows, string(row.Key))
		return nil
	}))
	return rows
}

func rowNames(from, to int) (names []string) {
	for i := from; i < to; i++ {
		names = append(names, rowName(i))
	}
	return names
}

func TestAMissingTableOrFamilyIsNamedBesideThoseThatExist(t *testing.T) {
	f := newFixture(t)
	require.ErrorContains(t, f.table.client.Table("typo").Await(t.Context(), nil, 0), "table typo does not exist; the tables are t")
	require.ErrorContains(t, f.table.Await(t.Context(), []string{"f", "g"}, 0), "no family g; its families are f")
}

func TestADeadBootstrapServerIsPassedOver(t *testing.T) {
	f := newFixture(t, func(c *Config) { c.BootstrapServers = append([]string{closedAddress(t)}, c.BootstrapServers...) })
	require.NoError(t, f.table.Await(t.Context(), []string{"f"}, 0))
}

func closedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestALongFaultGivesFewLogLines(t *testing.T) {
	f := newFixture(t)
	f.failFirst(24, hbasetest.Fault{RegionException: "RegionTooBusyException"})
	require.Empty(t, f.table.Mutate(t.Context(), puts{rows: 900}).Failed)
	log := strings.Join(f.log, "\n")
	assert.Equal(t, 1, strings.Count(log, "warn: Waiting for HBase"), log)
	assert.Contains(t, log, "info: Resumed writing table t")
}

func TestCancellingConfirmsNothing(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	f.Intercept(func(hbasetest.Call) hbasetest.Fault {
		cancel()
		return hbasetest.Fault{Mangle: func([]byte) []byte { return nil }}
	})
	assert.Len(t, f.table.Mutate(ctx, puts{rows: 900}).Failed, 900)
}

func TestCallsInFlightKeepToTheirCaps(t *testing.T) {
	f := newFixture(t, func(c *Config) { c.MaxServerCalls = 2 })
	var inFlight, most atomic.Int32
	f.Intercept(func(hbasetest.Call) hbasetest.Fault {
		most.Store(max(most.Load(), inFlight.Add(1)))
		return hbasetest.Fault{Mangle: func(frame []byte) []byte {
			inFlight.Add(-1)
			return frame
		}}
	})
	f.get(t, 3000, Forever)
	assert.LessOrEqual(t, most.Load(), int32(2))
}

func TestGetsAndRangeScansGiveTheSameRows(t *testing.T) {
	f := newFixture(t)
	want := make([]string, 4000)
	for i := 0; i < len(want); i += 3 {
		want[i] = "value " + rowName(i)
		f.Put("t", rowName(i), "f:a", want[i])
		f.Put("t", rowName(i)+"x", "f:a", "not asked for")
	}
	values, errs := f.get(t, len(want), Forever)
	require.NoError(t, errors.Join(errs...))
	assert.Equal(t, want, values)
	assert.Positive(t, f.calls["get"])
	assert.Positive(t, f.calls["range_get"])
}

func TestTheCheaperWayOfReadingIsChosen(t *testing.T) {
	var costs wayCosts
	for _, cheaper := range []readWay{byScan, byGets} {
		chosen := 0
		for call := range 400 {
			way, _ := costs.choose()
			took := 3 * time.Second
			if way == cheaper {
				took = time.Second
				chosen += call / 200
			}
			costs.observe(way, took, 100)
		}
		assert.Greater(t, chosen, 180)
	}
}

func TestConditionsHoldOnOldAndNewServers(t *testing.T) {
	for _, old := range []bool{false, true} {
		f := newFixture(t)
		if f.Put("t", rowName(7), "f:a", "taken"); old {
			f.ActOld()
		}
		assert.Equal(t, map[int]error{7: ErrConditionFailed}, f.table.PutIf(t.Context(), puts{rows: 400}).Failed)
		assert.Len(t, f.Cells("t"), 799)
		assert.Equal(t, old, f.calls["check_and_put"] >= 400, "an old server gets one call a row")
	}
}

func TestScanBounds(t *testing.T) {
	f := newFixture(t)
	require.Empty(t, f.table.Mutate(t.Context(), puts{rows: 900}).Failed)
	assert.Equal(t, rowNames(250, 600), f.scan(t, Scan{Start: []byte("r0250"), Stop: []byte("r0600")}))
	assert.Equal(t, rowNames(290, 313), f.scan(t, Scan{Start: []byte("r0290"), Limit: 23}))
	assert.Equal(t, rowNames(350, 400), f.scan(t, Scan{Start: []byte("r0350")}.WithPrefix([]byte("r03"))))
	assert.Empty(t, f.scan(t, Scan{Start: []byte("r0500")}.WithPrefix([]byte("r03"))))
	assert.Equal(t, Scan{Start: []byte("a\xff"), Stop: []byte("b")}, Scan{}.WithPrefix([]byte("a\xff")))
}

func TestReadClockBracketsTheServersTime(t *testing.T) {
	f := newFixture(t)
	reading, err := f.table.ReadClock(t.Context(), []byte("f"), 0)
	require.NoError(t, err)
	assert.LessOrEqual(t, reading.Sent.UnixMilli(), reading.Stamp)
	assert.LessOrEqual(t, reading.Stamp, reading.Received.UnixMilli())
	assert.Empty(t, f.Cells("t"))
}
