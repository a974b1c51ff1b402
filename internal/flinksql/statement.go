package flinksql

import "strings"

func (p *parser) endStatement() {
	if p.token.kind != endToken {
		p.expect(";")
	}
}

// statement returns nil for a statement that does nothing for a pipeline.
func (p *parser) statement() Statement {
	line := p.token.line
	switch {
	case p.acceptOne("SHOW", "DESCRIBE", "DESC", "EXPLAIN", "ADD JAR", "CREATE CATALOG", "CREATE DATABASE") != "":
		p.skipUntil(";")
		return nil
	case p.accept("CREATE"):
		return p.create(line)
	case p.accept("DROP"):
		p.accept("TEMPORARY")
		if p.acceptOne("TABLE", "VIEW") == "" {
			p.expected("TABLE or VIEW")
		}
		p.accept("IF EXISTS")
		return &Drop{line, p.dottedName()}
	case p.accept("USE"):
		p.refuse("modules change what functions mean", "MODULES")
		return &Use{line, p.accept("CATALOG"), p.dottedName()}
	case p.at("SET") || p.at("RESET"):
		return p.set()
	case p.acceptOne("BEGIN STATEMENT SET ;", "EXECUTE STATEMENT SET BEGIN") != "":
		job := &Job{Line: line}
		for p.at("INSERT") {
			job.Inserts = append(job.Inserts, p.insert())
			p.endStatement()
		}
		p.expect("END")
		return job
	case p.accept("EXECUTE") || p.at("INSERT"):
		return &Job{line, []*Insert{p.insert()}}
	case p.at("SELECT") || p.at("WITH") || p.at("("):
		return &Job{line, []*Insert{{Line: line, Query: p.query()}}}
	}
	p.refuse("write the table as it ends up, in one CREATE TABLE", "ALTER")
	p.expected("CREATE, INSERT, SELECT or SET")
	return nil
}

func (p *parser) create(line Line) Statement {
	p.accept("TEMPORARY")
	p.refuse("user functions run in a JVM; write the function as a Bloblang mapping", "FUNCTION", "SYSTEM FUNCTION")
	switch p.acceptOne("TABLE", "VIEW") {
	case "TABLE":
		return p.createTable(line)
	case "VIEW":
		return p.view()
	}
	p.expected("TABLE or VIEW")
	return nil
}

func (p *parser) view() *CreateView {
	view := &CreateView{Line: p.token.line, IfNotExists: p.accept("IF NOT EXISTS"), Name: p.dottedName()}
	if p.at("(") {
		view.Columns = parenthesized(p, p.name)
	}
	p.comment()
	p.expect("AS")
	view.Query = p.query()
	return view
}

// set also reads the SQL client's older form without quotes, whose value is raw text.
func (p *parser) set() Statement {
	line := p.token.line
	reset := strings.EqualFold(p.advance().text, "RESET")
	var key, value string
	switch p.token.kind {
	case stringToken:
		if key = p.text(); !reset {
			p.expect("=")
			value = p.text()
		}
	case wordToken:
		raw := p.lexer.take(wordToken, p.lexer.span(func(r rune) bool { return r != ';' && r != '\n' }))
		key, value, _ = strings.Cut(p.advance().text+raw.text, "=")
		key, value = strings.TrimSpace(key), strings.Trim(value, " \t\r'")
	default:
		if !reset {
			return nil
		}
	}
	return &Set{Option{line, key, value}}
}

func (p *parser) insert() *Insert {
	insert := &Insert{Line: p.token.line}
	p.refuse("use INSERT INTO", "INSERT OVERWRITE")
	p.expect("INSERT INTO")
	insert.Table = &TableRef{Line: p.token.line, Name: p.dottedName(), Options: p.hints()}
	if p.at("(") && !p.at("( SELECT") && !p.at("( WITH") && !p.at("( (") {
		insert.Columns = parenthesized(p, p.name)
	}
	insert.Query = p.query()
	return insert
}
