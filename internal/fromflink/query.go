package fromflink

import (
	"fmt"
	"maps"
	"slices"

	"github.com/connect/connect/internal/flinksql"
)

// A flow is a query: rows of one source pass some steps, and then its columns can be read from each message.
type flow struct {
	source  *source
	steps   []step
	columns []value

	grouped bool
	groupBy []value
}

// A step is a lookup, or else a filter by its condition.
type step struct {
	line      flinksql.Line
	lookup    *lookup
	condition value
}

func (t *translator) query(q *flinksql.Select, s scope) (*flow, error) {
	if t.depth++; t.depth > flinksql.MaxDepth {
		return nil, q.Errorf("views are nested more than %d levels deep, which is the limit", flinksql.MaxDepth)
	}
	defer func() { t.depth-- }()
	for _, view := range q.With {
		s = s.with(view.Name, entry{view: view})
	}
	f, err := t.from(q.From, s)
	if err != nil {
		return nil, err
	}
	for _, join := range q.Joins {
		if err := t.join(f, join, s); err != nil {
			return nil, err
		}
	}
	if q.Where != nil {
		f.filter(q.Where.Pos(), t.eval(q.Where, f.columns))
	}
	selected, err := t.selectList(q, f.columns)
	if err != nil {
		return nil, err
	}
	if q.GroupBy != nil || !f.grouped && slices.ContainsFunc(selected, hasAggregate) {
		err = t.group(f, q, selected)
	}
	f.columns = selected
	return f, err
}

func (f *flow) filter(line flinksql.Line, v value) {
	f.steps = append(f.steps, step{line: line, condition: condition(line, v)})
}

func (t *translator) from(ref *flinksql.TableRef, s scope) (*flow, error) {
	if ref.AsOf != nil {
		return nil, ref.Errorf("FOR SYSTEM_TIME AS OF is supported only on the right of a JOIN")
	}
	e := &entry{view: &flinksql.CreateView{Query: ref.Query}, scope: s}
	var err error
	if ref.Query == nil {
		if e, err = s.resolve(ref); err != nil {
			return nil, err
		}
	}
	var f *flow
	if e.view != nil {
		f, err = t.view(e)
	} else {
		f, err = t.read(e.table, ref.Options)
	}
	if err != nil {
		return nil, err
	}
	qualify(f.columns, ref)
	return f, nil
}

func (t *translator) view(e *entry) (*flow, error) {
	f, err := t.query(e.view.Query, e.scope)
	if err != nil {
		return nil, err
	}
	if names := e.view.Columns; names != nil && len(names) != len(f.columns) {
		return nil, e.view.Errorf("the view names %d columns, but its query has %d", len(names), len(f.columns))
	}
	for i, name := range e.view.Columns {
		f.columns[i].name = name
	}
	return f, nil
}

func alias(ref *flinksql.TableRef) string {
	if ref.Alias != "" || ref.Name == nil {
		return ref.Alias
	}
	return ref.Name[len(ref.Name)-1]
}

func qualify(columns []value, ref *flinksql.TableRef) {
	for i := range columns {
		columns[i].table = alias(ref)
	}
}

func (t *translator) selectList(q *flinksql.Select, columns []value) ([]value, error) {
	var selected []value
	for _, item := range q.Items {
		name, isName := item.Expr.(*flinksql.Name)
		if isName && name.Star {
			all, err := expand(name, columns)
			if err == nil {
				err = t.spend(name.Line, 300*len(columns))
			}
			if err != nil {
				return nil, err
			}
			selected = append(selected, all...)
			continue
		}
		v := t.eval(item.Expr, columns)
		switch {
		case item.Alias != "":
			v.name = item.Alias
		case isName:
			v.name = name.Parts[len(name.Parts)-1]
		default:
			v.name = fmt.Sprint("EXPR$", len(selected))
		}
		selected = append(selected, v)
	}
	// Flink tells columns of one name apart by a number: id, id0, id1.
	seen, repeats := set[string]{}, map[string]int{}
	for i := range selected {
		for base := selected[i].name; seen[selected[i].name]; repeats[base]++ {
			selected[i].name = fmt.Sprint(base, repeats[base])
		}
		seen[selected[i].name] = true
	}
	return selected, nil
}

// expand returns what * stands for, after nothing, a table or a ROW.
func expand(star *flinksql.Name, columns []value) ([]value, error) {
	if star.Parts == nil {
		return columns, nil
	}
	if all := ofTable(columns, star.Parts[0]); len(all) > 0 && len(star.Parts) == 1 {
		return all, nil
	}
	v := resolve(&flinksql.Name{Line: star.Line, Parts: star.Parts}, columns)
	if v.err == nil && v.fields == nil {
		return nil, star.Errorf(".* must follow a table or a ROW")
	}
	return v.fields, v.err
}

func hasAggregate(v value) bool {
	return v.aggregate != "" || slices.ContainsFunc(v.fields, hasAggregate)
}

func (t *translator) group(f *flow, q *flinksql.Select, selected []value) error {
	if f.grouped {
		return q.Errorf("GROUP BY over another GROUP BY is not supported: it needs Flink's state")
	}
	f.grouped = true
	keyUses := set[use]{}
	for _, e := range q.GroupBy {
		key := t.eval(e, f.columns)
		if err := firstError(e.Pos(), key); err != nil {
			return err
		}
		f.groupBy = append(f.groupBy, key)
		maps.Copy(keyUses, key.uses)
	}
	return checkGrouped(q.Line, selected, keyUses)
}

func checkGrouped(line flinksql.Line, values []value, keyUses set[use]) error {
	for _, v := range values {
		if v.fields == nil && v.aggregate == "" && !v.uses.within(keyUses) {
			return line.Errorf("%q is neither in GROUP BY nor inside COUNT, SUM, MIN or MAX", v.name)
		}
		if err := checkGrouped(line, v.fields, keyUses); err != nil {
			return err
		}
	}
	return nil
}
