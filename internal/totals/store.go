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
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/keysort"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/schema"
	"github.com/connect/connect/internal/wait"
)

const blockedPause = 10 * time.Second

// An Output is what a Store needs from the output that it works for.
type Output interface {
	// Fence returns a stamp that may be used for every message that is still wanted.
	Fence(ctx context.Context, batches []*change.Batch) (stamp int64, err error)
	// Wrote is told the result of each write.
	Wrote(rows *change.Rows, result hbase.Written)
}

// A Store stores flushes that have aggregates, one flush at a time.
//
//  1. A row's write holds every aggregate and the position at one stamp, above the stored one. So a reader sees totals
//     together with exactly the position that they include, whichever writes land and in whatever order.
//  2. A message at or before the row's position is already included, and is skipped.
//  3. All of one record's messages for a row are folded in one write, so their order does not matter to a replay.
//  4. Without keyed, a write applies only if the position is still the one that was read.
//  5. A row's position passes a bad message only after the dead letter output has it, and never passes a halt.
type Store struct {
	*change.Rules
	tables     []*hbase.Table
	output     Output
	log        *service.Logger
	records    *recordTracker
	folder     *folder
	projection []hbase.Family
	cache      *totalsCache // nil unless keyed
}

// NewStore takes a table for each of the rules' names.
func NewStore(rules *change.Rules, tables []*hbase.Table, output Output, advice plan.OutputAdvice, log *service.Logger) *Store {
	t := &Store{Rules: rules, tables: tables, output: output, log: log, records: newRecordTracker(advice), folder: newFolder(rules)}
	columns := []schema.Column{rules.Position.Column}
	for _, i := range t.folder.aggregates {
		columns = append(columns, rules.Schema.Columns[i])
	}
	slices.SortFunc(columns, func(a, b schema.Column) int { return a.Compare(b.Family, b.Qualifier) })
	t.projection = schema.Projection(columns)
	if rules.Position.Keyed {
		t.cache = newTotalsCache()
	}
	return t
}

// Close gives back the cache's memory.
func (t *Store) Close() { t.cache.close() }

// Write stores a flush. It fails only once ctx has ended.
func (t *Store) Write(ctx context.Context, batches []*change.Batch) error {
	for _, b := range batches {
		if t.Position.Sequence.IsZero() {
			t.records.number(b)
		}
	}
	for i, groups := range change.GroupByRow(batches, len(t.tables), false) {
		if err := t.storeRows(ctx, t.tables[i], groups); err != nil {
			return err
		}
	}
	return nil
}

// storeRows makes rounds until no row is left. A row comes round again if another writer got there first, or if the
// reply to our own write was lost.
func (t *Store) storeRows(ctx context.Context, table *hbase.Table, groups *change.Rows) error {
	for round := 0; groups.Len() > 0; round++ {
		again, err := t.storeRound(ctx, table, groups)
		pause := rand.N(time.Duration(min(round, 20)*5+1) * time.Millisecond) // jitter
		if isBlocked(err) {
			t.log.Errorf("Blocked writing table %s until this is fixed: %v", table.Name(), err)
			again = groups
			pause = blockedPause
		} else if err != nil {
			return err
		}
		groups = again
		if groups.Len() > 0 && wait.Sleep(ctx, pause) != nil {
			return ctx.Err()
		}
	}
	return nil
}

// storeRound returns the rows that need another round.
func (t *Store) storeRound(ctx context.Context, table *hbase.Table, groups *change.Rows) (*change.Rows, error) {
	states, problems, err := t.read(ctx, table, groups)
	if err != nil {
		return nil, err
	}
	stamp, err := t.output.Fence(ctx, groups.Batches)
	if err != nil {
		return nil, err
	}
	// A bad message can halt its partition below messages that are already folded in, and the fold is then made again.
	for {
		rows := newTotalRows(groups, t.folder)
		for row := range groups.Len() {
			if err := t.fold(rows, table, groups.At(row), states[row], problems[row], stamp+1); err != nil {
				return nil, err
			}
		}
		halted := false
		for _, b := range groups.Batches {
			if err := b.SendLetters(ctx); err != nil {
				return nil, err
			}
		}
		for _, b := range groups.Batches {
			halted = b.Review() || halted
		}
		if !halted {
			return t.write(ctx, table, rows)
		}
	}
}

