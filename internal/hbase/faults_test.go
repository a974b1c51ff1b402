package hbase

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/hbase/hbasetest"
)

// requireOutlasts shows that writes, reads and scans all come through a fault with every row, once.
func requireOutlasts(t *testing.T, f fixture, fault hbasetest.Fault) {
	const rows = 700
	f.failFirst(2, fault)
	require.Empty(t, f.table.Mutate(t.Context(), puts{rows: rows}).Failed)
	require.Len(t, f.Cells("t"), 2*rows)

	f.failFirst(2, fault)
	values, errs := f.get(t, rows, Forever)
	require.NoError(t, errors.Join(errs...))
	require.Equal(t, rowNames(0, rows), values)

	calls := 0
	f.Intercept(func(hbasetest.Call) hbasetest.Fault {
		if calls++; calls == 2 || calls == 30 {
			return fault
		}
		return hbasetest.Fault{}
	})
	require.Equal(t, rowNames(0, rows), f.scan(t, Scan{}))
}

func TestEveryPassingExceptionIsWaitedOutAtEveryLevel(t *testing.T) {
	classes := []string{
		"NotServingRegionException", "RegionMovedException", "RegionOpeningException", "RegionOfflineException", "WrongRegionException",
		"ServerNotRunningYetException", "RegionServerStoppedException", "RegionServerAbortedException", "MasterStoppedException",
		"SomeUnknownIOException", "FailedSanityCheckException: Requested row out of range", "DoNotRetryIOException: Rejecting large batch operation",
	}
	for class, remedy := range remedies {
		if remedy != reject {
			classes = append(classes, class)
		}
	}
	for _, class := range classes {
		t.Run(class, func(t *testing.T) {
			someRows := func(row string) string { return map[bool]string{true: class}[strings.HasSuffix(row, "7")] }
			for _, fault := range []hbasetest.Fault{{CallException: class}, {RegionException: class}, {ActionException: someRows}} {
				requireOutlasts(t, newFixture(t), fault)
			}
		})
	}
}

func TestBrokenConnectionsAreWaitedOut(t *testing.T) {
	for name, fault := range map[string]hbasetest.Fault{
		"lost reply":    {Mangle: func([]byte) []byte { return nil }, Hangup: true},
		"cut mid-frame": {Mangle: func(frame []byte) []byte { return frame[:len(frame)/2] }, Hangup: true},
		"black hole":    {Mangle: func([]byte) []byte { return nil }},
		"oversized":     {Mangle: func([]byte) []byte { return []byte{0x7f, 0xff, 0xff, 0xff} }},
		"noise":         {Mangle: func([]byte) []byte { return []byte("\x00\x00\x00\x05noise") }},
		"truncated": {Mangle: func(frame []byte) []byte {
			binary.BigEndian.PutUint32(frame, uint32(len(frame)-7))
			return frame[:len(frame)-3]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, func(c *Config) { c.CallTimeout = time.Second })
			requireOutlasts(t, f, fault)
			assert.Positive(t, f.retries)
		})
	}
}

func TestSplitsAndMergesLoseNoRow(t *testing.T) {
	f := newFixture(t)
	require.Empty(t, f.table.Mutate(t.Context(), puts{rows: 10}).Failed)
	f.Create("t", []string{"f"}, rowNames(100, 140)...)
	require.Empty(t, f.table.Mutate(t.Context(), puts{rows: 900}).Failed)
	var rows []string
	require.NoError(t, f.table.Scan(t.Context(), Scan{Families: familyF}, Forever, func(row Row) error {
		if rows = append(rows, string(row.Key)); len(rows)%120 == 0 {
			f.Create("t", []string{"f"}, rowName(len(rows)-50), rowName(len(rows)+70))
		}
		return nil
	}))
	assert.Equal(t, rowNames(0, 900), rows)
}

func TestOneRefusedRowHarmsNoOther(t *testing.T) {
	f := newFixture(t)
	f.Intercept(func(call hbasetest.Call) hbasetest.Fault {
		if slices.Contains(call.Rows, rowName(77)) {
			return hbasetest.Fault{RegionException: "DoNotRetryIOException: Cell with size 99 exceeds limit of 9 bytes"}
		}
		return hbasetest.Fault{}
	})
	failed := f.table.Mutate(t.Context(), puts{rows: 900}).Failed
	require.Len(t, failed, 1)
	require.ErrorAs(t, failed[77], new(*RejectedError))
	assert.Len(t, f.Cells("t"), 2*899)
}

func TestTheOperatorsFaultBlocksWithAnErrorAndRejectsNothing(t *testing.T) {
	f := newFixture(t)
	f.failFirst(3, hbasetest.Fault{RegionException: "AccessDeniedException: Insufficient permissions (action=WRITE)\x1b[2J"})
	require.Empty(t, f.table.Mutate(t.Context(), puts{rows: 1}).Failed)
	assert.Equal(t, `error: Blocked writing table t as user "alice" until this is fixed: AccessDeniedException: Insufficient permissions (action=WRITE) [2J`, f.log[0])
}

func TestAReadPastItsLimitIsAnErrorAndNotAMiss(t *testing.T) {
	f := newFixture(t)
	f.failFirst(3, hbasetest.Fault{CallException: "RegionTooBusyException"})
	_, errs := f.get(t, 1, 2)
	require.ErrorContains(t, errs[0], "reading table t")
	assert.Equal(t, 2, f.retries)
}

func TestACallThatIsTooSlowIsSentInSmallerOnes(t *testing.T) {
	f := newFixture(t, func(c *Config) { c.CallTimeout = 500 * time.Millisecond })
	f.Create("t", []string{"f"})
	f.Intercept(func(call hbasetest.Call) hbasetest.Fault {
		if len(call.Rows) > 2000 {
			return hbasetest.Fault{CallException: "dropped", Mangle: func([]byte) []byte { return nil }}
		}
		return hbasetest.Fault{}
	})
	require.Empty(t, f.table.Mutate(t.Context(), puts{rows: 3000}).Failed)
	assert.Len(t, f.Cells("t"), 6000)
}
