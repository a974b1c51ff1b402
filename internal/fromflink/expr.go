package fromflink

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

// eval translates an expression over the columns in scope.
func (t *translator) eval(e flinksql.Expr, columns []value) (v value) {
	if err := t.spend(e.Pos(), 100+len(columns)); err != nil {
		return value{err: err}
	}
	switch e := e.(type) {
	case *flinksql.Name:
		v = resolve(e, columns)
	case *flinksql.Literal:
		v = literal(e)
	case *flinksql.Cast:
		v = t.explicitCast(e, t.eval(e.Expr, columns))
	case *flinksql.Call:
		v = t.call(e, columns)
	}
	v.table, v.name = "", ""
	if err := t.spend(e.Pos(), len(v.code)+50*(len(v.uses)+len(v.determines))); err != nil {
		return value{err: err}
	}
	return v
}

func (t *translator) explicitCast(e *flinksql.Cast, v value) value {
	if e.Type.Fields != nil {
		return t.fit(e.Line, v, flinksql.Column{Line: e.Line, Name: "CAST", Type: e.Type})
	}
	to, err := scalarType(e.Type)
	if err != nil {
		return failed(e.Line, "CAST: %v", err)
	}
	return t.cast(e.Line, v, to)
}

func named(values []value, name string) []value {
	var found []value
	for i := range values {
		if values[i].name == name {
			found = append(found, values[i])
		}
	}
	return found
}

func ofTable(columns []value, table string) []value {
	return slices.DeleteFunc(slices.Clone(columns), func(v value) bool { return v.table != table })
}

// resolve finds a column, and then fields of it. As in Flink, a field's name alone will do if no column has it.
func resolve(n *flinksql.Name, columns []value) value {
	if n.Star {
		return failed(n.Line, "* can only stand alone in a select list or in COUNT(*)")
	}
	parts := n.Parts
	if len(parts) > 1 && slices.ContainsFunc(columns, func(v value) bool { return v.table == parts[0] }) {
		columns, parts = ofTable(columns, parts[0]), parts[1:]
	}
	for {
		found := named(columns, parts[0])
		if found == nil {
			for _, column := range columns {
				found = append(found, named(column.fields, parts[0])...)
			}
		}
		switch {
		case len(found) > 1:
			return failed(n.Line, "%q is ambiguous: put its table or family before it", parts[0])
		case found == nil && n.Parts[0] == parts[0] && strings.EqualFold(parts[0], "CURRENT_TIMESTAMP"):
			return now()
		case found == nil:
			return unknownName(n, parts[0], columns)
		case len(parts) == 1 || found[0].err != nil:
			return found[0]
		}
		columns, parts = found[0].fields, parts[1:]
	}
}

func unknownName(n *flinksql.Name, name string, columns []value) value {
	for _, column := range columns {
		if strings.EqualFold(column.name, name) {
			return failed(n.Line, "there is no column or field %q; names are case-sensitive, so write %q", name, column.name)
		}
	}
	return failed(n.Line, "there is no column or field %q", name)
}

func now() value { return constant(instantType, "sql_read(now(), "+instantType.quoted()+")") }

func typedConstant(typ dataType, text string) value {
	return constant(typ, "sql_read("+quote(text)+", "+typ.quoted()+")")
}

func literal(l *flinksql.Literal) value {
	switch l.Kind {
	case "NULL":
		return constant(dataType{}, "null")
	case "BOOLEAN":
		return constant(booleanType, l.Text)
	case "STRING":
		return constant(stringType, quote(l.Text))
	case "NUMBER":
		return number(l)
	case "INTERVAL":
		return failed(l.Line, "INTERVAL is not supported in an expression")
	}
	layout := map[string]string{"DATE": "2006-1-2", "TIME": "15:4:5", "TIMESTAMP": "2006-1-2 15:4:5"}[l.Kind]
	instant, err := time.Parse(layout, l.Text)
	_, fraction, _ := strings.Cut(l.Text, ".")
	switch {
	case err != nil:
		return failed(l.Line, "this is not a valid %s; Flink writes 2020-01-02, 03:04:05 and 2020-01-02 03:04:05.678", l.Kind)
	case len(fraction) > cellDigits:
		return failed(l.Line, "a %s finer than milliseconds is not supported", l.Kind)
	case l.Kind == "DATE":
		return constant(scalar(codec.Date), quote(instant.Format(time.DateOnly)))
	case l.Kind == "TIME":
		return typedConstant(precise(codec.Time, len(fraction), 0), instant.Format("15:04:05.000"))
	}
	return constant(precise(codec.Timestamp, len(fraction), 0), quote(instant.Format("2006-01-02T15:04:05.000Z")))
}

func number(l *flinksql.Literal) value {
	whole, fraction, isDecimal := strings.Cut(strings.TrimPrefix(l.Text, "-"), ".")
	switch n, err := strconv.ParseInt(l.Text, 10, 64); {
	case strings.ContainsAny(l.Text, "eE"):
		if _, err := strconv.ParseFloat(l.Text, 64); err == nil {
			return typedConstant(scalar(codec.Double), l.Text)
		}
	case isDecimal:
		// Flink counts the zero of 0.05, but not of .05.
		if precision := len(cmp.Or(strings.TrimLeft(whole, "0"), whole[:min(1, len(whole))])) + len(fraction); precision <= maxDigits {
			return typedConstant(precise(codec.Decimal, precision, len(fraction)), l.Text)
		}
	case err == nil && n == int64(int32(n)):
		return constant(intType, strconv.FormatInt(n, 10))
	case err == nil:
		return constant(bigIntType, strconv.FormatInt(n, 10))
	}
	return failed(l.Line, "the number is out of range")
}
