package fromflink

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

// endOfString is Flink's length for a SUBSTRING that has none, and for a STRING.
const endOfString = math.MaxInt32

// A signature is a function whose arguments have fixed types. The last type repeats for any further arguments.
type signature struct {
	least, most int
	arguments   []dataType
	result      dataType
	format      string // Bloblang, with a %s for each argument; a last [%s] takes all the rest
	// distinct is true if the result can be taken to differ whenever an argument does, which is how row keys are made.
	distinct bool
}

var (
	texts  = []dataType{stringType}
	truths = []dataType{booleanType}

	signatures = map[string]signature{
		"AND":              {2, 2, truths, booleanType, "sql_and(%s, %s)", false},
		"OR":               {2, 2, truths, booleanType, "sql_or(%s, %s)", false},
		"NOT":              {1, 1, truths, booleanType, "sql_not(%s)", false},
		"IS TRUE":          {1, 1, truths, booleanType, "(%s == true)", false},
		"IS FALSE":         {1, 1, truths, booleanType, "(%s == false)", false},
		"CONCAT":           {1, math.MaxInt, texts, stringType, "sql_concat([%s])", true},
		"CONCAT_WS":        {2, math.MaxInt, texts, stringType, "sql_concat_ws(%s, [%s])", true},
		"SUBSTRING":        {2, 3, []dataType{stringType, intType}, stringType, "sql_substring(%s, %s, %s)", false},
		"MD5":              {1, 1, texts, stringType, "sql_md5(%s)", true},
		"UPPER":            {1, 1, texts, stringType, "sql_upper(%s)", false},
		"LOWER":            {1, 1, texts, stringType, "sql_lower(%s)", false},
		"TRIM":             {1, 1, texts, stringType, "sql_trim(%s)", false},
		"CHARACTER_LENGTH": {1, 1, texts, intType, "sql_char_length(%s)", false},
	}
	synonyms   = map[string]string{"||": "CONCAT", "SUBSTR": "SUBSTRING", "CHAR_LENGTH": "CHARACTER_LENGTH", "MOD": "%", "IFNULL": "COALESCE"}
	arithmetic = map[string]string{"+": "sql_add", "-": "sql_subtract", "*": "sql_multiply", "/": "sql_divide", "%": "sql_remainder"}
	arities    = map[string]int{"%": 2, "NULLIF": 2, "IF": 3, "NEGATE": 1, "PROCTIME": 0, "NOW": 0, "COUNT": 1, "SUM": 1, "MIN": 1, "MAX": 1}
)

func (t *translator) call(c *flinksql.Call, columns []value) value {
	name := c.Name
	if synonym, has := synonyms[name]; has {
		name = synonym
	}
	if arity, fixed := arities[name]; fixed && arity != len(c.Args) {
		return failed(c.Line, "%s takes %d arguments", c.Name, arity)
	}
	if name == "COUNT" || name == "SUM" || name == "MIN" || name == "MAX" {
		return t.aggregate(c, columns)
	}
	args := make([]value, len(c.Args))
	for i, arg := range c.Args {
		args[i] = t.eval(arg, columns)
	}
	if s, fixed := signatures[name]; fixed && c.Filter == nil {
		return s.apply(c, args)
	}
	switch {
	case c.Filter != nil:
	case name == "ROW":
		for i := range args {
			args[i].name = fmt.Sprint("EXPR$", i)
		}
		return row(c.Line, args, "false")
	case name == "PROCTIME" || name == "NOW":
		v := now()
		v.isProcTime = name == "PROCTIME"
		return v
	case name == "IS NULL":
		return isNull(c.Line, args[0])
	case name == "[]":
		return failed(c.Line, "an element of an ARRAY or MAP is not supported")
	case len(args) > 0:
		if v, known := t.operator(c.Line, name, args); known {
			return v
		}
	}
	return failed(c.Line, "function %.40s is not supported: docs/flink.md lists those that are; write the rest as a Bloblang mapping", c.Name)
}

