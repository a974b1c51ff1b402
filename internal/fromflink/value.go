package fromflink

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

// A value is a column or an expression, and the ways to get it from a message.
type value struct {
	name, table string // the names that reach it, if any
	typ         dataType
	code        string // Bloblang that gives it, in the form that package sqlfunc describes

	// At most one of these is set. A column of the value's type reads the same value there, without Bloblang.
	field    codec.Path
	metadata string

	fields []value // of a ROW
	isNull string  // of a ROW: Bloblang

	uses       set[use]
	determines set[string] // the code of other values that differ only if this one does
	// aggregate names the function that folds the value over a group. The other fields describe its argument.
	aggregate  string
	isProcTime bool

	// err is why the value can't be carried over. It spreads to what is made from the value, and is reported only if
	// the job needs that, since tables declare more than their jobs use.
	err error
}

type set[T comparable] map[T]bool

func (s set[T]) within(other set[T]) bool {
	for item := range s {
		if !other[item] {
			return false
		}
	}
	return true
}

// A use is a need for one column of a table, or in HBase for one qualifier of a family.
type use struct {
	reader            *reader
	column, qualifier string
}

// maxCode bounds the Bloblang of one expression, which doubles with each subquery that names a column twice.
const maxCode = 256 << 10

func failed(line flinksql.Line, format string, args ...any) value {
	return value{err: line.Errorf(format, args...)}
}

func constant(typ dataType, code string) value { return value{typ: typ, code: code} }

// firstError returns the first reason why one of the operands can't be part of an expression.
func firstError(line flinksql.Line, operands ...value) error {
	for _, v := range operands {
		switch {
		case v.err != nil:
			return v.err
		case v.aggregate != "":
			return line.Errorf("an expression or condition on %s(...) is not supported: a total is kept in its cell, so it can only be cast", strings.ToUpper(v.aggregate))
		case v.typ.class == rowClass:
			return line.Errorf("a ROW is not supported here: name one of its fields")
		}
	}
	return nil
}

// derive returns the value that format, with a %s for each operand, computes.
func derive(line flinksql.Line, typ dataType, format string, operands ...value) value {
	result := value{typ: typ, uses: set[use]{}, err: firstError(line, operands...)}
	var codes []any
	size := 0
	for _, v := range operands {
		codes, size = append(codes, v.code), size+len(v.code)
		maps.Copy(result.uses, v.uses)
	}
	if size > maxCode {
		result.err = cmp.Or(result.err, tooLong(line))
	}
	if result.err != nil {
		return value{err: result.err}
	}
	result.code = fmt.Sprintf(format, codes...)
	return result
}

func tooLong(line flinksql.Line) error {
	return line.Errorf("the expression passes the limit of %d KiB once its subqueries are written out", maxCode>>10)
}

// determining marks v as differing whenever one of the parts does.
func (v value) determining(parts ...value) value {
	v.determines = set[string]{}
	for _, part := range parts {
		v.determines[part.code] = true
		maps.Copy(v.determines, part.determines)
	}
	return v
}

// row returns a ROW. Its code only measures it: a sink reads its fields.
func row(line flinksql.Line, fields []value, isNull string) value {
	size := 1
	for _, field := range fields {
		size += 1 + len(field.code)
	}
	if size > maxCode {
		return value{err: tooLong(line)}
	}
	return value{typ: dataType{class: rowClass}, fields: fields, isNull: isNull, code: strings.Repeat(" ", size)}
}

// need records that the pipeline computes v, so that HBase is asked for what it uses.
func (v value) need() error {
	for u := range v.uses {
		u.reader.needs[u] = true
	}
	for _, field := range v.fields {
		if err := field.need(); err != nil {
			return err
		}
	}
	return v.err
}

// source adds the fields of a value source to a block.
func (v value) source(b *block) *block {
	switch {
	case v.field != nil:
		return b.set("field", v.field.String())
	case v.metadata != "":
		return b.set("metadata", v.metadata)
	}
	b.Style = 0
	return b.set("mapping", code("root = "+v.code))
}

var plainStep = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// steps returns the Bloblang that follows a path from the value before it.
func steps(path codec.Path) string {
	var text strings.Builder
	for _, step := range path {
		if !plainStep.MatchString(step) {
			step = quote(step)
		}
		text.WriteString("." + step)
	}
	return text.String()
}
