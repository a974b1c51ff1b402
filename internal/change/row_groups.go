package change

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
	Batches []*Batch
	refs    []changeRef

	mu sync.Mutex // guards the batches' failures, since tables are stored in parallel
}

func (f *flushChanges) Change(ref int32) (*Batch, *Change) {
	r := f.refs[ref]
	b := f.Batches[r.batch]
	return b, &b.Changes[r.change]
}

func (f *flushChanges) key(ref int32) []byte {
	b, c := f.Change(ref)
	return b.at(c.key)
}

func (f *flushChanges) Reject(ref int32, cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	b, c := f.Change(ref)
	b.Fail(int(c.Message), &BadMessage{Cause: cause})
}

// Rows is one table's changes, sorted by row. A group is the changes that merge into one write, in input order.
type Rows struct {
	*flushChanges
	keysort.Groups
}

// Row returns a group's key.
func (g *Rows) Row(group int) []byte { return g.key(g.At(group)[0]) }

// Regrouped returns other groups of the same flush's changes.
func (g *Rows) Regrouped(groups keysort.Groups) *Rows { return &Rows{g.flushChanges, groups} }

// Only returns the given changes of one row as the single group.
func (g *Rows) Only(refs []int32) *Rows {
	return &Rows{g.flushChanges, keysort.Groups{Items: refs, Ends: []int32{int32(len(refs))}}}
}

// GroupByRow leaves out the messages that have failed. With byStamp, a row has a group for each stamp.
func GroupByRow(batches []*Batch, tables int, byStamp bool) []*Rows {
	total := 0
	for _, b := range batches {
		total += len(b.Changes)
	}
	all := &flushChanges{Batches: batches, refs: make([]changeRef, 0, total)}
	byTable := make([][]int32, tables)
	byTable[0] = make([]int32, 0, total/tables)
	for i, b := range batches {
		for j := range b.Changes {
			if c := &b.Changes[j]; !b.Failed(c.Message) {
				byTable[c.table] = append(byTable[c.table], int32(len(all.refs)))
				all.refs = append(all.refs, changeRef{int32(i), int32(j)})
			}
		}
	}
	groups := make([]*Rows, tables)
	for table, refs := range byTable {
		if groups[table] = (&Rows{all, keysort.Sort(refs, all.key)}); byStamp {
			groups[table].divideByStamp()
		}
	}
	return groups
}

func (g *Rows) divideByStamp() {
	stamp := func(ref int32) int64 {
		_, c := g.Change(ref)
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