// read returns each row's state, or what is wrong with the row.
func (t *Store) read(ctx context.Context, table *hbase.Table, groups *change.Rows) ([]rowState, []error, error) {
	states := make([]rowState, groups.Len())
	problems := make([]error, groups.Len())
	missing := make([]int32, 0, groups.Len())
	keys := make([][]byte, 0, groups.Len())
	for row := range states {
		var cached bool
		if owner := ownerOf(groups, row); owner == nil || !owner.Lease.Lost() {
			states[row], cached = t.cache.get(cacheScope{table, owner}, groups.Row(row))
		}
		if !cached {
			missing = append(missing, int32(row))
			keys = append(keys, groups.Row(row))
		}
	}
	done := func(key int, stored hbase.Row, err error) {
		row := missing[key]
		if err == nil {
			states[row], err = t.folder.stateOf(stored)
		}
		problems[row] = err
	}
	table.Get(ctx, hbase.Lookup{Keys: keys, Families: t.projection, Limit: hbase.Forever, Done: done})
	return states, problems, ctx.Err()
}

// ownerOf is the partition of a row's last message, or nil if its input has none.
func ownerOf(groups *change.Rows, row int) *delivery.Partition {
	refs := groups.At(row)
	b, c := groups.Change(refs[len(refs)-1])
	if position := b.Positions[c.Message]; position != nil {
		return position.Partition
	}
	return nil
}

// fold adds a row to rows if any of its messages is new to it. It fails only with a blockedError.
func (t *Store) fold(rows *totalRows, table *hbase.Table, refs []int32, old rowState, problem error, stamp int64) error {
	start := len(rows.Items)
	begun := false
	for _, ref := range refs {
		b, c := rows.Change(ref)
		if !b.Wanted(int(c.Message)) {
			continue
		}
		if problem == nil && !begun {
			problem = t.folder.begin(old, &b.Marks[c.Message])
			begun = true
		}
		folded, err := false, problem
		if err == nil {
			folded, err = t.folder.add(b, c)
		}
		switch {
		case err == nil && folded:
			rows.Items = append(rows.Items, ref)
		case err == nil:
		case isBlocked(err):
			return err
		default:
			reject(rows.Rows, table, ref, err)
		}
	}
	if len(rows.Items) > start {
		rows.Ends = append(rows.Ends, int32(len(rows.Items)))
		rows.old = append(rows.old, old)
		rows.new = append(rows.new, rowState{t.folder.end(), max(stamp, old.stamp+1)})
	}
	return nil
}

// reject fails a message for what its row holds, or what the server allows. Either can be mended.
func reject(groups *change.Rows, table *hbase.Table, ref int32, cause error) {
	groups.Reject(ref, delivery.MayPass(fmt.Errorf("table %s: %w", table.Name(), cause)))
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
	var refused []int
	for row := range rows.Len() {
		err := written.Failed[row]
		switch _, rejected := errors.AsType[*hbase.RejectedError](err); {
		case err == nil:
			t.cache.put(cacheScope{table, ownerOf(rows.Rows, row)}, rows.Row(row), rows.new[row])
		case rejected:
			refused = append(refused, row)
		case errors.Is(err, hbase.ErrConditionFailed):
			again.Items = append(again.Items, rows.At(row)...)
			again.Ends = append(again.Ends, int32(len(again.Items)))
		default:
			return nil, err
		}
	}
	for _, row := range refused {
		if err := t.isolate(ctx, table, rows.Only(rows.At(row)), written.Failed[row]); err != nil {
			return nil, err
		}
	}
	return rows.Regrouped(again), nil
}

// isolate finds which messages of a refused row are at fault, and stores the others. It halves the row's records until
// one is left. That cannot be written in parts, so its largest message is blamed, and the rest are tried again.
func (t *Store) isolate(ctx context.Context, table *hbase.Table, row *change.Rows, refusal error) error {
	refs := row.At(0)
	var starts []int // of each record but the first
	for i := 1; i < len(refs); i++ {
		if !sameRecord(markOf(row, refs[i-1]), markOf(row, refs[i])) {
			starts = append(starts, i)
		}
	}
	if len(starts) == 0 {
		reject(row, table, slices.MaxFunc(refs, func(a, b int32) int { return sizeOf(row, a) - sizeOf(row, b) }), refusal)
		return t.storeRows(ctx, table, row)
	}
	middle := starts[len(starts)/2]
	if err := t.storeRows(ctx, table, row.Only(refs[:middle])); err != nil {
		return err
	}
	return t.storeRows(ctx, table, row.Only(refs[middle:]))
}

func markOf(rows *change.Rows, ref int32) *change.Mark {
	b, c := rows.Change(ref)
	return &b.Marks[c.Message]
}

func sizeOf(rows *change.Rows, ref int32) int {
	_, c := rows.Change(ref)
	return c.Size()
}
