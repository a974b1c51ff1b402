package fromflink

import (
	"cmp"
	"maps"
	"slices"

	"github.com/connect/connect/internal/flinksql"
)

// A route is one INSERT or bare SELECT, from its source to its output.
type route struct {
	*flow
	line       flinksql.Line
	processors []*block
	output     *block
	writes     string // the sink's address, if it has one

	// identity holds the source's columns that tell a row of the sink from the others.
	identity set[use]
}

func (t *translator) route(insert *flinksql.Insert) (*route, error) {
	f, err := t.query(insert.Query, t.scope)
	if err != nil {
		return nil, err
	}
	r := &route{flow: f, line: insert.Line}
	if insert.Table == nil {
		err = r.print(f.columns)
	} else {
		err = t.insert(r, insert)
	}
	if err != nil {
		return nil, err
	}
	if r.grouped {
		err = t.checkTotals(r)
	}
	return r, cmp.Or(err, r.addSteps())
}

func (t *translator) insert(r *route, insert *flinksql.Insert) error {
	e, err := t.resolve(insert.Table)
	if err != nil {
		return err
	}
	if e.table == nil {
		return insert.Errorf("INSERT INTO a view is not possible")
	}
	tb, err := t.openTable(e.table, insert.Table.Options)
	if err != nil {
		return err
	}
	values, err := t.assign(insert, r.columns, tb.writable())
	if err != nil {
		return err
	}
	switch tb.connector {
	case hbaseConnector:
		r.output, err = t.writeHBase(r, tb, values)
	case kafkaConnector, upsertKafkaConnector:
		r.output, err = t.writeKafka(r, tb, values)
	case "print":
		err = r.print(values)
	case "blackhole":
		r.output, err = newBlock().set("drop", newBlock()), r.refuseTotals()
	default:
		err = tb.unsupported("sink", "HBase, kafka, upsert-kafka, print or blackhole")
	}
	r.writes = tb.address
	return err
}

// assign returns the value of each of the sink's columns. Those that the INSERT does not list are null.
func (t *translator) assign(insert *flinksql.Insert, selected []value, columns []flinksql.Column) ([]value, error) {
	places := map[string]int{}
	for i, name := range insert.Columns {
		places[name] = i
	}
	if want := cmp.Or(len(insert.Columns), len(columns)); want != len(selected) {
		return nil, insert.Errorf("the INSERT fills %d columns, but its query has %d", want, len(selected))
	}
	values := make([]value, len(columns))
	for i, column := range columns {
		v := constant(dataType{}, "null")
		if insert.Columns == nil {
			v = selected[i]
		} else if place, listed := places[column.Name]; listed {
			v = selected[place]
			delete(places, column.Name)
		}
		values[i] = t.fit(insert.Line, v, column)
		if err := cmp.Or(values[i].need(), t.spend(insert.Line, len(values[i].code))); err != nil {
			return nil, err
		}
	}
	if len(places) > 0 {
		return nil, insert.Errorf("the table has no column %q to fill", slices.Min(slices.Collect(maps.Keys(places))))
	}
	return values, nil
}

func (r *route) refuseTotals() error {
	if r.grouped {
		return r.line.Errorf("GROUP BY and aggregates are supported only into an HBase table, whose rows hold the totals")
	}
	return nil
}

func (t *translator) checkTotals(r *route) error {
	_, expires := t.settings[settingStateTTL]
	ttl := newOptions(r.line, []flinksql.Option{t.settings[settingStateTTL]})
	switch {
	case r.source.connector != kafkaConnector || r.source.changes != nil:
		return r.line.Errorf("GROUP BY is supported only over a kafka table in plain JSON: totals count each offset once, and never take a row back")
	case expires && ttl.duration(settingStateTTL) != "":
		return t.settings[settingStateTTL].Errorf("%s is not supported with GROUP BY: Flink restarts a total that has expired, and totals here never do", settingStateTTL)
	}
	return ttl.err
}

// keyBy checks that the sink's key gives each group, or each row of a changing source, a row of its own.
func (r *route) keyBy(key ...value) error {
	if err := firstError(r.line, key...); err != nil {
		return err
	}
	whole := value{}.determining(key...)
	for _, group := range r.groupBy {
		if len(group.uses) > 0 && !whole.determines[group.code] {
			return r.line.Errorf("the row key must hold every GROUP BY expression, alone or through CONCAT, CONCAT_WS, MD5 or a cast to STRING; otherwise groups would share a row")
		}
	}
	r.identity = set[use]{}
	for _, part := range key {
		maps.Copy(r.identity, part.uses)
	}
	if r.source.changes == nil {
		return nil
	}
	for _, part := range r.source.changes.primaryKey {
		if !whole.determines[part.code] {
			return r.line.Errorf("the sink's key must hold %q, of the source's primary key: when changing rows share a key, Flink needs state to tell which one is left", part.name)
		}
	}
	for u := range r.identity {
		if u.reader != r.source.reader || r.source.connector == upsertKafkaConnector && !slices.Contains(r.source.PrimaryKey, u.column) {
			return r.line.Errorf("the sink's key can use only what a delete of %q carries: its own columns, and for upsert-kafka only its primary key", r.source.name())
		}
	}
	return nil
}

// addSteps puts the flow's processors before the sink's. It works backwards, since a lookup asks for what later steps need.
func (r *route) addSteps() error {
	for _, s := range slices.Backward(r.steps) {
		var added []*block
		var err error
		deciding := []value{s.condition}
		if l := s.lookup; l == nil {
			added, err = []*block{filter(s.condition)}, s.condition.need()
		} else {
			if l.address == r.writes {
				return s.line.Errorf("a lookup in the table that the same INSERT writes is not supported: lookups are batched, so they would miss the latest writes; for running totals use GROUP BY")
			}
			added, err = l.processors(s.line)
			deciding = l.deciding()
		}
		if err = cmp.Or(err, r.checkStable(s.line, deciding)); err != nil {
			return err
		}
		r.processors = append(added, r.processors...)
	}
	if changes := r.source.changes; changes != nil {
		r.processors = append([]*block{changes.processor(r.source.reader, r.identity)}, r.processors...)
	}
	return nil
}

// checkStable refuses to drop changes by anything but their key.
func (r *route) checkStable(line flinksql.Line, deciding []value) error {
	for _, v := range deciding {
		if r.source.changes != nil && !v.uses.within(r.identity) {
			return line.Errorf("over a changing source, WHERE and an inner JOIN can use only the columns of the sink's key: a row that an update moves out of the result would stay behind")
		}
	}
	return nil
}

// fails returns Bloblang that is true if a condition is false or null. A flagged message must reach the output instead.
func fails(condition value) string { return "!errored() && " + condition.code + " != true" }

func filter(condition value) *block {
	return newBlock().set("mapping", code("root = if "+fails(condition)+" { deleted() }"))
}

// reads returns the addresses of the tables that the route reads.
func (r *route) reads() []string {
	addresses := []string{r.source.address}
	for _, s := range r.steps {
		if s.lookup != nil {
			addresses = append(addresses, s.lookup.address)
		}
	}
	return addresses
}

// checkIndependent refuses a job that may need an earlier one to have finished.
func (r *route) checkIndependent(earlier []*route) error {
	for _, other := range earlier {
		if slices.Contains(r.reads(), other.writes) {
			return r.line.Errorf("this job reads %s, which the job on line %d writes, but a pipeline runs all its parts at once: translate them from separate files", other.writes, other.line)
		}
	}
	return nil
}
