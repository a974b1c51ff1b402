// Package totals keeps running totals in their rows, exactly, by a position cell that says which messages they hold.
package totals

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/keysort"
	"github.com/connect/connect/internal/origin"
	"github.com/connect/connect/internal/schema"
	"github.com/connect/connect/internal/wait"
)

const blockedPause = 10 * time.Second

// An Output is what a Store needs from the output that it works for.
type Output interface {
	// Fence returns a stamp that may be used for every message that has not failed.
	Fence(ctx context.Context, batches []*change.Batch) (stamp int64, err error)
	DeadLetter(ctx context.Context, b *change.Batch) error
	HaltAt(b *change.Batch, i int) error
	Wrote(rows *change.Rows, result hbase.Written)
}

// A Store stores flushes that have aggregates, one flush at a time.
//
//  1. A row's write holds every aggregate and the position at one stamp, above the stored one. So a reader sees totals
//     together with exactly the position that they include, whichever writes land and in whatever order.
//  2. A message at or before the row's position is already included, and is skipped.
//  3. Without keyed, a write applies only if the position is still the one that was read.
//  4. A bad message reaches the dead letter output before the row's position passes it.
type Store struct {
	*change.Rules
	tables     []*hbase.Table
	output     Output
	log        *service.Logger
	folder     *folder
	projection []hbase.Family
	cache      *totalsCache // nil unless keyed
}

// Close gives back the cache's memory.
func (t *Store) Close() { t.cache.close() }

// NewStore takes a table for each of the rules' names.
func NewStore(f *change.Rules, tables []*hbase.Table, output Output, log *service.Logger) *Store {
	t := &Store{Rules: f, tables: tables, output: output, log: log, folder: newFolder(f)}
	columns := []schema.Column{f.Position.Column}
	for _, i := range t.folder.aggregates {
		columns = append(columns, f.Schema.Columns[i])
	}
	slices.SortFunc(columns, func(a, b schema.Column) int { return a.Compare(b.Family, b.Qualifier) })
	t.projection = schema.Projection(columns)
	if f.Position.Keyed {
		t.cache = newTotalsCache()
	}
	return t
}

func (t *Store) Write(ctx context.Context, batches []*change.Batch) error {
	for i, groups := range change.GroupByRow(batches, len(t.tables), false) {
		// A row comes round again if another writer got there first, or if the reply to our own write was lost.
		for round := 0; groups.Len() > 0; round++ {
			again, err := t.storeRows(ctx, t.tables[i], groups)
			pause := rand.N(time.Duration(min(round, 20)*5+1) * time.Millisecond) // jitter
			if _, blocked := errors.AsType[blockedError](err); blocked {
				t.log.Errorf("Blocked writing table %s until this is fixed: %v", t.tables[i].Name(), err)
				again, pause = groups, blockedPause
			} else if err != nil {
				return err
			}
			if groups = again; groups.Len() > 0 && wait.Sleep(ctx, pause) != nil {
				return ctx.Err()
			}
		}
	}
	return nil
}

// storeRows makes one round, and returns the rows that need another.
func (t *Store) storeRows(ctx context.Context, table *hbase.Table, groups *change.Rows) (*change.Rows, error) {
	states, problems, err := t.read(ctx, table, groups)
	if err != nil {
		return nil, err
	}
	stamp, err := t.output.Fence(ctx, groups.Batches)
	if err != nil {
		return nil, err
	}
	rows := &totalRows{Merged: change.Merged{Rows: groups.Regrouped(keysort.Groups{}), Rules: t.Rules}, folder: t.folder}
	rows.Items, rows.Ends = make([]int32, 0, len(groups.Items)), make([]int32, 0, groups.Len())
	rows.old, rows.new = states[:0], make([]rowState, 0, groups.Len()) // a row's state is read before its place is written
	for row := range groups.Len() {
		if err := t.fold(rows, table, groups.At(row), states[row], problems[row], stamp+1); err != nil {
			return nil, err
		}
	}
	for _, b := range groups.Batches {
		if err := t.output.DeadLetter(ctx, b); err != nil {
			return nil, err
		}
	}
	return t.write(ctx, table, rows)
}

