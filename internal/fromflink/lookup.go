package fromflink

import (
	"maps"
	"slices"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

// A lookup is a join of an HBase table, whose row is added to the message at target.
type lookup struct {
	*hbaseReader
	left   bool
	target string
	key    value
	// also is the rest of the ON condition, if it has more than the key's equation.
	also *value
}

func (t *translator) join(f *flow, join flinksql.Join, s scope) error {
	ref := join.Table
	if ref.AsOf == nil || ref.Query != nil {
		return ref.Errorf("a join of two streams is not supported: it needs Flink's state; join an HBase table FOR SYSTEM_TIME AS OF a PROCTIME() column")
	}
	if asOf := t.eval(ref.AsOf, f.columns); asOf.err != nil {
		return asOf.err
	} else if !asOf.isProcTime {
		return ref.Errorf("a temporal join on event time is not supported: FOR SYSTEM_TIME AS OF must name a PROCTIME() column")
	}
	e, err := s.resolve(ref)
	if err != nil {
		return err
	}
	if e.table == nil {
		return ref.Errorf("a lookup join of a view is not supported: join its HBase table")
	}
	tb, err := t.openTable(e.table, ref.Options)
	if err != nil {
		return err
	}
	if tb.connector != hbaseConnector {
		return ref.Errorf("a lookup join with connector %.40q is not supported: only HBase tables can be looked up", tb.connector)
	}
	l := &lookup{left: join.Left, target: f.freeField(alias(ref))}
	if l.hbaseReader, err = t.readHBase(tb); err != nil {
		return err
	}
	if err := t.bindKey(l, f.columns, join); err != nil {
		return err
	}
	f.columns = append(f.columns, t.joinedColumns(l, ref)...)
	f.steps = append(f.steps, step{line: ref.Line, lookup: l})
	return nil
}

// freeField returns a name like the given one for a field that the message does not use.
func (f *flow) freeField(name string) string {
	taken := set[string]{}
	for _, column := range f.source.Columns {
		taken[column.Name] = true
	}
	for _, s := range f.steps {
		if s.lookup != nil {
			taken[s.lookup.target] = true
		}
	}
	for taken[name] {
		name += "_"
	}
	return name
}

func (l *lookup) row() string { return "this" + steps(codec.Path{l.target}) }

// joinedColumns returns the table's columns. hbase_lookup adds no row key, so that is the key which was looked up.
func (t *translator) joinedColumns(l *lookup, ref *flinksql.TableRef) []value {
	key := l.key
	if l.left {
		key = derive(ref.Line, key.typ, "(if %s == null { null } else { %s })", constant(dataType{}, l.row()), key)
	}
	key.uses = set[use]{l.existence(): true}
	maps.Copy(key.uses, l.key.uses)
	columns := t.hbaseColumns(l.hbaseReader, codec.Path{l.target}, key, "("+l.row()+" == null)")
	qualify(columns, ref)
	return columns
}

func conjuncts(e flinksql.Expr) []flinksql.Expr {
	if c, isCall := e.(*flinksql.Call); isCall && c.Name == "AND" && len(c.Args) == 2 {
		return append(conjuncts(c.Args[0]), conjuncts(c.Args[1])...)
	}
	return []flinksql.Expr{e}
}

// bindKey splits ON into the equation of the row key and the rest.
func (t *translator) bindKey(l *lookup, outer []value, join flinksql.Join) error {
	const placeholder = "the row key"
	keyType, _ := scalarType(l.rowKey.Type)
	probe := *l
	probe.left, probe.key = false, constant(keyType, placeholder)
	columns := slices.Concat(outer, t.joinedColumns(&probe, join.Table))

	parts := conjuncts(join.On)
	for i, part := range parts {
		c, isCall := part.(*flinksql.Call)
		if !isCall || c.Name != "=" || len(c.Args) != 2 {
			continue
		}
		a, b := t.eval(c.Args[0], columns), t.eval(c.Args[1], columns)
		if a.code == placeholder {
			a, b = b, a
		}
		if err := firstError(c.Line, a, b); err != nil {
			return err
		}
		if b.code != placeholder || slices.ContainsFunc(slices.Collect(maps.Keys(a.uses)), func(u use) bool { return u.reader == l.reader }) {
			continue
		}
		if !readsAlike(a.typ, keyType) && (!a.typ.is(codec.String) || !keyType.is(codec.String)) {
			return c.Errorf("the row key %q is %s, but ON compares it with %s: cast that to %[2]s", l.rowKey.Name, keyType, a.typ)
		}
		l.key = a
		l.key.typ = keyType
		t.bindRest(l, slices.Delete(parts, i, i+1), slices.Concat(outer, t.joinedColumns(l, join.Table)))
		return nil
	}
	return join.On.Pos().Errorf("the ON of a lookup join must equate the row key %q with a value of the other side", l.rowKey.Name)
}

func (t *translator) bindRest(l *lookup, parts []flinksql.Expr, columns []value) {
	for _, part := range parts {
		v := condition(part.Pos(), t.eval(part, columns))
		if l.also != nil {
			v = derive(part.Pos(), booleanType, signatures["AND"].format, *l.also, v)
		}
		l.also = &v
	}
}

// processors returns the lookup's part of the pipeline. Everything after it must have stated its needs.
func (l *lookup) processors(line flinksql.Line) ([]*block, error) {
	if l.left && len(l.needs) == 0 {
		return nil, nil
	}
	var after []*block
	if l.also != nil {
		if err := l.also.need(); err != nil {
			return nil, err
		}
		if after = []*block{filter(*l.also)}; l.left {
			after[0] = newBlock().set("mutation", code("root"+steps(codec.Path{l.target})+" = if "+fails(*l.also)+" { null }")).
				note("A row that fails the rest of ON counts as a miss.")
		}
	}
	if err := l.key.need(); err != nil {
		return nil, err
	}
	b, err := l.component(line, l.key.source(keyBlock(l.key.typ)), !l.left || l.needs[l.existence()])
	if err != nil {
		return nil, err
	}
	b.set("target", codec.Path{l.target}.String())
	if !l.left {
		b.set("on_missing", "drop")
	}
	notes := l.cache(b)
	notes = append(notes, l.tuning("Not carried over: lookups are batched, and an outage is waited out.", "lookup.async", "lookup.max-retries")...)
	l.takeAll("sink.")
	return append([]*block{newBlock().set("hbase_lookup", b).note(append(notes, l.rest()...)...)}, after...), l.err
}

// cache adds the cache that Flink would use, and returns a comment on options that look like one but are not.
func (l *lookup) cache(b *block) []string {
	const partial = "lookup.partial-cache."
	cache, notes := newBlock(), []string(nil)
	limit := func(rows int64, afterWrite, afterAccess string) {
		if rows > 0 {
			cache.set("max_rows", rows)
		}
		if afterWrite != "" {
			cache.set("expire_after_write", afterWrite)
		}
		if afterAccess != "" {
			cache.set("expire_after_access", afterAccess)
		}
	}
	kind := l.choice("lookup.cache", "none", "partial", "full")
	oldRows, oldTTL := l.number("lookup.cache.max-rows"), l.duration("lookup.cache.ttl")
	switch {
	case kind == "partial":
		limit(l.number(partial+"max-rows"), l.duration(partial+"expire-after-write"), l.duration(partial+"expire-after-access"))
		if cache.Content == nil {
			l.fail(l.Errorf("a PARTIAL cache needs %smax-rows or an expiry", partial))
		}
		// Flink's manual misspells this option.
		misspelled := l.choice(partial+"caching-missing-key", "true", "false")
		if l.choice(partial+"cache-missing-key", misspelled, "true", "false") == "false" {
			cache.set("cache_missing", false)
		}
	case oldRows > 0 && oldTTL != "":
		limit(oldRows, oldTTL, "")
	case kind == "full":
		notes = []string{"Flink's HBase connector reads lookup.cache = FULL as no cache. For a real one, add cache: {full: true}."}
	case oldRows > 0 || oldTTL != "":
		notes = []string{"No cache, as in Flink, which needs both lookup.cache.max-rows and lookup.cache.ttl."}
	}
	if cache.Content != nil {
		b.set("cache", cache)
	}
	if kind == "partial" {
		return nil
	}
	keys, _ := l.takeAll(partial)
	return append(notes, listed("Without lookup.cache = PARTIAL, Flink ignores these too:", keys)...)
}

// deciding returns the values that decide whether the join drops a message.
func (l *lookup) deciding() []value {
	switch {
	case l.left:
		return nil
	case l.also != nil:
		return []value{l.key, *l.also}
	}
	return []value{l.key}
}
