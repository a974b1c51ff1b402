package flinksql

import (
	"strconv"
	"strings"
)

func (p *parser) createTable(line Line) *CreateTable {
	const advice = "declare the columns and options in full, and fill the table with INSERT INTO"
	table := &CreateTable{Line: line, IfNotExists: p.accept("IF NOT EXISTS"), Name: p.dottedName()}
	if p.accept("(") {
		for more := true; more; more = p.accept(",") && !p.at(")") {
			p.tableElement(table)
		}
		p.expect(")")
	}
	p.comment()
	if p.accept("PARTITIONED BY") {
		parenthesized(p, p.name)
	}
	if p.accept("WITH") {
		table.Options = p.options()
	}
	if p.at("LIKE") || p.at("AS") {
		p.failf("CREATE TABLE ... %s is not supported: %s", strings.ToUpper(p.token.text), advice)
	}
	if table.Columns == nil {
		p.expected("the table's columns")
	}
	return table
}

func (p *parser) options() []Option {
	var options []Option
	p.expect("(")
	for more := true; more && !p.at(")"); more = p.accept(",") {
		option := Option{Line: p.token.line, Key: p.text()}
		p.expect("=")
		option.Value = p.text()
		// What follows a stray quote is the rest of the value, which an error must not show.
		if p.token.kind != endToken && !p.at(",") && !p.at(")") {
			p.failf("expected , or ) after the value of %q; a quote inside a value is written twice", option.Key)
		}
		options = append(options, option)
	}
	p.expect(")")
	return options
}

func (p *parser) comment() {
	if p.accept("COMMENT") || p.token.kind == stringToken {
		p.text()
	}
}

func (p *parser) tableElement(table *CreateTable) {
	if p.accept("WATERMARK FOR") {
		p.dottedName()
		p.expect("AS")
		p.expr()
		return
	}
	if p.primaryKey(table, func() []string { return parenthesized(p, p.name) }) {
		return
	}
	column := Column{Line: p.token.line, Name: p.name()}
	if p.accept("AS") {
		column.Computed = p.expr()
	} else {
		column.Type = p.dataType()
	}
	if p.accept("METADATA") {
		if column.Metadata = column.Name; p.accept("FROM") {
			column.Metadata = p.text()
		}
		column.Virtual = p.accept("VIRTUAL")
	}
	p.primaryKey(table, func() []string { return []string{column.Name} })
	p.comment()
	table.Columns = append(table.Columns, column)
}

// primaryKey reads the constraint if it comes next. A column may itself be named constraint.
func (p *parser) primaryKey(table *CreateTable, columns func() []string) bool {
	ahead := *p
	if ahead.accept("CONSTRAINT") {
		ahead.advance()
	}
	if !ahead.accept("PRIMARY KEY") {
		return false
	}
	if table.PrimaryKey != nil {
		p.failf("the table has two primary keys")
		return true
	}
	*p = ahead
	table.PrimaryKey = columns()
	p.accept("NOT ENFORCED")
	return true
}

func (p *parser) dataType() Type {
	defer p.restore(p.depth)
	p.descend()
	if p.token.kind != wordToken {
		p.expected("a type")
	}
	t := Type{Name: strings.ToUpper(p.advance().text)}
	switch t.Name {
	case "ROW":
		t.Fields = p.rowFields()
	case "ARRAY", "MULTISET", "MAP":
		p.expect("<")
		separated(p, ",", p.dataType)
		p.expect(">")
	case "INTERVAL":
		t.Name += " " + p.intervalUnits()
	case "DOUBLE":
		p.accept("PRECISION")
	default:
		if p.accept("VARYING") {
			t.Name = "VAR" + strings.TrimSuffix(t.Name, "ACTER")
		}
		t.Args = p.typeArgs()
		if p.accept("WITH LOCAL TIME ZONE") {
			t.Name += "_LTZ"
		} else if p.accept("WITH TIME ZONE") {
			t.Name += " WITH TIME ZONE"
		}
		p.accept("WITHOUT TIME ZONE")
	}
	for {
		p.acceptOne("NOT NULL", "NULL")
		collection := p.acceptOne("ARRAY", "MULTISET")
		if collection == "" {
			return t
		}
		t = Type{Name: collection}
	}
}

func (p *parser) rowFields() []Column {
	closer := ">"
	if p.accept("(") {
		closer = ")"
	} else {
		p.expect("<")
	}
	fields := separated(p, ",", func() Column {
		field := Column{Line: p.token.line, Name: p.name(), Type: p.dataType()}
		p.comment()
		return field
	})
	p.expect(closer)
	return fields
}

func (p *parser) typeArgs() []int {
	if !p.at("(") {
		return nil
	}
	return parenthesized(p, func() int {
		n, err := strconv.ParseInt(p.token.text, 10, 32)
		if p.token.kind != numberToken || err != nil {
			p.expected("a length or precision")
		}
		p.advance()
		return int(n)
	})
}

// intervalUnits reads DAY(2) TO SECOND(3) and the like, and returns it without the precisions.
func (p *parser) intervalUnits() string {
	return strings.Join(separated(p, "TO", func() string {
		unit := strings.TrimSuffix(strings.ToUpper(p.name()), "S")
		p.typeArgs()
		return unit
	}), " TO ")
}
