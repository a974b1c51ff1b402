package schema

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/hbase"
)

// A Layout says what a rendered row holds.
type Layout int

const (
	// Joined has every declared column, with null for an absent cell, as Flink's lookups do. It has no key.
	Joined Layout = iota
	// Stored has the key's parts and the cells that exist, so that writing it back adds none.
	Stored
)

// A Renderer turns rows into JSON objects. It is safe for concurrent use.
type Renderer struct {
	schema  *Schema
	layout  Layout
	root    outputNode
	scratch sync.Pool // of *rowCells
}

// An outputNode is an object in the output or, if it has a column or key part, a value.
type outputNode struct {
	name     string
	quoted   []byte // with its colon
	column   *Column
	index    int // of the column or key part
	isKey    bool
	children []*outputNode
	dynamic  []*Column // these add members beside the children
}

func (n *outputNode) isValue() bool { return n.column != nil || n.isKey }

func (n *outputNode) child(name string) *outputNode {
	if i := slices.IndexFunc(n.children, func(c *outputNode) bool { return c.name == name }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// NewRenderer fails if two values would go to one place.
func NewRenderer(s *Schema, layout Layout) (*Renderer, error) {
	r := &Renderer{schema: s, layout: layout}
	r.scratch.New = func() any { return &rowCells{values: make([][]byte, len(s.Columns))} }
	for i, source := range s.KeySources {
		if layout == Joined {
			break
		}
		node, err := r.place(keyTarget(source, i, len(s.KeySources)), true)
		if err != nil {
			return nil, fmt.Errorf("row_key: %w", err)
		}
		node.isKey, node.index = true, i
	}
	for i := range s.Columns {
		c := &s.Columns[i]
		// A column may repeat a key part, which then stands for both.
		if layout == Stored && slices.ContainsFunc(s.KeySources, func(k Source) bool { return k.Field != nil && slices.Equal(k.Field, c.Target) }) {
			continue
		}
		node, err := r.place(c.Target, !c.Dynamic)
		switch {
		case err != nil:
			return nil, fmt.Errorf("column %s: %w", c, err)
		case c.Dynamic:
			node.dynamic = append(node.dynamic, c)
		default:
			node.column, node.index = c, i
		}
	}
	return r, nil
}

func keyTarget(source Source, i, parts int) codec.Path {
	switch {
	case source.Field != nil:
		return source.Field
	case parts == 1:
		return codec.Path{"row_key"}
	default:
		return codec.Path{"row_key_" + strconv.Itoa(i+1)}
	}
}

func (r *Renderer) place(path codec.Path, value bool) (*outputNode, error) {
	node := &r.root
	for _, step := range path {
		if node.isValue() {
			break
		}
		next := node.child(step)
		if next == nil {
			next = &outputNode{name: step, quoted: codec.AppendName(nil, step)}
			node.children = append(node.children, next)
		}
		node = next
	}
	if node.isValue() || len(node.dynamic) > 0 || value && (len(path) == 0 || len(node.children) > 0) {
		return nil, fmt.Errorf("field %q clashes with another column's or the key's; give each its own `field`", path)
	}
	return node, nil
}

// rowCells is one row's cells, matched to the schema.
type rowCells struct {
	values   [][]byte // by column; nil if absent
	others   []hbase.Cell
	keyParts [][]byte
}

// Append appends the row, and returns the latest stamp among its cells. On error it returns dst unchanged.
func (r *Renderer) Append(dst []byte, row hbase.Row) (out []byte, stamp int64, err error) {
	cells := r.scratch.Get().(*rowCells) // the pool holds nothing else
	defer r.scratch.Put(cells)
	clear(cells.values)
	cells.others = cells.others[:0]
	columns, next := r.schema.Columns, 0
	for cell := range row.Cells() {
		stamp = max(stamp, cell.Stamp)
		order := -1
		for ; next < len(columns); next++ {
			if order = columns[next].Compare(cell.Family, cell.Qualifier); order >= 0 {
				break
			}
		}
		if order == 0 && !columns[next].Dynamic {
			cells.values[next] = cell.Value
			next++
		} else {
			cells.others = append(cells.others, cell)
		}
	}
	if r.layout == Stored {
		if cells.keyParts, err = r.schema.Key.Split(cells.keyParts, row.Key); err != nil {
			return dst, stamp, err
		}
	}
	if out, err = r.appendObject(dst, &r.root, cells); err != nil {
		return dst, stamp, err
	}
	return out, stamp, nil
}

func (r *Renderer) appendObject(dst []byte, object *outputNode, cells *rowCells) ([]byte, error) {
	dst = append(dst, '{')
	var err error
	for _, node := range object.children {
		before := len(dst)
		dst = append(dst, node.quoted...)
		start := len(dst)
		switch {
		case node.isKey:
			dst, err = r.schema.Key.AppendPartJSON(dst, node.index, cells.keyParts[node.index])
		case node.column == nil:
			if dst, err = r.appendObject(dst, node, cells); r.layout == Stored && len(dst) == start+len("{}") {
				dst = dst[:start]
			}
		case cells.values[node.index] != nil:
			dst, err = appendValue(dst, node.column, cells.values[node.index])
		case r.layout == Joined:
			dst = append(dst, "null"...)
		}
		if err != nil {
			return nil, err
		}
		if len(dst) == start {
			dst = dst[:before]
		} else {
			dst = append(dst, ',')
		}
	}
	for _, column := range object.dynamic {
		if dst, err = appendDynamic(dst, object, column, cells.others); err != nil {
			return nil, fmt.Errorf("column %s: %w", column, err)
		}
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}'), nil
}

func appendValue(dst []byte, column *Column, value []byte) ([]byte, error) {
	dst, err := column.Format.AppendJSON(dst, value)
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", column, err)
	}
	return dst, nil
}

func appendDynamic(dst []byte, object *outputNode, column *Column, cells []hbase.Cell) ([]byte, error) {
	var err error
	for i := range cells {
		cell := &cells[i]
		if !bytes.Equal(cell.Family, column.Family) {
			continue
		}
		if twin := object.child(string(cell.Qualifier)); twin != nil && twin.isKey {
			continue
		} else if twin != nil {
			return nil, fmt.Errorf("qualifier %q has the name of another column's field", cell.Qualifier)
		}
		if dst, err = jsontext.AppendQuote(dst, cell.Qualifier); err != nil {
			return nil, errors.New("a qualifier is not valid UTF-8, so it cannot be a JSON name")
		}
		if dst, err = column.Format.AppendJSON(append(dst, ':'), cell.Value); err != nil {
			return nil, fmt.Errorf("qualifier %q: %w", cell.Qualifier, err)
		}
		dst = append(dst, ',')
	}
	return dst, nil
}
