package codec

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExtract(t *testing.T) {
	doc := "\ufeff" + ` {"a":{"b":1},"a":{"c":"x\ty"},"n":null,"l":[5,{"k":true}],"d.e":2,"\u0071":[]}` + "\r\n"
	for text, want := range map[string]Value{
		"a.c": {Form: Text, Data: []byte("x\ty")}, "a.b": {}, "a": {Form: Tree, Data: []byte(`{"c":"x\ty"}`)}, "n.deep.er": {Form: Null}, "missing.x": {},
		"l.1.k": {Form: Literal, Data: []byte("true")}, "l.2": {}, "l.0.x": {}, "d~1e": {Form: Literal, Data: []byte("2")}, "q": {Form: Tree, Data: []byte("[]")},
	} {
		path, err := ParsePath(text)
		require.NoError(t, err)
		e := NewExtractor([]Path{{"a", "b"}, path})
		require.NoError(t, e.Read([]byte(doc)))
		assert.Equal(t, want, e.Value(1), text)
	}
}

func TestBrokenJSONIsRefusedWithoutBeingQuoted(t *testing.T) {
	for doc, want := range map[string]string{
		`{"a":"secret`: "ends too soon", `{"a":secret}`: "at byte 5", `{"a":1}{"secret":2}`: "more follows", `"secret"`: "not a JSON object",
		"{\"z\":\"secret\xff\"}": "invalid UTF-8", `{"z":` + strings.Repeat("[", 20000): "max depth", `{"a":1,}`: "at byte",
	} {
		err := NewExtractor([]Path{{"a"}}).Read([]byte(doc))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func splice(doc []byte, path Path) ([]byte, error) {
	e := NewExtractor([]Path{path})
	if err := e.Read(doc); err != nil {
		return nil, err
	}
	slot, err := e.Slot(0, doc)
	if err != nil {
		return nil, err
	}
	return NewSplicer(path).Append(nil, doc, slot, []byte("7")), nil
}

func TestSpliceChangesOnlyItsPath(t *testing.T) {
	for doc, want := range map[string]string{
		`{ }`:                         `{ "a":{"b":7}}`,
		`{"x":1.50}`:                  `{"x":1.50,"a":{"b":7}}`,
		`{"a":null,"x":1}`:            `{"a":{"b":7},"x":1}`,
		`{"a":{"c":1}}`:               `{"a":{"c":1,"b":7}}`,
		"\ufeff" + `{"a":{"b":[1]}} `: "\ufeff" + `{"a":{"b":7}} `,
	} {
		got, err := splice([]byte(doc), Path{"a", "b"})
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
	_, err := splice([]byte(`{"a":"text"}`), Path{"a", "b"})
	require.ErrorIs(t, err, errNotObject)
}

func FuzzExtract(f *testing.F) {
	f.Add([]byte(`{"a":{"b":"x\u00e9"},"c":[1,2.5e3,{"d":null}]}`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		e := NewExtractor([]Path{{"a", "b"}, {}})
		if e.Read(doc) != nil {
			return
		}
		require.True(t, json.Valid(bytes.TrimPrefix(doc, byteOrderMark)))
		require.True(t, utf8.Valid(e.Value(0).Data))
		text, err := appendTreeText(nil, e.Value(1).Data)
		require.NoError(t, err)
		require.True(t, json.Valid(text))
		if spliced, err := splice(doc, Path{"a", "b"}); err == nil {
			require.NoError(t, e.Read(spliced))
			require.Equal(t, "7", string(e.Value(0).Data))
		}
	})
}
