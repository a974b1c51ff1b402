// Package flinksql parses the part of Flink SQL that jobs on the HBase connector use.
//
// It checks syntax only. A construct that it knows but has no node for, such as UNION or OVER, is an [Error] that
// names the construct. No error quotes a string literal, since one may be a password.
package flinksql

import "fmt"

// Limits on a script. Past one, Parse refuses it.
const (
	MaxBytes = 1 << 20
	MaxDepth = 200 // of expressions, types and queries; each link of a chain such as a + b + c is a level
)

// An Error is a fault in a script.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// A Line is a node's place in its script, counted from 1.
type Line int

// Pos returns the line of the node that embeds it.
func (l Line) Pos() Line { return l }

// Errorf returns an [Error] at this line.
func (l Line) Errorf(format string, args ...any) error {
	return &Error{Line: int(l), Message: fmt.Sprintf(format, args...)}
}

// A Statement is a *CreateTable, *CreateView, *Drop, *Use, *Set or *Job.
type Statement interface{ Pos() Line }

// CreateTable is CREATE TABLE. Watermarks are read and dropped, since only windows use them.
type CreateTable struct {
	Line
	Name        []string
	IfNotExists bool
	Columns     []Column
	PrimaryKey  []string
	Options     []Option
}

// A Column is physical unless Computed or Metadata is set.
type Column struct {
	Line
	Name     string
	Type     Type
	Computed Expr
	Metadata string // the connector's key
	Virtual  bool
}

// A Type is a data type as written, with its name in upper case.
type Type struct {
	Name   string   // TIMESTAMP WITH LOCAL TIME ZONE is TIMESTAMP_LTZ; T ARRAY is ARRAY
	Args   []int    // length, or precision and scale
	Fields []Column // of a ROW
}

// An Option is 'key' = 'value'.
type Option struct {
	Line
	Key, Value string
}

// CreateView is CREATE VIEW, or one query of a WITH clause.
type CreateView struct {
	Line
	Name        []string
	IfNotExists bool
	Columns     []string
	Query       *Select
}

// Drop is DROP TABLE or DROP VIEW.
type Drop struct {
	Line
	Name []string
}

// Use is USE or USE CATALOG.
type Use struct {
	Line
	Catalog bool
	Name    []string
}

// Set is SET. RESET has an empty value, and an empty key too if it resets everything.
type Set struct{ Option }

// A Job is what Flink submits as one: an INSERT, a bare SELECT or a statement set.
type Job struct {
	Line
	Inserts []*Insert
}

// An Insert is INSERT INTO, or a bare SELECT if Table is nil.
type Insert struct {
	Line
	Table   *TableRef
	Columns []string
	Query   *Select
}

// Select is one query block.
type Select struct {
	Line
	With    []*CreateView
	Items   []Item
	From    *TableRef
	Joins   []Join
	Where   Expr
	GroupBy []Expr
}

// An Item is one entry of a select list.
type Item struct {
	Expr  Expr
	Alias string
}

// A TableRef is a named table or a subquery.
type TableRef struct {
	Line
	Name    []string
	Query   *Select
	Options []Option // from an OPTIONS hint
	AsOf    Expr     // FOR SYSTEM_TIME AS OF
	Alias   string
}

// A Join is an inner or a left join.
type Join struct {
	Left  bool
	Table *TableRef
	On    Expr
}

// An Expr is a *Name, *Literal, *Call or *Cast.
type Expr interface{ Pos() Line }

// A Name is a dotted reference. With Star it ends in * and Parts may be empty.
type Name struct {
	Line
	Parts []string
	Star  bool
}

// A Literal is a constant. Kind is NULL, BOOLEAN, NUMBER, STRING, DATE, TIME, TIMESTAMP or INTERVAL.
type Literal struct {
	Line
	Kind, Text string
}

// A Call is a function or an operator, named in upper case.
//
// CASE has conditions and results in turn, then the ELSE result. BETWEEN, a simple CASE and the negated predicates are
// rewritten to comparisons, AND and NOT, so an operand's node may have several parents.
type Call struct {
	Line
	Name   string
	Args   []Expr
	Filter Expr // an aggregate's FILTER (WHERE ...)
}

// Cast is CAST.
type Cast struct {
	Line
	Expr Expr
	Type Type
}
