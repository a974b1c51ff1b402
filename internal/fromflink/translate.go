// Package fromflink translates a Flink SQL script into a commented pipeline.
//
//  1. The pipeline gives the rows that Flink gives, or there is no pipeline but an error with the line and construct.
//     docs/flink.md lists the differences that are meant.
//  2. Text from the script stays text: it never becomes YAML, Bloblang or an environment reference.
//  3. No password from the script reaches the pipeline or an error.
//  4. A column that only moves a value reads it by field, so that the message is never parsed into a tree.
package fromflink

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/connect/connect/internal/flinksql"
)

// A Pipeline is a translated script.
type Pipeline struct {
	YAML []byte
	// Variables are the environment variables that the pipeline needs.
	Variables []string
}

// Translate converts a script. A fault at one place in it is a *flinksql.Error.
func Translate(script string) (*Pipeline, error) {
	statements, err := flinksql.Parse(script)
	if err != nil {
		return nil, err
	}
	t := &translator{session: newSession(), scriptID: fmt.Sprintf("%.4x", sha256.Sum256([]byte(script))), variables: map[string]string{}}
	var routes []*route
	for _, statement := range statements {
		job, isJob := statement.(*flinksql.Job)
		if !isJob {
			if err := t.declare(statement); err != nil {
				return nil, err
			}
			continue
		}
		earlier := routes
		for _, insert := range job.Inserts {
			r, err := t.route(insert)
			if err == nil {
				err = r.checkIndependent(earlier)
			}
			if err != nil {
				return nil, err
			}
			routes = append(routes, r)
		}
	}
	var root *block
	if routes == nil {
		root, err = t.roundTable()
	} else {
		root, err = assemble(routes)
	}
	if err != nil {
		return nil, err
	}
	return t.finish(root)
}

type translator struct {
	session
	scriptID  string
	variables map[string]string // environment variable -> what it holds
	positions []string          // the table and position column of each INSERT with totals
	// hasPlaceholders is true if an option looks like a template that nobody has filled in.
	hasPlaceholders bool

	work  int
	depth int
}

// maxWork bounds a translation, in about the bytes that it handles. Views can make a short script stand for a huge one.
const maxWork = 64 << 20

func (t *translator) spend(line flinksql.Line, work int) error {
	if t.work += work; t.work > maxWork {
		return line.Errorf("the script is too large once its views and subqueries are written out: translate its jobs one at a time")
	}
	return nil
}

// roundTable makes the pipeline for a script that has no job.
func (t *translator) roundTable() (*block, error) {
	var only *table
	for e := t.entries; e != nil; e = e.previous {
		if e.table == nil || t.entries.find(e.name) != e {
			continue
		}
		candidate, err := t.openTable(e.table, nil)
		switch {
		case err != nil:
			return nil, err
		case candidate.connector != hbaseConnector:
		case only != nil:
			return nil, only.Errorf("there are several HBase tables and no job: keep one table, or add an INSERT or SELECT")
		default:
			only = candidate
		}
	}
	if only == nil {
		return nil, errors.New("the script has no INSERT, SELECT or HBase table")
	}
	upsert, err := t.upsertWholeRows(only)
	if err != nil {
		return nil, err
	}
	return newBlock().
		set("input", newBlock().set("stdin", newBlock())).
		note("The script has no job, so this pipeline stores JSON lines from standard input, shaped like the table's rows.").
		note("Put your own input here. The same table, row_key, families and shape serve hbase_lookup and hbase_scan.").
		set("output", upsert), nil
}

func (t *translator) finish(root *block) (*Pipeline, error) {
	p := &Pipeline{}
	header := []string{"Translated from Flink SQL by `connect from-flink`. docs/flink.md lists where it differs from Flink on purpose."}
	for name := range t.variables {
		p.Variables = append(p.Variables, name)
	}
	slices.Sort(p.Variables)
	for _, name := range p.Variables {
		header = append(header, fmt.Sprintf("Set the environment variable %s to %s.", name, t.variables[name]))
	}
	if t.hasPlaceholders {
		header = append(header, `The script has placeholders in braces after a dollar sign. They stay text, with the dollar written as \x24.`)
	}
	header = append(header, listed("These settings have no counterpart:", t.ignoredSettings())...)
	var err error
	p.YAML, err = root.render(header)
	return p, err
}
