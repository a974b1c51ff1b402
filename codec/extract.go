package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	errNotObject  = errors.New("not a JSON object")
	byteOrderMark = []byte("\ufeff")
)

// An Extractor finds the values at fixed paths in one pass over a JSON document, which it also validates. If a name
// repeats, the last wins. It is not safe for concurrent use.
type Extractor struct {
	nodes   []pathNode // nodes[0] is the document
	targets []int      // the node of each path
	// indexesRoot says that some path could lead into a document that is an array.
	indexesRoot bool

	doc       []byte
	input     bytes.Buffer
	decoder   jsontext.Decoder
	unescaped []byte
}

// A pathNode is one step of one or more paths, and what the current document holds there.
type pathNode struct {
	name     string
	parent   int
	children []int
	byName   map[string]int // an index into children
	start    int            // the value is doc[start:end]; end is 0 if it is absent
	end      int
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

// IsBlank reports whether doc holds nothing but white space.
func IsBlank(doc []byte) bool { return len(trim(bytes.TrimPrefix(doc, byteOrderMark))) == 0 }

// Read scans a document, which must be an object, or an array if a path fits one. Values from it last until the next Read.
func (e *Extractor) Read(doc []byte) error {
	e.begin(bytes.TrimPrefix(doc, byteOrderMark))
	e.unescaped = e.unescaped[:0]
	for i := range e.nodes {
		e.nodes[i].end = 0
	}
	if err := e.readValue(0); err != nil {
		return SyntaxError(err)
	}
	switch root := e.nodes[0]; {
	case len(trim(e.doc[root.end:])) > 0:
		return fmt.Errorf("invalid JSON: more follows the document at byte %d", root.end)
	case e.doc[root.start] != '{' && (e.doc[root.start] != '[' || !e.indexesRoot):
		return fmt.Errorf("the message is %w", errNotObject)
	}
	return nil
}

var allowDuplicateNames = []jsontext.Options{jsontext.AllowDuplicateNames(true)}

func (e *Extractor) begin(doc []byte) {
	e.doc, e.input = doc, *bytes.NewBuffer(doc) // the decoder reads a Buffer in place
	e.decoder.Reset(&e.input, allowDuplicateNames...)
}

func (e *Extractor) readValue(at int) error {
	node := &e.nodes[at]
	if len(node.children) > 0 {
		if node.end != 0 {
			e.forget(at)
		}
		if kind := e.decoder.PeekKind(); kind == '{' || kind == '[' {
			return e.readContainer(node, kind)
		}
	}
	raw, err := e.decoder.ReadValue()
	node.end = int(e.decoder.InputOffset())
	node.start = node.end - len(raw)
	return err
}

func (e *Extractor) forget(at int) {
	e.nodes[at].end = 0
	for _, child := range e.nodes[at].children {
		e.forget(child)
	}
}

func (e *Extractor) readContainer(node *pathNode, kind jsontext.Kind) error {
	if _, err := e.decoder.ReadToken(); err != nil {
		return err
	}
	node.start = int(e.decoder.InputOffset()) - 1
	closer := kind + 2 // '}' and ']' each stand two after their opener
	var digits [20]byte
	for index := int64(0); e.decoder.PeekKind() != closer; index++ {
		var name []byte
		var err error
		if kind == '[' {
			name = strconv.AppendInt(digits[:0], index, 10)
		} else if name, err = e.readName(); err != nil {
			return err
		}
		if child, wanted := e.find(node, name); wanted {
			err = e.readValue(child)
		} else {
			_, err = e.decoder.ReadValue()
		}
		if err != nil {
			return err
		}
	}
	_, err := e.decoder.ReadToken()
	node.end = int(e.decoder.InputOffset())
	return err
}

func (e *Extractor) readName() ([]byte, error) {
	quoted, err := e.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	return e.unquote(quoted), nil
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

// unquote takes a string that the decoder has validated.
func (e *Extractor) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	start := len(e.unescaped)
	e.unescaped, _ = jsontext.AppendUnquote(e.unescaped, quoted)
	return e.unescaped[start:]
}

// Value returns the value at path i. A path through a null is null.
func (e *Extractor) Value(i int) Value {
	node := &e.nodes[e.targets[i]]
	if node.end != 0 {
		return e.valueOf(e.doc[node.start:node.end])
	}
	if nearest := e.nearest(i); e.doc[nearest.start] == 'n' {
		return Value{Form: Null}
	}
	return Value{}
}

// nearest returns the last node of path i that the document has.
func (e *Extractor) nearest(i int) *pathNode {
	node := &e.nodes[e.targets[i]]
	for node.end == 0 {
		node = &e.nodes[node.parent]
	}
	return node
}

func (e *Extractor) valueOf(raw []byte) Value {
	switch raw[0] {
	case '"':
		return Value{Text, e.unquote(raw)}
	case 'n':
		return Value{Form: Null}
	case '{', '[':
		return Value{Tree, raw}
	default:
		return Value{Literal, raw}
	}
}

// Members calls visit with each member of an object, in order. Names and values last until the next Read or Members,
// so this needs an Extractor other than the one that found the object.
func (e *Extractor) Members(object Value, visit func(name []byte, v Value) error) error {
	if object.Form != Tree || object.Data[0] != '{' {
		return fmt.Errorf("the value is %w", errNotObject)
	}
	e.begin(object.Data)
	e.unescaped = e.unescaped[:0]
	if _, err := e.decoder.ReadToken(); err != nil {
		return SyntaxError(err)
	}
	for e.decoder.PeekKind() != '}' {
		name, err := e.readName()
		if err != nil {
			return SyntaxError(err)
		}
		raw, err := e.decoder.ReadValue()
		if err != nil {
			return SyntaxError(err)
		}
		if err := visit(name, e.valueOf(raw)); err != nil {
			return err
		}
	}
	return nil
}

// SyntaxError words an error of the JSON decoder. It drops the decoder's own text, which can quote the document.
func SyntaxError(err error) error {
	var syntactic *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("invalid JSON: it ends too soon")
	case !errors.As(err, &syntactic):
		return errors.New("invalid JSON")
	}
	switch cause := syntactic.Err.Error(); cause {
	case "invalid UTF-8", "exceeded max depth":
		return fmt.Errorf("invalid JSON at byte %d: %s", syntactic.ByteOffset, cause)
	default:
		return fmt.Errorf("invalid JSON at byte %d", syntactic.ByteOffset)
	}
}
