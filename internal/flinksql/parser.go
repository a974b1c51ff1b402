package flinksql

import (
	"fmt"
	"slices"
	"strings"
)

// Parse returns the statements of a script, less those that do nothing for a pipeline, such as SHOW.
func Parse(script string) ([]Statement, error) {
	if len(script) > MaxBytes {
		return nil, Line(1).Errorf("the script is larger than the limit of %d MiB", MaxBytes>>20)
	}
	if strings.HasPrefix(script, "\xff\xfe") || strings.HasPrefix(script, "\xfe\xff") {
		return nil, Line(1).Errorf("the script is UTF-16: save the file as UTF-8")
	}
	p := &parser{lexer: lexer{rest: script, line: 1}}
	p.advance()
	var statements []Statement
	for p.token.kind != endToken {
		if p.accept(";") {
			continue
		}
		if s := p.statement(); s != nil {
			statements = append(statements, s)
		}
		p.endStatement()
	}
	if p.err != nil {
		return nil, p.err
	}
	return statements, nil
}

// A parser keeps its first error and from then on sees only the end of the script, so every loop ends and no caller
// checks for failure.
type parser struct {
	lexer lexer
	token token
	depth int
	err   error
}

func (p *parser) failf(format string, args ...any) {
	if p.err == nil {
		p.err = p.token.line.Errorf(format, args...)
	}
	p.lexer, p.token = lexer{}, token{}
}

func (p *parser) expected(what string) {
	found := fmt.Sprintf("%.40q", p.token.text)
	switch p.token.kind {
	case endToken:
		found = "the end of the script"
	case stringToken:
		found = "a string"
	}
	p.failf("expected %s, found %s", what, found)
}

func (p *parser) advance() token {
	t := p.token
	if p.token = p.lexer.next(); p.token.kind == badToken {
		p.failf("%s", p.token.text)
	}
	return t
}

// at reports whether a phrase of keywords and symbols, parted by spaces, comes next.
func (p *parser) at(phrase string) bool {
	ahead, t := p.lexer, p.token
	for {
		word, rest, more := strings.Cut(phrase, " ")
		if (t.kind != wordToken && t.kind != symbolToken) || !strings.EqualFold(t.text, word) {
			return false
		}
		if !more {
			return true
		}
		phrase, t = rest, ahead.next()
	}
}

// peek returns the token after the current one.
func (p *parser) peek() token {
	ahead := p.lexer
	return ahead.next()
}

func (p *parser) accept(phrase string) bool {
	if !p.at(phrase) {
		return false
	}
	for range strings.Count(phrase, " ") + 1 {
		p.advance()
	}
	return true
}

// acceptOne takes the first of the phrases that comes next and returns it, or "".
func (p *parser) acceptOne(phrases ...string) string {
	if i := slices.IndexFunc(phrases, p.accept); i >= 0 {
		return phrases[i]
	}
	return ""
}

func (p *parser) expect(phrase string) {
	if !p.accept(phrase) {
		p.expected(phrase)
	}
}

// refuse fails if one of the phrases comes next.
func (p *parser) refuse(advice string, phrases ...string) {
	if i := slices.IndexFunc(phrases, p.at); i >= 0 {
		p.failf("%s is not supported: %s", strings.TrimSuffix(phrases[i], " ("), advice)
	}
}

// descend counts one level of nesting. The caller defers restore with the depth before it.
func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		p.failf("nested more than %d levels deep, which is the limit", MaxDepth)
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

func (p *parser) atName() bool { return p.token.kind == wordToken || p.token.kind == quotedToken }

// name takes any word, reserved or not.
func (p *parser) name() string {
	if !p.atName() || p.token.text == "" {
		p.expected("a name")
	}
	return p.advance().text
}

func (p *parser) dottedName() []string { return separated(p, ".", p.name) }

func (p *parser) text() string {
	if p.token.kind != stringToken {
		p.expected("a string in single quotes")
	}
	return p.advance().text
}

func separated[T any](p *parser, separator string, item func() T) []T {
	items := []T{item()}
	for p.accept(separator) {
		items = append(items, item())
	}
	return items
}

func parenthesized[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := separated(p, ",", item)
	p.expect(")")
	return items
}

// skipUntil passes tokens up to a symbol or the end of the script.
func (p *parser) skipUntil(symbol string) {
	for p.token.kind != endToken && !p.at(symbol) {
		p.advance()
	}
}
