package flinksql

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a plain name
	quotedToken           // a name in backticks
	stringToken
	numberToken
	symbolToken
	badToken // text says why; the lexer does not move past it
)

type token struct {
	kind tokenKind
	text string
	line Line
}

// A lexer is a value, so that the parser looks ahead by copying it.
type lexer struct {
	rest   string
	line   Line
	inHint bool
}

var numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

func (l *lexer) take(kind tokenKind, n int) token {
	t := token{kind, l.rest[:n], l.line}
	l.line += Line(strings.Count(t.text, "\n") + strings.Count(t.text, "\r") - strings.Count(t.text, "\r\n"))
	l.rest = l.rest[n:]
	return t
}

// span returns the length of the leading characters for which in holds.
func (l *lexer) span(in func(rune) bool) int {
	return len(l.rest) - len(strings.TrimLeftFunc(l.rest, in))
}

func (l *lexer) at(prefix string) bool { return strings.HasPrefix(l.rest, prefix) }

// skipBlanks passes white space and closed comments.
func (l *lexer) skipBlanks() {
	for {
		l.take(endToken, l.span(func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }))
		switch {
		case l.at("--") || l.at("//"):
			l.take(endToken, l.span(func(r rune) bool { return r != '\n' && r != '\r' }))
		case l.at("/*") && !l.at("/*+"):
			end := strings.Index(l.rest[2:], "*/")
			if end < 0 {
				return
			}
			l.take(endToken, end+4)
		default:
			return
		}
	}
}

func (l *lexer) next() token {
	l.skipBlanks()
	first, size := utf8.DecodeRuneInString(l.rest)
	switch {
	case l.rest == "":
		return token{endToken, "", l.line}
	case l.at("/*+"):
		l.inHint = true
		return l.take(symbolToken, 3)
	case l.at("*/") && l.inHint:
		l.inHint = false
		return l.take(symbolToken, 2)
	case l.at("/*"):
		return token{badToken, "this comment is never closed", l.line}
	case first == '\'':
		return l.quoted(stringToken, "'")
	case first == '`':
		return l.quoted(quotedToken, "`")
	case first == '"':
		return token{badToken, "Flink SQL has no double quotes: put names in `backticks` and strings in 'single quotes'", l.line}
	case unicode.IsLetter(first) || first == '_' || first == '$':
		return l.take(wordToken, l.span(func(r rune) bool {
			return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || r == '_' || r == '$'
		}))
	case l.at("<=") || l.at(">=") || l.at("<>") || l.at("!=") || l.at("||"):
		return l.take(symbolToken, 2)
	}
	if number := numberPattern.FindString(l.rest); number != "" {
		return l.take(numberToken, len(number))
	}
	return l.take(symbolToken, size)
}

// quoted reads up to the closing quote. A doubled quote stands for one.
func (l *lexer) quoted(kind tokenKind, quote string) token {
	for end := 1; ; end++ {
		n := strings.Index(l.rest[end:], quote)
		if n < 0 {
			return token{badToken, "the quote " + quote + " is never closed", l.line}
		}
		if end += n + 1; strings.HasPrefix(l.rest[end:], quote) {
			continue
		}
		if !utf8.ValidString(l.rest[:end]) {
			return token{badToken, "this text is not UTF-8: save the file as UTF-8", l.line}
		}
		t := l.take(kind, end)
		t.text = strings.ReplaceAll(t.text[1:end-1], quote+quote, quote)
		return t
	}
}
