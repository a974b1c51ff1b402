package flinksql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// show writes an expression in prefix form.
func show(e Expr) string {
	switch e := e.(type) {
	case *Name:
		if e.Star {
			return strings.Join(append(e.Parts, "*"), ".")
		}
		return strings.Join(e.Parts, ".")
	case *Literal:
		return strings.TrimPrefix(e.Kind+":"+e.Text, "NUMBER:")
	case *Cast:
		return fmt.Sprintf("(CAST %s %s%v)", show(e.Expr), e.Type.Name, e.Type.Args)
	}
	c := e.(*Call)
	parts := []string{c.Name}
	for _, arg := range c.Args {
		parts = append(parts, show(arg))
	}
	if c.Filter != nil {
		parts = append(parts, "FILTER", show(c.Filter))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func parseOne[T Statement](t *testing.T, script string) T {
	t.Helper()
	statements, err := Parse(script)
	require.NoError(t, err)
	require.Len(t, statements, 1)
	return statements[0].(T)
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"a + b * c - d":                           "(- (+ a (* b c)) d)",
		"a - -1 - - b":                            "(- (- a -1) (NEGATE b))",
		"NOT a = b AND c OR d":                    "(OR (AND (NOT (= a b)) c) d)",
		"a || b != 'it''s; -- so'":                "(<> (|| a b) STRING:it's; -- so)",
		"a not between 1 and 2 and b":             "(AND (NOT (AND (>= a 1) (<= a 2))) b)",
		"a IS NOT NULL IS TRUE":                   "(IS TRUE (NOT (IS NULL a)))",
		"a NOT IN (1, .5, 2e-3)":                  "(NOT (IN a 1 .5 2e-3))",
		"CASE a WHEN 1, 2 THEN b END":             "(CASE (IN a 1 2) b NULL:)",
		"cast(t.`x``y`.z as decimal(5, 2))":       "(CAST t.x`y.z DECIMAL[5 2])",
		"substring(s FROM 1 FOR 2)":               "(SUBSTRING s 1 2)",
		"(a, b)":                                  "(ROW a b)",
		"date < DATE '2020-01-02'":                "(< date DATE:2020-01-02)",
		"count(*) filter (where ok)":              "(COUNT * FILTER ok)",
		"a /* one */ + // two\r b -- three\r\n*2": "(+ a (* b 2))",
		"größe": "größe",
	} {
		job := parseOne[*Job](t, "SELECT "+text+" FROM t")
		assert.Equal(t, want, show(job.Inserts[0].Query.Items[0].Expr), text)
	}
}

func TestCreateTable(t *testing.T) {
	table := parseOne[*CreateTable](t, "\ufeffcreate temporary table if not exists db.t (\r\n"+
		"constraint string, watermark character varying(3) primary key not enforced comment 'c',\r"+
		"f ROW<`from` int not null 'doc', g row(x double precision array)>,\n"+
		"at timestamp(3) with local time zone metadata from 'timestamp' virtual, p as proctime(),\n"+
		"watermark for at as at - interval '5' seconds,\n"+
		") comment 'x' partitioned by (p) with ('a' = 'b',);;")
	assert.Equal(t, &CreateTable{
		Line: 1, Name: []string{"db", "t"}, IfNotExists: true, PrimaryKey: []string{"watermark"},
		Columns: []Column{
			{Line: 2, Name: "constraint", Type: Type{Name: "STRING"}},
			{Line: 2, Name: "watermark", Type: Type{Name: "VARCHAR", Args: []int{3}}},
			{Line: 3, Name: "f", Type: Type{Name: "ROW", Fields: []Column{
				{Line: 3, Name: "from", Type: Type{Name: "INT"}},
				{Line: 3, Name: "g", Type: Type{Name: "ROW", Fields: []Column{{Line: 3, Name: "x", Type: Type{Name: "ARRAY"}}}}},
			}}},
			{Line: 4, Name: "at", Type: Type{Name: "TIMESTAMP_LTZ", Args: []int{3}}, Metadata: "timestamp", Virtual: true},
			{Line: 4, Name: "p", Computed: &Call{Line: 4, Name: "PROCTIME"}},
		},
		Options: []Option{{6, "a", "b"}},
	}, table)
}

func TestSetInBothForms(t *testing.T) {
	for _, script := range []string{"SET 'a.b-c' = 'x y'", "set a.b-c=x y;", "SET a.b-c = 'x y'\r\n;"} {
		assert.Equal(t, Option{1, "a.b-c", "x y"}, parseOne[*Set](t, script).Option, script)
	}
}

func TestStatementSetInBothForms(t *testing.T) {
	const inserts = " INSERT INTO a SELECT * FROM t; INSERT INTO b (x) (SELECT y FROM t u); END"
	for _, opening := range []string{"BEGIN STATEMENT SET;", "execute statement set begin"} {
		job := parseOne[*Job](t, "SHOW TABLES;"+opening+inserts)
		require.Len(t, job.Inserts, 2)
		assert.Equal(t, []string{"x"}, job.Inserts[1].Columns)
		assert.Equal(t, "u", job.Inserts[1].Query.From.Alias)
	}
}

func TestErrorsNameTheLineAndConstruct(t *testing.T) {
	for script, want := range map[string]string{
		"SELECT a FROM t\nUNION ALL SELECT a FROM u":               "line 2: UNION is not supported",
		"SELECT a FROM\n\nTABLE(TUMBLE(TABLE t, DESCRIPTOR(ts)))":  "line 3: TUMBLE is not supported",
		"SELECT a FROM t GROUP BY\nhop(ts)":                        "line 2: HOP is not supported",
		"SELECT ROW_NUMBER()\nOVER (ORDER BY a) FROM t":            "line 2: OVER is not supported",
		"SELECT COUNT(DISTINCT a) FROM t":                          "COUNT(DISTINCT ...) is not supported",
		"SELECT a FROM t, u":                                       "a join by comma is not supported",
		"SELECT a FROM t RIGHT JOIN u ON a = b":                    "RIGHT is not supported",
		"SELECT a FROM t WHERE a IN (SELECT b FROM u)":             "this subquery is not supported",
		"SELECT /*+ LOOKUP('retry-predicate'='x') */ a FROM t":     "retry-predicate is not supported",
		"/* a\nb */ CREATE TEMPORARY SYSTEM FUNCTION f AS 'x.Y'":   "line 2: SYSTEM FUNCTION is not supported",
		"CREATE TABLE t WITH ('a' = 'b') LIKE u":                   "CREATE TABLE ... LIKE is not supported",
		"INSERT INTO t VALUES (1)":                                 "VALUES is not supported",
		"SELECT a FROM t\nSELECT b FROM t":                         `line 2: expected ;, found "SELECT"`,
		"SELECT a,\nFROM t":                                        "line 2: expected an expression",
		"SELECT \"a\" FROM t":                                      "no double quotes",
		"\nSELECT 'a FROM t\n\n":                                   "line 2: the quote ' is never closed",
		"/* SELECT":                                                "never closed",
		"SELECT '\xe9' FROM t":                                     "not UTF-8",
		"\xff\xfeS\x00":                                            "UTF-16",
		"CREATE TABLE t (a INT) WITH ('password' = 'a'hunter2'b')": "a quote inside a value is written twice",
		"CREATE TABLE t (a INT) WITH ('password' 'hunter2')":       "expected =, found a string",
	} {
		_, err := Parse(script)
		require.ErrorContains(t, err, want, script)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestLimits(t *testing.T) {
	deep := func(prefix, unit string) string { return prefix + strings.Repeat(unit, 20000) }
	for _, script := range []string{
		deep("SELECT ", "("), deep("SELECT ", "NOT "), deep("SELECT ", "- "), deep("SELECT a", " + a"), deep("SELECT a", " IS NULL"),
		deep("SELECT a", "[1]"), deep("SELECT ", "CASE "), deep("SELECT ", "f("), deep("", "("), deep("", "SELECT * FROM ("),
		deep("CREATE TABLE t (", "a ROW<"), deep("SELECT a FROM t", " JOIN u ON b"), deep("", "WITH v AS ("),
	} {
		_, err := Parse(script)
		assert.ErrorContains(t, err, "200 levels deep", script[:40])
	}
	_, err := Parse(strings.Repeat(" ", MaxBytes+1))
	assert.ErrorContains(t, err, "limit of 1 MiB")
}

func FuzzParse(f *testing.F) {
	f.Add("CREATE TABLE t (a ROW<b INT>, c AS a.b + 1, PRIMARY KEY (a) NOT ENFORCED) WITH ('x' = 'y'); SET a=b;")
	f.Add("INSERT INTO t /*+ OPTIONS('a'='b') */ SELECT CASE WHEN a THEN `b` END FROM u LEFT JOIN v FOR SYSTEM_TIME AS OF p ON a = b GROUP BY a")
	f.Fuzz(func(t *testing.T, script string) {
		if _, err := Parse(script); err != nil {
			var fault *Error
			require.ErrorAs(t, err, &fault)
			require.GreaterOrEqual(t, fault.Line, 1)
			require.LessOrEqual(t, fault.Line, 1+strings.Count(script, "\n")+strings.Count(script, "\r"))
		}
	})
}
