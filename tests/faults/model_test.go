//go:build integration

package faults

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/connect/connect/tests/testbed"
)

const (
	family = "f"
	// positionQualifier is the totals' own cell, which models leave out.
	positionQualifier = "position"
)

type cellName struct{ row, qualifier string }

// A model is the cells that a table should hold.
type model map[cellName]string

// modelOf is what upsertPipeline leaves.
func modelOf(value string, keys ...string) model {
	m := model{}
	for _, key := range keys {
		m[cellName{key, "value"}] = value
	}
	return m
}

// fold updates a BIGINT cell, which starts at 0.
func (m model) fold(row, qualifier string, update func(int64) int64) {
	var old [8]byte
	copy(old[:], m[cellName{row, qualifier}])
	m[cellName{row, qualifier}] = bigint(update(int64(binary.BigEndian.Uint64(old[:]))))
}

func bigint(n int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(n))) }

func (t *trial) dump(table string) []testbed.Cell {
	cells, err := t.witness.Dump(t.ctx(), table)
	t.must(err)
	return cells
}

func (t *trial) read(table string) model {
	m := model{}
	for _, c := range t.dump(table) {
		if c.Qualifier != positionQualifier {
			m[cellName{c.Row, c.Qualifier}] = c.Value
		}
	}
	return m
}

// expect compares a table with its model, cell for cell.
func (t *trial) expect(table string, want model) {
	t.Helper()
	got := t.read(table)
	var wrong []string
	for name, value := range want {
		if stored, found := got[name]; !found {
			wrong = append(wrong, fmt.Sprintf("%v is missing, and should be %q", name, value))
		} else if stored != value {
			wrong = append(wrong, fmt.Sprintf("%v is %q, and should be %q", name, stored, value))
		}
	}
	for name, stored := range got {
		if _, wanted := want[name]; !wanted {
			wrong = append(wrong, fmt.Sprintf("%v is %q, and should not exist", name, stored))
		}
	}
	if len(wrong) > 0 {
		slices.Sort(wrong)
		t.Errorf("%s: %d cells wrong, of %d:\n%s", table, len(wrong), len(want), strings.Join(wrong[:min(len(wrong), 8)], "\n"))
	}
}

// javaPut writes a cell as another application would, with the server's stamp.
func (t *trial) javaPut(table, row, qualifier, value string) {
	t.must(t.witness.Put(t.ctx(), table, testbed.Cell{Row: row, Family: family, Qualifier: qualifier, Value: value}))
}

// spreadKey scatters consecutive numbers over the hex digits, so that any few touch every region.
func spreadKey(n int) string { return fmt.Sprintf("%08x", uint32(n)*2654435761) }

func spreadKeys(count int) (keys []string) {
	for n := range count {
		keys = append(keys, spreadKey(n))
	}
	return keys
}
