package codec

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// A Slot is where a value goes in a document. It lets a caller read many documents first and fill them in later.
type Slot struct {
	start, end int32 // the bytes that give way
	missing    int16 // how many of the path's last steps the document lacks
	member     bool  // the first missing step joins an existing object, rather than replacing a null
	comma      bool
}

// Slot finds the place of path i in the document last read, which was doc.
func (e *Extractor) Slot(i int, doc []byte) (Slot, error) {
	nearest := e.nearest(i)
	skipped := len(doc) - len(e.walker.doc)
	slot := Slot{start: int32(skipped + nearest.value.Start), end: int32(skipped + nearest.value.End)}
	for node := &e.nodes[e.targets[i]]; node != nearest; node = &e.nodes[node.parent] {
		slot.missing++
	}
	switch first := e.firstByte(nearest); {
	case slot.missing == 0 || first == 'n':
		return slot, nil
	case first != '{':
		return slot, fmt.Errorf("the path passes through a value that is %w", errNotObject)
	}
	object := e.walker.Bytes(nearest.value)
	slot.member = true
	slot.comma = len(trim(object[1:len(object)-1])) > 0
	slot.end--
	slot.start = slot.end
	return slot, nil
}

// A Splicer sets the value at one path, and leaves every other byte of a document as it is.
type Splicer struct {
	names    [][]byte // each quoted and followed by a colon
	overhead int
}

// NewSplicer prepares for a path.
func NewSplicer(path Path) Splicer {
	s := Splicer{overhead: len(",null")}
	for _, step := range path {
		name := AppendName(nil, step)
		s.names, s.overhead = append(s.names, name), s.overhead+len(name)+len("{}")
	}
	return s
}

// Overhead is the most that Append adds beside the document and the value, with room for a null.
func (s Splicer) Overhead() int { return s.overhead }

// AppendName appends an object member's name and its colon.
func AppendName(dst []byte, name string) []byte {
	dst, _ = jsontext.AppendQuote(dst, name) // YAML has checked that it is UTF-8
	return append(dst, ':')
}

// Append appends doc with the JSON value in its slot.
func (s Splicer) Append(dst, doc []byte, slot Slot, value []byte) []byte {
	dst = append(dst, doc[:slot.start]...)
	if slot.comma {
		dst = append(dst, ',')
	}
	opened := 0
	for i, name := range s.names[len(s.names)-int(slot.missing):] {
		if i > 0 || !slot.member {
			dst = append(dst, '{')
			opened++
		}
		dst = append(dst, name...)
	}
	dst = append(dst, value...)
	for range opened {
		dst = append(dst, '}')
	}
	return append(dst, doc[slot.end:]...)
}
