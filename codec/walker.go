package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	byteOrderMark = []byte("\ufeff")
	walkerOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true)}
)

// A Walker steps through one JSON document at a time without building a tree. Everything that reads a message's bytes
// uses it, so there is one rule for what is valid: RFC 8259 in UTF-8, after an optional byte order mark. A name may
// repeat.
//
// After an error every step yields nothing, and End reports the error. A Walker is not safe for concurrent use.
type Walker struct {
	doc       []byte
	input     bytes.Buffer
	decoder   jsontext.Decoder
	unescaped []byte // the strings that Unquote had to copy
	err       error
}

// A Span is where a value stands in the document. The zero Span is no value.
type Span struct{ Start, End int }

// IsBlank reports whether doc holds nothing but white space.
func IsBlank(doc []byte) bool { return len(trim(bytes.TrimPrefix(doc, byteOrderMark))) == 0 }

// Begin starts on a document. It ends the life of all that the walker has returned.
func (w *Walker) Begin(doc []byte) {
	w.doc = bytes.TrimPrefix(doc, byteOrderMark)
	w.input = *bytes.NewBuffer(w.doc) // the decoder reads a Buffer in place
	w.decoder.Reset(&w.input, walkerOptions...)
	w.unescaped = w.unescaped[:0]
	w.err = nil
}

// Bytes returns a value's JSON.
func (w *Walker) Bytes(s Span) []byte { return w.doc[s.Start:s.End:s.End] }

// Skip steps over the next value, and validates it.
func (w *Walker) Skip() Span {
	raw, err := w.decoder.ReadValue()
	if err != nil {
		w.fail(err)
		return Span{}
	}
	end := int(w.decoder.InputOffset())
	return Span{end - len(raw), end}
}

// A Container is an object or an array that the walker is inside.
type Container struct {
	start    int
	IsObject bool
}

// Enter steps into the next value if that is an object or an array. Call Leave once More is false.
func (w *Walker) Enter() (c Container, entered bool) {
	kind := w.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		return c, false
	}
	w.readToken()
	return Container{start: int(w.decoder.InputOffset()) - 1, IsObject: kind == '{'}, true
}

// More reports whether the container has another member or element.
func (w *Walker) More() bool {
	kind := w.decoder.PeekKind()
	return w.err == nil && kind != '}' && kind != ']'
}

// Name steps over the name of an object's member. Its value comes next.
func (w *Walker) Name() []byte {
	quoted := w.Skip()
	if w.err != nil {
		return nil
	}
	return w.Unquote(w.Bytes(quoted))
}

// Leave steps out of a container, and returns the whole of it.
func (w *Walker) Leave(c Container) Span {
	w.readToken()
	return Span{c.start, int(w.decoder.InputOffset())}
}

// End returns the first error, or one if more than white space follows the document.
func (w *Walker) End() error {
	if w.err != nil {
		return syntaxError(w.err)
	}
	if end := w.decoder.InputOffset(); len(trim(w.doc[end:])) > 0 {
		return fmt.Errorf("invalid JSON: more follows the document at byte %d", end)
	}
	return nil
}

// Unquote returns the content of a string that the walker has stepped over.
func (w *Walker) Unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	start := len(w.unescaped)
	w.unescaped, _ = jsontext.AppendUnquote(w.unescaped, quoted)
	return w.unescaped[start:len(w.unescaped):len(w.unescaped)]
}

func (w *Walker) readToken() {
	if _, err := w.decoder.ReadToken(); err != nil {
		w.fail(err)
	}
}

func (w *Walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// syntaxError words an error of the JSON decoder. It drops the decoder's own text, which can quote the document.
func syntaxError(err error) error {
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