func (t *translator) operator(line flinksql.Line, name string, args []value) (v value, known bool) {
	switch name {
	case "+", "-", "*", "/", "%":
		return t.calculate(line, name, args[0], args[1]), true
	case "NEGATE":
		v = t.calculate(line, "*", args[0], constant(scalar(codec.TinyInt), "-1"))
		return t.cast(line, v, args[0].typ), true
	case "=", "<>", "<", "<=", ">", ">=":
		return t.compare(line, name, args[0], args[1]), true
	case "IS DISTINCT FROM":
		return derive(line, booleanType, "sql_coalesce(%s, %s != %s)",
			t.compare(line, "<>", args[0], args[1]), isNull(line, args[0]), isNull(line, args[1])), true
	case "IN":
		return t.among(line, args[0], args[1:]), true
	case "NULLIF":
		return t.choose(line, []value{t.compare(line, "=", args[0], args[1]), {code: "null"}, args[0]}), true
	case "CASE", "IF":
		return t.choose(line, args), true
	case "COALESCE":
		args = t.unify(line, args)
		v = args[0]
		for _, next := range args[1:] {
			v = derive(line, v.typ, "sql_coalesce(%s, %s)", v, next)
		}
		return v, true
	}
	return v, false
}

func (s signature) apply(c *flinksql.Call, args []value) value {
	if len(args) < s.least || len(args) > s.most {
		return failed(c.Line, "%s does not take %d arguments here", c.Name, len(args))
	}
	if err := firstError(c.Line, args...); err != nil {
		return value{err: err}
	}
	for i, arg := range args {
		want := s.arguments[min(i, len(s.arguments)-1)]
		if arg.typ.class != nullClass && arg.typ.Kind != want.Kind && (!want.Kind.IsInteger() || !arg.typ.Kind.IsInteger()) {
			return failed(c.Line, "argument %d of %s must be %s, not %s: add a CAST", i+1, c.Name, want, arg.typ)
		}
	}
	rest := len(args) - strings.Count(s.format, "%s")
	if rest < 0 {
		args, rest = append(args, constant(intType, fmt.Sprint(endOfString))), 0
	}
	v := derive(c.Line, s.result, strings.Replace(s.format, "%s]", "%s"+strings.Repeat(", %s", rest)+"]", 1), args...)
	if s.distinct {
		return v.determining(args...)
	}
	return v
}

func isNull(line flinksql.Line, v value) value {
	if v.typ.class == rowClass {
		return value{typ: booleanType, code: v.isNull, uses: v.uses}
	}
	return derive(line, booleanType, "(%s == null)", v)
}

func mismatch(line flinksql.Line, construct string, a, b dataType) value {
	return failed(line, "%s can't combine %s with %s: cast one side", construct, a, b)
}

func (t *translator) calculate(line flinksql.Line, operator string, a, b value) value {
	if err := firstError(line, a, b); err != nil {
		return value{err: err}
	}
	typ, agree := commonType(a.typ, b.typ)
	switch {
	case !agree || !a.typ.Kind.IsNumeric() || !b.typ.Kind.IsNumeric() || operator == "%" && typ.isFloating():
		return mismatch(line, operator, a.typ, b.typ)
	case typ.is(codec.Decimal):
		typ = decimalResult(operator, a.typ, b.typ)
	case operator == "%":
		typ = b.typ
	}
	return derive(line, typ, arithmetic[operator]+"(%s, %s, "+typ.quoted()+")", a, b)
}

