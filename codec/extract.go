package codec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var errNotObject = errors.New("not a JSON object")

// An Extractor finds the values at fixed paths in one pass over a JSON document, which it also validates. If a name
// repeats, the last wins. It is not safe for concurrent use.
type Extractor struct {
	nodes   []pathNode // nodes[0] is the document
	targets []int      // the node of each path
	// indexesRoot says that some path could lead into a document that is an array.
	indexesRoot bool

	walker Walker
}

// A pathNode is one step of one or more paths, and what the current document holds there.
type pathNode struct {
	name     string
	parent   int
	children []int
	byName   map[string]int // an index into children
	value    Span           // zero if it is absent
}

// NewExtractor prepares for the given paths, which may repeat and overlap.
func NewExtractor(paths []Path) *Extractor {
	e := &Extractor{nodes: []pathNode{{parent: -1}}}
	for _, path := range paths {
		at := 0
		for _, step := range path {
			at = e.child(at, step)
		}
		e.targets = append(e.targets, at)
		e.indexesRoot = e.indexesRoot || len(path) == 0 || strings.Trim(path[0], "0123456789") == ""
	}
	return e
}

func (e *Extractor) child(parent int, name string) int {
	node := &e.nodes[parent]
	if i, exists := node.byName[name]; exists {
		return node.children[i]
	}
	if node.byName == nil {
		node.byName = map[string]int{}
	}
	node.byName[name] = len(node.children)
	node.children = append(node.children, len(e.nodes))
	e.nodes = append(e.nodes, pathNode{name: name, parent: parent})
	return len(e.nodes) - 1
}

// Read scans a document, which must be an object, or an array if a path fits one. Values from it last until the next Read.
func (e *Extractor) Read(doc []byte) error {
	for i := range e.nodes {
		e.nodes[i].value = Span{}
	}
	e.walker.Begin(doc)
	e.readValue(0)
	if err := e.walker.End(); err != nil {
		return err
	}
	if first := e.firstByte(&e.nodes[0]); first != '{' && (first != '[' || !e.indexesRoot) {
		return fmt.Errorf("the message is %w", errNotObject)
	}
	return nil
}

func (e *Extractor) firstByte(node *pathNode) byte { return e.walker.doc[node.value.Start] }

func (n *pathNode) present() bool { return n.value.End != 0 }

func (e *Extractor) readValue(at int) {
	node := &e.nodes[at]
	if len(node.children) == 0 {
		node.value = e.walker.Skip()
		return
	}
	if node.present() { // the name repeats
		e.forget(at)
	}
	container, entered := e.walker.Enter()
	if !entered {
		node.value = e.walker.Skip()
		return
	}
	var digits [20]byte
	for index := int64(0); e.walker.More(); index++ {
		var name []byte
		if container.IsObject {
			name = e.walker.Name()
		} else {
			name = strconv.AppendInt(digits[:0], index, 10)
		}
		if child, wanted := e.find(node, name); wanted {
			e.readValue(child)
		} else {
			e.walker.Skip()
		}
	}
	node.value = e.walker.Leave(container)
}

func (e *Extractor) forget(at int) {
	e.nodes[at].value = Span{}
	for _, child := range e.nodes[at].children {
		e.forget(child)
	}
}

func (e *Extractor) find(node *pathNode, name []byte) (int, bool) {
	if len(node.children) > 12 { // below this, comparing beats hashing
		i, found := node.byName[string(name)]
		return node.children[i], found
	}
	for _, child := range node.children {
		if e.nodes[child].name == string(name) {
			return child, true
		}
	}
	return 0, false
}

// Value returns the value at path i. A path through a null is null.
func (e *Extractor) Value(i int) Value {
	node := &e.nodes[e.targets[i]]
	if node.present() {
		return e.valueOf(e.walker.Bytes(node.value))
	}
	if e.firstByte(e.nearest(i)) == 'n' {
		return Value{Form: Null}
	}
	return Value{}
}

// nearest returns the last node of path i that the document has.
func (e *Extractor) nearest(i int) *pathNode {
	node := &e.nodes[e.targets[i]]
	for !node.present() {
		node = &e.nodes[node.parent]
	}
	return node
}

func (e *Extractor) valueOf(raw []byte) Value {
	switch raw[0] {
	case '"':
		return Value{Form: Text, Data: e.walker.Unquote(raw)}
	case 'n':
		return Value{Form: Null}
	case '{', '[':
		return Value{Form: Tree, Data: raw}
	default:
		return Value{Form: Literal, Data: raw}
	}
}

// Members calls visit with each member of an object, in order. Names and values last until the next Read or Members,
// so this needs an Extractor other than the one that found the object.
func (e *Extractor) Members(object Value, visit func(name []byte, v Value) error) error {
	if object.Form != Tree || object.Data[0] != '{' {
		return fmt.Errorf("the value is %w", errNotObject)
	}
	e.walker.Begin(object.Data)
	container, _ := e.walker.Enter()
	for e.walker.More() {
		name := e.walker.Name()
		value := e.walker.Skip()
		if value == (Span{}) {
			break
		}
		member := e.valueOf(e.walker.Bytes(value))
		member.Rounded = object.Rounded && member.Form != Text
		if err := visit(name, member); err != nil {
			return err
		}
	}
	e.walker.Leave(container)
	return e.walker.End()
}