// read returns each row's state, or what is wrong with the row.
func (t *Store) read(ctx context.Context, table *hbase.Table, groups *change.Rows) ([]rowState, []error, error) {
	states, problems := make([]rowState, groups.Len()), make([]error, groups.Len())
	missing, keys := make([]int32, 0, groups.Len()), make([][]byte, 0, groups.Len())
	for row := range states {
		var cached bool
		if owner := ownerOf(groups, row); owner == nil || owner.Lease == nil || !owner.Lease.Lost() {
			states[row], cached = t.cache.get(cacheScope{table, owner}, groups.Row(row))
		}
		if !cached {
			missing, keys = append(missing, int32(row)), append(keys, groups.Row(row))
		}
	}
	table.Get(ctx, hbase.Lookup{Keys: keys, Families: t.projection, Limit: hbase.Forever, Done: func(key int, row hbase.Row, err error) {
		if problems[missing[key]] = err; err == nil {
			states[missing[key]], problems[missing[key]] = t.folder.stateOf(row)
		}
	}})
	return states, problems, ctx.Err()
}

// ownerOf is the partition of a row's last message, or nil if its input has none.
func ownerOf(g *change.Rows, row int) *origin.Partition {
	refs := g.At(row)
	if b, c := g.Change(refs[len(refs)-1]); b.Positions[c.Message] != nil {
		return b.Positions[c.Message].Partition
	}
	return nil
}

// fold adds a row to rows if any of its messages is new to it.
func (t *Store) fold(rows *totalRows, table *hbase.Table, refs []int32, old rowState, problem error, stamp int64) error {
	if b, c := rows.Change(refs[0]); problem == nil {
		if err := t.folder.begin(old, &b.Marks[c.Message]); err != nil {
			return err
		}
	}
	start := len(rows.Items)
	var halt error
	for _, ref := range refs {
		b, c := rows.Change(ref)
		if b.Failed(c.Message) {
			continue
		}
		if halt != nil { // the position must not pass a message that will come again
			b.Fail(int(c.Message), halt)
			_ = t.output.HaltAt(b, int(c.Message)) // it may be of another partition, whose later messages must wait too
			continue
		}
		folded, err := false, problem
		if err == nil {
			folded, err = t.folder.add(b, c)
		}
		if _, blocked := errors.AsType[blockedError](err); blocked {
			return err
		} else if err != nil {
			halt = t.reject(rows.Rows, table, ref, err)
		} else if folded {
			rows.Items = append(rows.Items, ref)
		}
	}
	if len(rows.Items) > start {
		rows.Ends = append(rows.Ends, int32(len(rows.Items)))
		rows.old, rows.new = append(rows.old, old), append(rows.new, rowState{t.folder.end(), max(stamp, old.stamp+1)})
	}
	return nil
}

// reject fails a message, and returns the error for those that must wait behind it, if any must.
func (t *Store) reject(groups *change.Rows, table *hbase.Table, ref int32, cause error) error {
	groups.Reject(ref, fmt.Errorf("table %s: %w", table.Name(), cause))
	b, c := groups.Change(ref)
	return t.output.HaltAt(b, int(c.Message))
}

func (t *Store) write(ctx context.Context, table *hbase.Table, rows *totalRows) (*change.Rows, error) {
	var written hbase.Written
	if t.cache != nil {
		written = table.Mutate(ctx, rows)
	} else {
		written = table.PutIf(ctx, rows)
	}
	t.output.Wrote(rows.Rows, written)
	var again keysort.Groups
	for row := range rows.Len() {
		err := written.Failed[row]
		switch _, rejected := errors.AsType[*hbase.RejectedError](err); {
		case err == nil:
			t.cache.put(cacheScope{table, ownerOf(rows.Rows, row)}, rows.Row(row), rows.new[row])
		case rejected:
			for _, ref := range rows.At(row) {
				_ = t.reject(rows.Rows, table, ref, err)
			}
		case errors.Is(err, hbase.ErrConditionFailed):
			again.Items = append(again.Items, rows.At(row)...)
			again.Ends = append(again.Ends, int32(len(again.Items)))
		default:
			return nil, err
		}
	}
	return rows.Regrouped(again), nil
}

// totalRows is the rows that a round writes. Each group is the messages that it folded in.
type totalRows struct {
	change.Merged
	folder   *folder
	old, new []rowState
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