func (t *translator) compare(line flinksql.Line, operator string, a, b value) value {
	switch {
	case a.typ.Kind.IsTemporal() && b.typ.is(codec.String):
		b = t.cast(line, b, a.typ)
	case b.typ.Kind.IsTemporal() && a.typ.is(codec.String):
		a = t.cast(line, a, b.typ)
	case a.typ.is(codec.Float) && b.typ.Kind > codec.Float && b.typ.Kind.IsNumeric():
		a = t.cast(line, a, scalar(codec.Double))
	case b.typ.is(codec.Float) && a.typ.Kind > codec.Float && a.typ.Kind.IsNumeric():
		b = t.cast(line, b, scalar(codec.Double))
	}
	if err := firstError(line, a, b); err != nil {
		return value{err: err}
	}
	typ, agree := commonType(a.typ, b.typ)
	switch {
	case !agree:
		return mismatch(line, operator, a.typ, b.typ)
	case typ.isFine() || typ.is(codec.Bytes):
		return failed(line, "comparing values of type %s is not supported", typ)
	}
	return derive(line, booleanType, "sql_compare(%s, %s, "+quote(operator)+", "+typ.quoted()+")", a, b)
}

// among is IN. It halves the list, so that a long one nests only a little.
func (t *translator) among(line flinksql.Line, v value, list []value) value {
	if err := t.spend(line, len(v.code)*len(list)); err != nil {
		return value{err: err}
	}
	if len(list) == 1 {
		return t.compare(line, "=", v, list[0])
	}
	half := len(list) / 2
	return derive(line, booleanType, signatures["OR"].format, t.among(line, v, list[:half]), t.among(line, v, list[half:]))
}

// unify casts the branches of a CASE or COALESCE to their common type.
func (t *translator) unify(line flinksql.Line, branches []value) []value {
	if err := firstError(line, branches...); err != nil {
		return slices.Repeat([]value{{err: err}}, len(branches))
	}
	var typ dataType
	for _, branch := range branches {
		common, agree := commonType(typ, branch.typ)
		if !agree {
			return slices.Repeat([]value{mismatch(line, "CASE or COALESCE", typ, branch.typ)}, len(branches))
		}
		typ = common
	}
	for i, branch := range branches {
		branches[i] = t.cast(line, branch, typ)
	}
	return branches
}

// choose is CASE: conditions and results in turn, then the result if none holds.
func (t *translator) choose(line flinksql.Line, args []value) value {
	var results []value
	for pair := range slices.Chunk(args, 2) {
		results = append(results, pair[len(pair)-1])
	}
	results = t.unify(line, results)
	for i, result := range results {
		args[min(2*i+1, len(args)-1)] = result
		if i < len(results)-1 {
			args[2*i] = condition(line, args[2*i])
		}
	}
	return derive(line, results[0].typ, "("+strings.Repeat("if %s == true { %s } else ", len(results)-1)+"{ %s })", args...)
}

// condition checks that v can decide a CASE, a WHERE or an ON.
func condition(line flinksql.Line, v value) value {
	if err := firstError(line, v); err != nil {
		return value{err: err}
	}
	if v.typ.class != nullClass && !v.typ.is(codec.Boolean) {
		return failed(line, "a condition must be BOOLEAN, not %s", v.typ)
	}
	return v
}

func (t *translator) aggregate(c *flinksql.Call, columns []value) value {
	v := constant(booleanType, "true")
	if name, isName := c.Args[0].(*flinksql.Name); !isName || !name.Star || c.Name != "COUNT" {
		v = t.eval(c.Args[0], columns)
	}
	if c.Filter != nil {
		v = t.choose(c.Line, []value{t.eval(c.Filter, columns), v, {code: "null"}})
	}
	switch err := firstError(c.Line, v); {
	case err != nil:
		return value{err: err}
	case c.Name == "COUNT":
		v = counted(c, v)
	case c.Name == "SUM" && !v.typ.Kind.IsNumeric() || v.typ.class == nullClass || v.typ.is(codec.Bytes):
		return failed(c.Line, "%s of %s is not supported", c.Name, v.typ)
	}
	v.aggregate, v.determines = strings.ToLower(c.Name), nil
	return v
}

// counted returns the source of a count: no code if every row counts, else a value that is null for rows that don't.
func counted(c *flinksql.Call, v value) value {
	if _, isLiteral := c.Args[0].(*flinksql.Literal); v.code == "true" || isLiteral && c.Filter == nil && v.code != "null" {
		return value{typ: bigIntType}
	}
	v.typ = bigIntType
	return v
}
