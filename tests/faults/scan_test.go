//go:build integration

package faults

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

// The test reads the rows from a socket, so that the scan stands still whenever the test does.
const scanPipeline = `
input:
  hbase_scan: {` + connection + `, table: "${TABLE}", row_key: {field: key}, families: {f: {value: STRING}}}
output:
  socket: {network: tcp, address: "${CONSUMER}", codec: lines}
`

// A scannedTable has rows whose values start with their number.
type scannedTable struct {
	name        string
	rows, width int
}

func (s scannedTable) value(n int) string { return fmt.Sprintf("%-*d", s.width, n) }

func (t *trial) newScannedTable(rows, width int, splitKeys ...string) scannedTable {
	table := scannedTable{t.newTable(splitKeys...), rows, width}
	const chunk = 5000
	for from := 0; from < rows; from += chunk {
		var cells []testbed.Cell
		for n := from; n < min(from+chunk, rows); n++ {
			cells = append(cells, testbed.Cell{Row: spreadKey(n), Family: family, Qualifier: "value", Value: table.value(n)})
		}
		t.must(t.witness.Put(t.ctx(), table.name, cells...))
	}
	return table
}

// A scanFault strikes the region that holds row, which is the last that the consumer got.
type scanFault func(t *trial, table, row string)

func dropConnection(t *trial, table, row string) {
	// The server moves its scanner on, and the reply never arrives whole.
	t.serverOf(table, row).Proxy.CutAfter(testbed.Replies, 100_000)
}

// outwaitLease must be a table's first fault, since others leave scanners behind whose leases expire too.
func outwaitLease(t *trial, table, row string) {
	server := t.serverOf(table, row).Process()
	expired := regexp.MustCompile("Scanner lease .* expired .*regionInfo=" + table + ",")
	t.await("the scanner's lease expires", func() bool { return expired.MatchString(server.Log()) })
}

func moveScanned(t *trial, table, row string) { t.move(table, row) }

func splitScanned(t *trial, table, row string) { t.must(t.witness.Split(t.ctx(), table, row)) }

// killScanned waits out the master's recovery, which would override the next fault's move or split.
func killScanned(t *trial, table, row string) {
	recovered := func() int { return strings.Count(t.hbase.Master.Process().Log(), "removed crashed server") }
	before := recovered()
	t.crash(t.serverOf(table, row))
	t.await("the master has reassigned the regions", func() bool { return recovered() > before })
}

// scanThrough spaces the faults over the first half of the scan. The second half must be more than connect and the
// sockets can hold, so that the scan has felt them and is still running when its retries are counted.
func (t *trial) scanThrough(table scannedTable, faults ...scanFault) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	t.must(err)
	defer listener.Close()
	in := t.run(scanPipeline, variables{"TABLE": table.name, "CONSUMER": listener.Addr().String()})
	t.must(listener.SetDeadline(time.Now().Add(patience)))
	consumer, err := listener.AcceptTCP()
	t.must(err)
	defer consumer.Close()
	t.must(consumer.SetReadBuffer(256 << 10))

	seen, got, step := make([]int, table.rows), 0, table.rows/2/len(faults)
	for lines := bufio.NewScanner(consumer); consumer.SetDeadline(time.Now().Add(patience)) == nil && lines.Scan(); got++ {
		var row struct{ Key, Value string }
		var n int
		t.must(json.Unmarshal(lines.Bytes(), &row))
		_, err := fmt.Sscan(row.Value, &n)
		t.must(err)
		require.True(t, row.Key == spreadKey(n) && row.Value == table.value(n), "row %s has another's value", row.Key)
		seen[n]++
		if got%step == step/10 && got/step < len(faults) {
			faults[got/step](t, table.name, row.Key)
		}
		if got == table.rows*2/3 {
			assert.Positive(t, in.retries(), "no fault has reached the scan")
			t.Logf("%.0f retries after %d faults", in.retries(), len(faults))
		}
	}
	in.succeed()
	assert.Equal(t, table.rows, got)
	assert.Equal(t, -1, slices.IndexFunc(seen, func(times int) bool { return times != 1 }), "the first row that did not come once")
}

func TestScanReturnsEachRowOnce(test *testing.T) {
	table := newTrial(test).newScannedTable(8000, 4000)
	for _, c := range []struct {
		name  string
		fault scanFault
	}{
		{"to a consumer so slow that the lease expires", outwaitLease},
		{"through a dropped connection", dropConnection},
		{"through a move", moveScanned},
		{"through a split", splitScanned},
	} {
		test.Run(c.name, func(test *testing.T) { newTrial(test).scanThrough(table, c.fault) })
	}
}
