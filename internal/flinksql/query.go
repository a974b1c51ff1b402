package flinksql

import (
	"slices"
	"strings"
)

const (
	noWindows     = "windows need Flink's state and watermarks"
	noStreamJoins = "the only joins are LEFT JOIN and JOIN of an HBase table FOR SYSTEM_TIME AS OF"
	noSubqueries  = "a subquery can only follow FROM"
)

// clauseWords end a select item or a table, so they are never an alias without AS.
var clauseWords = strings.Fields(`FROM WHERE GROUP HAVING WINDOW QUALIFY ORDER LIMIT OFFSET FETCH UNION INTERSECT EXCEPT
	JOIN LEFT RIGHT FULL INNER CROSS NATURAL ON USING FOR MATCH_RECOGNIZE END SELECT INSERT CREATE`)

func (p *parser) query() *Select {
	defer p.restore(p.depth)
	p.descend()
	var with []*CreateView
	if p.accept("WITH") {
		with = separated(p, ",", p.view)
	}
	var query *Select
	if p.accept("(") {
		query = p.query()
		p.expect(")")
	} else {
		query = p.selectBlock()
	}
	query.With = append(with, query.With...)
	p.refuse("totals are kept in HBase, so filter them when you read them", "HAVING")
	p.refuse(noWindows, "WINDOW", "QUALIFY")
	p.refuse("a pipeline passes on every row, in its source's order", "ORDER BY", "LIMIT", "OFFSET", "FETCH")
	p.refuse("for UNION ALL, write one INSERT for each side", "UNION", "INTERSECT", "EXCEPT")
	return query
}

func (p *parser) selectBlock() *Select {
	query := &Select{Line: p.token.line}
	p.refuse("a pipeline reads its rows from Kafka or HBase", "VALUES")
	p.expect("SELECT")
	p.hints()
	p.refuse("it needs Flink's state", "DISTINCT")
	p.accept("ALL")
	query.Items = separated(p, ",", func() Item { return Item{p.expr(), p.alias()} })
	p.expect("FROM")
	query.From = p.tableRef()
	for {
		if p.at(",") {
			p.failf("a join by comma is not supported: %s", noStreamJoins)
		}
		p.refuse(noStreamJoins, "RIGHT", "FULL", "CROSS JOIN", "NATURAL")
		kind := p.acceptOne("JOIN", "INNER JOIN", "LEFT JOIN", "LEFT OUTER JOIN")
		if kind == "" {
			break
		}
		p.descend()
		join := Join{Left: strings.HasPrefix(kind, "LEFT"), Table: p.tableRef()}
		p.refuse("write the condition with ON", "USING")
		p.expect("ON")
		join.On = p.expr()
		query.Joins = append(query.Joins, join)
	}
	if p.accept("WHERE") {
		query.Where = p.expr()
	}
	if p.accept("GROUP BY") {
		p.refuse("write one INSERT for each grouping", "GROUPING SETS", "ROLLUP (", "CUBE (")
		query.GroupBy = separated(p, ",", p.expr)
	}
	return query
}

func (p *parser) alias() string {
	if p.accept("AS") || p.token.kind == quotedToken || p.atName() && !slices.ContainsFunc(clauseWords, p.at) {
		return p.name()
	}
	return ""
}

func (p *parser) tableRef() *TableRef {
	table := &TableRef{Line: p.token.line}
	if p.accept("TABLE (") {
		p.refuse(noWindows, "TUMBLE", "HOP", "CUMULATE", "SESSION")
		p.failf("table functions are not supported")
	}
	p.refuse("a row in gives at most one row out", "LATERAL", "UNNEST (")
	if p.at("(") {
		table.Query = p.query()
	} else {
		p.refuse(noWindows, "TUMBLE (", "HOP (", "CUMULATE (", "SESSION (")
		table.Name, table.Options = p.dottedName(), p.hints()
	}
	if p.accept("FOR SYSTEM_TIME AS OF") {
		table.AsOf = p.expr()
	}
	table.Alias = p.alias()
	p.refuse("it needs Flink's state", "MATCH_RECOGNIZE")
	return table
}

// hints returns the options of an OPTIONS hint. Other hints only steer Flink's planner, apart from the two refused.
func (p *parser) hints() []Option {
	var options []Option
	if !p.accept("/*+") {
		return nil
	}
	for p.token.kind != endToken && !p.at("*/") {
		p.refuse("totals never expire", "STATE_TTL")
		if p.token.text == "retry-predicate" {
			p.failf("the LOOKUP hint's retry-predicate is not supported: a miss is not looked up again")
		}
		if p.accept("OPTIONS") {
			options = append(options, p.options()...)
		} else {
			p.advance()
		}
	}
	p.expect("*/")
	return options
}
