package changelog

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/connect/connect/codec"
)

// A value is a piece of a message. The zero value is absent.
type value struct {
	raw []byte
	// The members of an object, or the nameless elements of an array, if the scanner opened it.
	members []member
}

type member struct {
	name []byte
	value
}

func (v value) kind() byte {
	if len(v.raw) == 0 {
		return 0
	}
	return v.raw[0]
}

func (v value) present() bool  { return v.raw != nil }
func (v value) isObject() bool { return v.kind() == '{' }
func (v value) isNull() bool   { return v.kind() == 'n' }
func (v value) isTrue() bool   { return bytes.EqualFold(v.text(), []byte("true")) }

// get returns an object's member. As in Benthos, the last of two with one name wins.
func (v value) get(name string) value {
	for i := len(v.members) - 1; i >= 0; i-- {
		if string(v.members[i].name) == name {
			return v.members[i].value
		}
	}
	return value{}
}

// text is a string's content, nil for null, and the JSON of anything else.
func (v value) text() []byte {
	switch {
	case v.isNull():
		return nil
	case v.kind() != '"':
		return v.raw
	case bytes.IndexByte(v.raw, '\\') < 0:
		return v.raw[1 : len(v.raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, v.raw) // It fails only on invalid UTF-8, which it replaces.
	return text
}

// integer reads a whole number, which may be quoted.
func (v value) integer() (int64, bool) {
	text := v.text()
	if len(text) == 0 {
		return 0, false
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	return n, err == nil
}

// texts appends the text of each element of an array.
func (v value) texts(to [][]byte) [][]byte {
	for _, element := range v.members {
		to = append(to, element.text())
	}
	return to
}

// The deepest rows are at payload.after and data[i].
const openDepth = 3

// A scanner checks a JSON document and locates the parts that envelopes use, in one pass. Its result lives until
// the next scan.
type scanner struct {
	data    []byte
	buffer  bytes.Buffer
	decoder jsontext.Decoder
	levels  [openDepth][]member
}

// With these, jsontext accepts what Benthos's own parser accepts.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (s *scanner) scan(data []byte) (value, error) {
	s.data = data
	s.buffer = *bytes.NewBuffer(data) // The decoder reads a bytes.Buffer in place.
	s.decoder.Reset(&s.buffer, lenient...)
	for depth := range s.levels {
		s.levels[depth] = s.levels[depth][:0]
	}
	root, err := s.read(0, true)
	offset := s.decoder.InputOffset()
	if err != nil {
		return value{}, codec.SyntaxError(err)
	}
	if len(bytes.TrimLeft(data[offset:], " \t\r\n")) > 0 {
		return value{}, fmt.Errorf("invalid JSON at byte %d", offset)
	}
	return root, nil
}

func (s *scanner) read(depth int, open bool) (value, error) {
	if open && depth < openDepth {
		if kind := s.decoder.PeekKind(); kind == '{' || kind == '[' {
			return s.readMembers(depth, kind == '{')
		}
	}
	raw, err := s.decoder.ReadValue()
	if err != nil {
		return value{}, err
	}
	end := int(s.decoder.InputOffset())
	return value{raw: s.data[end-len(raw) : end : end]}, nil
}

func (s *scanner) readMembers(depth int, named bool) (value, error) {
	if _, err := s.decoder.ReadToken(); err != nil {
		return value{}, err
	}
	start, first := s.decoder.InputOffset()-1, len(s.levels[depth])
	for kind := s.decoder.PeekKind(); kind != '}' && kind != ']'; kind = s.decoder.PeekKind() {
		var m member
		if named {
			name, err := s.read(depth, false)
			if err != nil {
				return value{}, err
			}
			m.name = name.text()
		}
		var err error
		if m.value, err = s.read(depth+1, !named || opens(m.name)); err != nil {
			return value{}, err
		}
		s.levels[depth] = append(s.levels[depth], m)
	}
	if _, err := s.decoder.ReadToken(); err != nil {
		return value{}, err
	}
	end := s.decoder.InputOffset()
	return value{raw: s.data[start:end:end], members: slices.Clip(s.levels[depth][first:])}, nil
}

func opens(name []byte) bool {
	switch string(name) {
	case "payload", "before", "after", "source", "data", "old", "pkNames", "primary_keys", "primary_key_columns":
		return true
	}
	return false
}
