package hbaseoutput

import (
	"cmp"
	"slices"
	"sync"

	"github.com/connect/connect/internal/keysort"
)

// A changeRef finds one change of a flush.
type changeRef struct{ batch, change int32 }

// flushChanges numbers the changes of a flush in input order.
type flushChanges struct {
	batches []*batch
	refs    []changeRef

	mu sync.Mutex // guards the batches' failures, since tables are stored in parallel
}

func (f *flushChanges) change(ref int32) (*batch, *change) {
	r := f.refs[ref]
	b := f.batches[r.batch]
	return b, &b.changes[r.change]
}

func (f *flushChanges) key(ref int32) []byte {
	b, c := f.change(ref)
	return b.at(c.key)
}

func (f *flushChanges) reject(ref int32, cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b, c := f.change(ref)
	b.fail(int(c.message), &badMessage{error: cause})
}

// rowGroups is one table's changes, sorted by row. A group is the changes that merge into one write, in input order.
type rowGroups struct {
	*flushChanges
	keysort.Groups
}

// Row returns a group's key.
func (g *rowGroups) Row(group int) []byte { return g.key(g.At(group)[0]) }

// only returns the given changes of one row as the single group.
func (g *rowGroups) only(refs []int32) *rowGroups {
	return &rowGroups{g.flushChanges, keysort.Groups{Items: refs, Ends: []int32{int32(len(refs))}}}
}

// groupByRow leaves out the messages that have failed. With byStamp, a row has a group for each stamp.
func groupByRow(batches []*batch, tables int, byStamp bool) []*rowGroups {
	total := 0
	for _, b := range batches {
		total += len(b.changes)
	}
	all := &flushChanges{batches: batches, refs: make([]changeRef, 0, total)}
	byTable := make([][]int32, tables)
	byTable[0] = make([]int32, 0, total/tables)
	for i, b := range batches {
		for j := range b.changes {
			if c := &b.changes[j]; !b.failed(c.message) {
				byTable[c.table] = append(byTable[c.table], int32(len(all.refs)))
				all.refs = append(all.refs, changeRef{int32(i), int32(j)})
			}
		}
	}
	groups := make([]*rowGroups, tables)
	for table, refs := range byTable {
		if groups[table] = (&rowGroups{all, keysort.Sort(refs, all.key)}); byStamp {
			groups[table].divideByStamp()
		}
	}
	return groups
}

func (g *rowGroups) divideByStamp() {
	stamp := func(ref int32) int64 {
		_, c := g.change(ref)
		return c.stamp
	}
	var ends []int32
	end := int32(0)
	for row := range g.Len() {
		refs := g.At(row)
		slices.SortStableFunc(refs, func(a, b int32) int { return cmp.Compare(stamp(a), stamp(b)) })
		for i, ref := range refs {
			if end++; i+1 == len(refs) || stamp(refs[i+1]) != stamp(ref) {
				ends = append(ends, end)
			}
		}
	}
	g.Ends = ends
}
