package changelog

import (
	"bytes"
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
	text, _ := jsontext.AppendUnquote(nil, v.raw) // The scanner has validated it.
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
	walker codec.Walker
	levels [openDepth][]member
}

func (s *scanner) scan(data []byte) (value, error) {
	for depth := range s.levels {
		s.levels[depth] = s.levels[depth][:0]
	}
	s.walker.Begin(data)
	root := s.read(0, true)
	if err := s.walker.End(); err != nil {
		return value{}, err
	}
	return root, nil
}

func (s *scanner) read(depth int, open bool) value {
	if open && depth < openDepth {
		if container, entered := s.walker.Enter(); entered {
			return s.readMembers(depth, container)
		}
	}
	return value{raw: s.walker.Bytes(s.walker.Skip())}
}

func (s *scanner) readMembers(depth int, container codec.Container) value {
	first := len(s.levels[depth])
	for s.walker.More() {
		var m member
		if container.IsObject {
			m.name = s.walker.Name()
		}
		m.value = s.read(depth+1, !container.IsObject || opens(m.name))
		s.levels[depth] = append(s.levels[depth], m)
	}
	return value{raw: s.walker.Bytes(s.walker.Leave(container)), members: slices.Clip(s.levels[depth][first:])}
}

func opens(name []byte) bool {
	switch string(name) {
	case "payload", "before", "after", "source", "data", "old", "pkNames", "primary_keys", "primary_key_columns":
		return true
	}
	return false
}
