package hbasetest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tsuna/gohbase/pb"
)

const (
	kindPut          = 4
	kindDeleteColumn = 12
	kindDeleteFamily = 14
)

type cell struct {
	row, family, qualifier, value string
	stamp                         int64
	kind                          byte
}

// A table keeps every cell and marker, and applies HBase's rules when it is read.
type table struct {
	families []string
	regions  []region
	rows     map[string][]cell // in the order of arrival
}

type region struct{ name, start, end string }

// Create makes a table, or gives one new regions and keeps its rows, as splits and merges do.
func (s *Server) Create(name string, families []string, splits ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables[name] == nil {
		s.tables[name] = &table{rows: map[string][]cell{}}
	}
	t, bounds := s.tables[name], slices.Concat([]string{""}, splits, []string{""})
	t.families, t.regions = families, nil
	for i := range len(bounds) - 1 {
		s.nextID++
		t.regions = append(t.regions, region{fmt.Sprintf("%s,%s,%d", name, bounds[i], s.nextID), bounds[i], bounds[i+1]})
	}
}

// Put stores a value with the server's stamp. column is family:qualifier.
func (s *Server) Put(name, row, column, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	family, qualifier, _ := strings.Cut(column, ":")
	s.tables[name].add(cell{row, family, qualifier, value, math.MaxInt64, kindPut})
}

// Cells returns what a reader sees, by "row family:qualifier".
func (s *Server) Cells(name string) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	cells := map[string]string{}
	for row := range s.tables[name].rows {
		for _, c := range s.tables[name].read(row, nil) {
			cells[row+" "+c.family+":"+c.qualifier] = c.value
		}
	}
	return cells
}

func (t *table) add(c cell) {
	if c.stamp == math.MaxInt64 {
		c.stamp = time.Now().UnixMilli()
	}
	t.rows[c.row] = append(t.rows[c.row], c)
}

// read returns the newest put of each column that no marker at or above its stamp hides.
func (t *table) read(row string, columns []*pb.Column) []cell {
	newest := map[[2]string]cell{}
	for _, c := range t.rows[row] {
		wanted := len(columns) == 0 || slices.ContainsFunc(columns, func(w *pb.Column) bool {
			return string(w.Family) == c.family && (len(w.Qualifier) == 0 || slices.ContainsFunc(w.Qualifier, func(q []byte) bool { return string(q) == c.qualifier }))
		})
		if key := [2]string{c.family, c.qualifier}; wanted && c.kind == kindPut && c.stamp >= newest[key].stamp {
			newest[key] = c
		}
	}
	for _, marker := range t.rows[row] {
		maps.DeleteFunc(newest, func(_ [2]string, c cell) bool {
			return marker.stamp >= c.stamp && marker.family == c.family &&
				(marker.kind == kindDeleteFamily || marker.kind == kindDeleteColumn && marker.qualifier == c.qualifier)
		})
	}
	return slices.SortedFunc(maps.Values(newest), func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.family, b.family), cmp.Compare(a.qualifier, b.qualifier))
	})
}

func appendCells(block []byte, cells []cell) []byte {
	for _, c := range cells {
		key := binary.BigEndian.AppendUint16(nil, uint16(len(c.row)))
		key = append(append(append(key, c.row...), byte(len(c.family))), c.family+c.qualifier...)
		key = append(binary.BigEndian.AppendUint64(key, uint64(c.stamp)), c.kind)
		for _, n := range []int{8 + len(key) + len(c.value), len(key), len(c.value)} {
			block = binary.BigEndian.AppendUint32(block, uint32(n))
		}
		block = append(append(block, key...), c.value...)
	}
	return block
}

func takeCells(block *[]byte, n int32) (cells []cell) {
	for range n {
		total, keyLen := binary.BigEndian.Uint32(*block), binary.BigEndian.Uint32((*block)[4:])
		key, value := string((*block)[12:12+keyLen]), string((*block)[12+keyLen:4+total])
		rowEnd := 2 + int(binary.BigEndian.Uint16([]byte(key)))
		familyEnd, tail := rowEnd+1+int(key[rowEnd]), len(key)-9
		stamp := int64(binary.BigEndian.Uint64([]byte(key[tail:])))
		cells = append(cells, cell{key[2:rowEnd], key[rowEnd+1 : familyEnd], key[familyEnd:tail], value, stamp, key[tail+8]})
		*block = (*block)[4+total:]
	}
	return cells
}
