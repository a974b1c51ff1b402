package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/memory"
)

// A Reader takes the values of fixed sources out of one message at a time. It is not safe for concurrent use.
type Reader struct {
	// Values has one value for each source. They last until the next Read.
	Values []codec.Value
	// Blank says that the message has no body, so that all its fields are absent.
	Blank bool

	sources    []Source
	fields     []int // the sources that are fields, in the extractor's order
	others     []int
	hasMapping bool
	extractor  *codec.Extractor
	scratch    []byte
}

// NewReader prepares for the given sources.
func NewReader(sources []Source) *Reader {
	r := &Reader{sources: sources, Values: make([]codec.Value, len(sources))}
	var paths []codec.Path
	for i, source := range sources {
		if source.Field != nil {
			r.fields, paths = append(r.fields, i), append(paths, source.Field)
		} else if !source.IsZero() {
			r.others = append(r.others, i)
			r.hasMapping = r.hasMapping || source.Mapping != nil
		}
	}
	r.extractor = codec.NewExtractor(paths)
	return r
}

// Read fills Values. It reads a message that is already parsed from its tree, and any other from its bytes.
func (r *Reader) Read(msg *service.Message) error {
	r.scratch = r.scratch[:0]
	var err error
	if msg.HasStructured() && !msg.HasBytes() {
		err = r.readTree(msg)
	} else {
		_, err = r.readBytes(msg)
	}
	if err != nil {
		return err
	}
	return r.readOthers(msg)
}

// ReadForSplice is Read for a message that is to get a value at the last source, a field. It always reads the bytes.
func (r *Reader) ReadForSplice(msg *service.Message) (codec.Slot, error) {
	r.scratch = r.scratch[:0]
	doc, err := r.readBytes(msg)
	if err != nil || r.Blank {
		return codec.Slot{}, err
	}
	slot, err := r.extractor.Slot(len(r.fields)-1, doc)
	if err != nil {
		return slot, fmt.Errorf("target %q: %w", r.sources[len(r.sources)-1].Field, err)
	}
	return slot, r.readOthers(msg)
}

func (r *Reader) readBytes(msg *service.Message) ([]byte, error) {
	doc, err := msg.AsBytes()
	switch r.Blank = codec.IsBlank(doc); {
	case err != nil:
		return nil, err
	case len(doc) > memory.MaxMessageBytes:
		return nil, fmt.Errorf("the message has %d bytes, and the limit is %d", len(doc), memory.MaxMessageBytes)
	case r.Blank && msg.HasStructured():
		return nil, errors.New("the message has no JSON form, as when it holds a NaN")
	case len(r.fields) == 0 && r.hasMapping && !utf8.Valid(doc) && json.Valid(doc): // a mapping would repair it unseen
		return nil, errors.New("invalid JSON: invalid UTF-8")
	case r.Blank || len(r.fields) == 0:
		clear(r.Values)
		return doc, nil
	}
	if err := r.extractor.Read(doc); err != nil {
		return nil, err
	}
	for path, i := range r.fields {
		r.Values[i] = r.extractor.Value(path)
	}
	if msg.HasStructured() { // its bytes may have been made from the tree
		tree, _ := msg.AsStructured()
		for _, i := range r.fields {
			value, _ := walk(tree, r.sources[i].Field)
			r.Values[i].Rounded = holdsRounded(value)
		}
	}
	return doc, nil
}

func (r *Reader) readTree(msg *service.Message) error {
	r.Blank = false
	tree, err := msg.AsStructured()
	for _, i := range r.fields {
		if err != nil {
			break
		}
		r.Values[i] = codec.Value{}
		if value, found := walk(tree, r.sources[i].Field); found {
			r.Values[i], err = r.convert(value)
		}
	}
	return err
}

func (r *Reader) readOthers(msg *service.Message) error {
	var parsed *service.Message // a copy, so that the parsed tree is not held until the message is acknowledged
	for _, i := range r.others {
		var err error
		if source := &r.sources[i]; source.Mapping == nil {
			r.Values[i], err = r.readMetadata(msg, source.Metadata)
		} else {
			if parsed == nil {
				parsed = msg.Copy()
			}
			if r.Values[i], err = r.readMapping(parsed, source.Mapping); r.Blank {
				err = nil // it failed for want of a body
			}
		}
		if err != nil {
			return &SourceError{i, err}
		}
	}
	return nil
}

// A SourceError is the failure of one source, by its index.
type SourceError struct {
	Source int
	Err    error
}

func (e *SourceError) Error() string { return e.Err.Error() }

func (r *Reader) readMetadata(msg *service.Message, key string) (codec.Value, error) {
	stored, found := msg.MetaGetMut(key)
	if !found {
		return codec.Value{}, nil
	}
	value, err := r.convert(stored)
	if value.Form == codec.Text { // a Kafka key or header is bytes, not base64
		value.Form = codec.Raw
	}
	return value, err
}

func (r *Reader) readMapping(msg *service.Message, mapping *Mapping) (codec.Value, error) {
	result, err := msg.BloblangQuery(mapping.executor)
	if err != nil {
		return codec.Value{}, fmt.Errorf("the mapping failed: %w", WithoutValues(err))
	}
	box, err := result.AsStructured()
	if value, found := walk(box, codec.Path{boxKey}); found {
		return r.convert(value)
	}
	return codec.Value{}, err
}
