package change

import (
	"cmp"
	"slices"

	"github.com/connect/connect/internal/keysort"
)

// A changeRef finds one change of a flush.
type changeRef struct{ batch, change int32 }

// flushChanges numbers the changes of a flush in input order.
type flushChanges struct {
	Batches []*Batch
	refs    []changeRef
}

// Change returns a change, and the batch that it is of.
func (f *flushChanges) Change(ref int32) (*Batch, *Change) {
	r := f.refs[ref]
	b := f.Batches[r.batch]
	return b, &b.Changes[r.change]
}

func (f *flushChanges) key(ref int32) []byte {
	b, c := f.Change(ref)
	return b.at(c.key)
}

// Reject says that a change's message is bad. It is safe for concurrent use.
func (f *flushChanges) Reject(ref int32, cause error) {
	b, c := f.Change(ref)
	b.Reject(int(c.Message), cause)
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

// GroupByRow leaves out the messages that are not wanted. With byStamp, a row has a group for each stamp.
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
			if c := &b.Changes[j]; b.Wanted(int(c.Message)) {
				byTable[c.table] = append(byTable[c.table], int32(len(all.refs)))
				all.refs = append(all.refs, changeRef{int32(i), int32(j)})
			}
		}
	}
	groups := make([]*Rows, tables)
	for table, refs := range byTable {
		groups[table] = &Rows{all, keysort.Sort(refs, all.key)}
		if byStamp {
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
			end++
			if i+1 == len(refs) || stamp(refs[i+1]) != stamp(ref) {
				ends = append(ends, end)
			}
		}
	}
	g.Ends = ends
}
