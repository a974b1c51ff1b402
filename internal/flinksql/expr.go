package flinksql

import "strings"

func call(line Line, name string, args ...Expr) *Call {
	return &Call{Line: line, Name: name, Args: args}
}

func negateIf(negate bool, e Expr) Expr {
	if negate {
		return call(e.Pos(), "NOT", e)
	}
	return e
}

// chain reads operands joined by left-associative operators of one precedence.
func (p *parser) chain(operand func() Expr, operators ...string) Expr {
	defer p.restore(p.depth)
	left := operand()
	for {
		line := p.token.line
		operator := p.acceptOne(operators...)
		if operator == "" {
			return left
		}
		p.descend()
		left = call(line, operator, left, operand())
	}
}

func (p *parser) expr() Expr        { return p.chain(p.conjunction, "OR") }
func (p *parser) conjunction() Expr { return p.chain(p.negation, "AND") }
func (p *parser) sum() Expr         { return p.chain(p.product, "+", "-") }
func (p *parser) product() Expr     { return p.chain(p.signed, "*", "/", "%", "||") }

func (p *parser) negation() Expr {
	if !p.accept("NOT") {
		return p.predicate()
	}
	defer p.restore(p.depth)
	p.descend()
	return negateIf(true, p.negation())
}

func (p *parser) predicate() Expr {
	defer p.restore(p.depth)
	left := p.sum()
	for ; ; p.descend() {
		line := p.token.line
		p.refuse("use SUBSTRING, or add a Bloblang mapping to the pipeline", "LIKE", "NOT LIKE", "SIMILAR TO", "NOT SIMILAR TO")
		operator := p.acceptOne("=", "<>", "!=", "<", "<=", ">", ">=", "IS NOT", "IS", "NOT IN", "IN", "NOT BETWEEN", "BETWEEN")
		switch operator {
		case "":
			return left
		case "IS", "IS NOT":
			left = p.isTest(line, left)
		case "IN", "NOT IN":
			p.refuseSubquery()
			left = call(line, "IN", append([]Expr{left}, parenthesized(p, p.expr)...)...)
		case "BETWEEN", "NOT BETWEEN":
			p.refuse("put the lower bound first", "SYMMETRIC")
			low := call(line, ">=", left, p.sum())
			p.expect("AND")
			left = call(line, "AND", low, call(line, "<=", left, p.sum()))
		default:
			left = call(line, strings.Replace(operator, "!=", "<>", 1), left, p.sum())
		}
		left = negateIf(strings.Contains(operator, "NOT"), left)
	}
}

func (p *parser) isTest(line Line, operand Expr) Expr {
	switch test := p.acceptOne("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT FROM"); test {
	case "":
		p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
		return operand
	case "DISTINCT FROM":
		return call(line, "IS DISTINCT FROM", operand, p.sum())
	case "UNKNOWN":
		return call(line, "IS NULL", operand)
	default:
		return call(line, "IS "+test, operand)
	}
}

func (p *parser) refuseSubquery() {
	if p.at("( SELECT") || p.at("( WITH") {
		p.failf("this subquery is not supported: %s", noSubqueries)
	}
}

func (p *parser) signed() Expr {
	defer p.restore(p.depth)
	p.descend()
	line := p.token.line
	switch p.acceptOne("+", "-") {
	case "+":
		return p.signed()
	case "-":
		if p.token.kind == numberToken {
			return &Literal{line, "NUMBER", "-" + p.advance().text}
		}
		return call(line, "NEGATE", p.signed())
	}
	e := p.primary()
	for p.accept("[") {
		p.descend()
		e = call(line, "[]", e, p.expr())
		p.expect("]")
	}
	return e
}

func (p *parser) primary() Expr {
	line := p.token.line
	next := p.peek()
	p.refuseSubquery()
	switch {
	case p.token.kind == numberToken:
		return &Literal{line, "NUMBER", p.advance().text}
	case p.token.kind == stringToken:
		return &Literal{line, "STRING", p.text()}
	case p.accept("NULL"):
		return &Literal{line, "NULL", ""}
	case p.at("TRUE") || p.at("FALSE"):
		return &Literal{line, "BOOLEAN", strings.ToLower(p.advance().text)}
	case next.kind == stringToken && (p.at("DATE") || p.at("TIME") || p.at("TIMESTAMP")):
		return &Literal{line, strings.ToUpper(p.advance().text), p.text()}
	case next.kind == stringToken && p.accept("INTERVAL"):
		return &Literal{line, "INTERVAL", p.text() + " " + p.intervalUnits()}
	case p.accept("CASE"):
		return p.caseExpr(line)
	case p.accept("CAST ("):
		cast := &Cast{Line: line, Expr: p.expr()}
		p.expect("AS")
		cast.Type = p.dataType()
		p.expect(")")
		return cast
	case p.at("("):
		items := parenthesized(p, p.expr)
		if len(items) == 1 {
			return items[0]
		}
		return call(line, "ROW", items...)
	case p.at("FROM") || p.at("IN (") || !p.atName() && !p.at("*"):
		p.expected("an expression")
	case p.atName() && next.kind == symbolToken && next.text == "(":
		return p.function()
	}
	return p.reference()
}

func (p *parser) reference() Expr {
	name := &Name{Line: p.token.line}
	for more := true; more; more = p.accept(".") {
		if name.Star = p.accept("*"); name.Star {
			break
		}
		name.Parts = append(name.Parts, p.name())
	}
	return name
}

func (p *parser) caseExpr(line Line) Expr {
	var subject Expr
	if !p.at("WHEN") {
		subject = p.expr()
	}
	c := call(line, "CASE")
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		var condition Expr
		if subject == nil {
			condition = p.expr()
		} else {
			condition = call(p.token.line, "IN", append([]Expr{subject}, separated(p, ",", p.expr)...)...)
		}
		p.expect("THEN")
		c.Args = append(c.Args, condition, p.expr())
	}
	var otherwise Expr = &Literal{line, "NULL", ""}
	if p.accept("ELSE") {
		otherwise = p.expr()
	}
	c.Args = append(c.Args, otherwise)
	p.expect("END")
	return c
}

func (p *parser) function() Expr {
	p.refuse(noWindows, "TUMBLE", "HOP", "SESSION", "TUMBLE_START", "TUMBLE_END", "HOP_START", "HOP_END", "SESSION_START", "SESSION_END")
	p.refuse(noSubqueries, "EXISTS")
	p.refuse("use CAST, and dead_letter for the rows where it fails", "TRY_CAST")
	name := p.advance()
	c := call(name.line, strings.ToUpper(name.text))
	if name.kind == quotedToken { // so that it cannot pass for an operator
		c.Name = "`" + name.text + "`"
	}
	p.expect("(")
	if p.at("DISTINCT") {
		p.failf("%.40s(DISTINCT ...) is not supported: it needs Flink's state", c.Name)
	}
	// Keywords part the arguments of SUBSTRING(s FROM 1 FOR 2), and of EXTRACT and others that the caller refuses.
	p.refuse("TRIM takes only the string", "BOTH", "LEADING", "TRAILING")
	for more := !p.at(")"); more; more = p.acceptOne(",", "FROM", "FOR", "TO") != "" {
		c.Args = append(c.Args, p.expr())
	}
	if p.err == nil && !p.accept(")") {
		p.expected(") to end " + c.Name)
	}
	if p.accept("FILTER ( WHERE") {
		c.Filter = p.expr()
		p.expect(")")
	}
	p.refuse(noWindows, "OVER")
	return c
}
