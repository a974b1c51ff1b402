package fromflink

import (
	"fmt"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
	"github.com/connect/connect/sqlfunc"
)

// cast is SQL's CAST, and also what Flink does to fit a query to its sink.
func (t *translator) cast(line flinksql.Line, v value, to dataType) value {
	if function := v.aggregate; function != "" {
		if !commutes(function, v.typ, to) {
			return failed(line, "%s(...) of type %s can't be kept as %s: a total lives in its cell, which must hold it exactly", strings.ToUpper(function), v.typ, to)
		}
		if function == "count" {
			v.typ = to
			return v
		}
		v.aggregate = ""
		v = t.cast(line, v, to)
		v.aggregate = function
		return v
	}
	from := v.typ
	switch err := firstError(line, v); {
	case err != nil:
		return value{err: err}
	case from.class == nullClass:
		return constant(to, "null")
	case from.is(codec.TimestampLTZ) != to.is(codec.TimestampLTZ) && !t.inUTC():
		return failed(line, "a cast from %s to %s depends on Flink's time zone, and only UTC is supported: if the job ran in UTC, add SET '%s' = 'UTC'", from, to, settingTimeZone)
	case to.is(codec.String):
		return castToString(line, v, to)
	case readsAlike(from, to):
		v.typ = to
		return v
	case to.isFine() || !sqlfunc.CanCast(from.stored(), to.stored()):
		return noCast(line, from, to)
	}
	result := convert(line, v, to, to.stored())
	if holdsAll(from, to) {
		return result.determining(v)
	}
	return result
}

func noCast(line flinksql.Line, from, to dataType) value {
	advice := ""
	switch {
	case from.isFloating() && to.is(codec.String):
		advice = ": its digits depend on the Java version; cast to DECIMAL first"
	case from.isFine() || to.isFine():
		advice = ": expressions see milliseconds; use TIMESTAMP(3)"
	}
	return failed(line, "a cast from %s to %s is not supported%s", from, to, advice)
}

func convert(line flinksql.Line, v value, typ dataType, to codec.Type) value {
	return derive(line, typ, "sql_cast(%s, "+v.typ.quoted()+", "+quote(to.String())+")", v)
}

func castToString(line flinksql.Line, v value, to dataType) value {
	from := v.typ
	if !from.is(codec.String) {
		if from.isFine() || !sqlfunc.CanCast(from.stored(), stringType.Type) {
			return noCast(line, from, to)
		}
		v = convert(line, v, stringType, stringType.Type).determining(v)
	}
	// Flink trusts the declared length of its input.
	if to.maxLength > 0 && (v.typ.maxLength == 0 || v.typ.maxLength > to.maxLength) {
		v = derive(line, stringType, fmt.Sprintf("sql_substring(%%s, 1, %d)", to.maxLength), v)
	}
	if to.Length > 0 && to.Length != from.Length {
		v = convert(line, v, to, to.Type)
	}
	if v.err == nil {
		v.typ = to
	}
	return v
}

// readsAlike reports whether any JSON that fits both types is the same value in each, so that a cast has no work to do.
func readsAlike(from, to dataType) bool {
	switch {
	case from.isTimestamp() && to.isTimestamp():
		return to.Precision >= min(from.Precision, cellDigits) && (to.Precision >= from.Precision || to.Precision == cellDigits)
	case from.is(codec.Decimal) && to.is(codec.Decimal):
		return to.Scale == from.Scale && to.Precision >= from.Precision
	case from.Kind.IsInteger() && to.Kind.IsInteger():
		return to.Kind >= from.Kind
	case from.is(codec.Time):
		return to.is(codec.Time) && to.Precision == from.Precision
	}
	return from.Kind == to.Kind && (to.Length == 0 || to.Length == from.Length)
}

// holdsAll reports whether a cast between numbers gives the same number, unless it overflows.
func holdsAll(from, to dataType) bool {
	if from.isFloating() || to.isFloating() {
		return from.Kind == to.Kind
	}
	return from.Kind.IsNumeric() && to.Kind.IsNumeric() && to.Scale >= from.Scale
}

// commutes reports whether casting each argument of an aggregate gives what casting its result would.
func commutes(function string, from, to dataType) bool {
	switch {
	case function == "count":
		return to.Kind.IsInteger()
	case function == "sum" || from.isFloating() && to.isFloating():
		return holdsAll(from, to)
	case from.is(codec.String):
		return to.is(codec.String) && to.Length == 0
	}
	return from.Kind == to.Kind || from.Kind.IsNumeric() && to.Kind.IsNumeric() || from.Kind.IsTemporal() && to.Kind.IsTemporal()
}

// fit casts a query's value to a sink's column, field by field if that is a ROW, and gives it the column's name.
func (t *translator) fit(line flinksql.Line, v value, column flinksql.Column) value {
	fields := column.Type.Fields
	switch {
	case v.err != nil:
	case fields == nil:
		to, err := scalarType(column.Type)
		if err != nil {
			return failed(column.Line, "column %q: %v", column.Name, err)
		}
		if v.typ.class != nullClass && !assignable(v.typ, to) {
			return failed(line, "column %q is %s, but the query gives it %s: add a CAST, or check the order of the columns", column.Name, to, v.typ)
		}
		from := v
		if v = t.cast(line, v, to); from.typ.is(codec.Decimal) && to.is(codec.Decimal) && from.typ.Scale == to.Scale {
			v.field = from.field // a narrower column itself refuses an overflow
		}
	case v.typ.class == nullClass:
		return t.fit(line, nullRow(line, len(fields)), column)
	case len(v.fields) != len(fields):
		return failed(line, "column %q is a ROW of %d fields, but the query gives it %s with %d", column.Name, len(fields), v.typ, len(v.fields))
	default:
		fitted := make([]value, len(fields))
		for i, field := range fields {
			fitted[i] = t.fit(line, v.fields[i], field)
		}
		v.fields = fitted
	}
	v.name = column.Name
	return v
}

func nullRow(line flinksql.Line, width int) value {
	fields := make([]value, width)
	for i := range fields {
		fields[i].code = "null"
	}
	return row(line, fields, "true")
}

// assignable reports whether the types are of one family, as Flink asks of a sink's column.
func assignable(from, to dataType) bool {
	return from.class == scalarClass &&
		(from.Kind == to.Kind || from.Kind.IsNumeric() && to.Kind.IsNumeric() || from.Kind.IsTemporal() && to.Kind.IsTemporal())
}
