package totals

import (
	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/keysort"
)

// totalRows is the rows that a round writes. Each group is the messages that it folded in.
type totalRows struct {
	change.Merged
	folder   *folder
	old, new []rowState
}

// newTotalRows makes room for all the groups, and holds none yet.
func newTotalRows(groups *change.Rows, f *folder) *totalRows {
	empty := keysort.Groups{Items: make([]int32, 0, len(groups.Items)), Ends: make([]int32, 0, groups.Len())}
	return &totalRows{
		Merged: change.Merged{Rows: groups.Regrouped(empty), Rules: f.Rules},
		folder: f,
		old:    make([]rowState, 0, groups.Len()),
		new:    make([]rowState, 0, groups.Len()),
	}
}

// Size implements hbase.Mutations.
func (r *totalRows) Size(row int) int {
	_, c := r.Change(r.At(row)[0])
	return c.Size() + hbase.CellOverhead + len(r.new[row].packed)
}

// Encode implements hbase.Mutations.
func (r *totalRows) Encode(row int, w *hbase.MutationWriter) {
	state, position := r.new[row], &r.Rules.Position.Column
	cells := cellReader{rest: state.packed}
	w.Put(position.Family, position.Qualifier, cells.packed(), state.stamp, 0)
	for _, i := range r.folder.aggregates {
		column, value := &r.Rules.Schema.Columns[i], cells.packed()
		if value == nil {
			value = column.Format.AppendNull(nil)
		}
		w.Put(column.Family, column.Qualifier, value, state.stamp, 0)
	}
	if len(r.folder.aggregates) < len(r.Rules.Schema.Columns) {
		r.EncodePuts(w, r.At(row), state.stamp)
	}
}

// Expect implements hbase.ConditionalPuts.
func (r *totalRows) Expect(row int) (family, qualifier, value []byte) {
	cells, position := cellReader{rest: r.old[row].packed}, &r.Rules.Position.Column
	return position.Family, position.Qualifier, cells.packed()
}
