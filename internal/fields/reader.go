// Package fields reads and lints any component's fields, in one style. It knows no HBase.
package fields

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// A Reader reads many fields of one component and keeps the first error, so that a parser checks once, at its end. A
// field that is not set reads as zero.
type Reader struct {
	conf   *service.ParsedConfig
	prefix []string // the path of conf within the component
	first  *error   // shared with the readers of nested objects
}

// NewReader starts to read a component's fields.
func NewReader(conf *service.ParsedConfig) *Reader {
	return &Reader{conf: conf, first: new(error)}
}

// Err returns the first problem that was found.
func (f *Reader) Err() error { return *f.first }

// Check records an error, if it is one, about a field.
func (f *Reader) Check(path []string, err error) {
	if *f.first != nil || err == nil {
		return
	}
	if field := slices.Concat(f.prefix, path); len(field) > 0 {
		err = fmt.Errorf("%s: %w", strings.Join(field, "."), err)
	}
	*f.first = err
}

// Failf records a problem with a field.
func (f *Reader) Failf(path []string, format string, args ...any) {
	f.Check(path, fmt.Errorf(format, args...))
}

// Has reports whether a field is set or has a default.
func (f *Reader) Has(path ...string) bool { return f.conf.Contains(path...) }

func read[T any](f *Reader, get func(...string) (T, error), path []string) T {
	var value T
	if f.Has(path...) {
		var err error
		value, err = get(path...)
		f.Check(path, err)
	}
	return value
}

// Object returns a reader of a nested object.
func (f *Reader) Object(path ...string) *Reader {
	return &Reader{conf: f.conf.Namespace(path...), prefix: slices.Concat(f.prefix, path), first: f.first}
}

// Members returns a reader for each value of a map. Such a reader takes an empty path.
func (f *Reader) Members(path ...string) map[string]*Reader {
	readers := map[string]*Reader{}
	for key, value := range read(f, f.conf.FieldAnyMap, path) {
		readers[key] = &Reader{conf: value, prefix: slices.Concat(f.prefix, path, []string{key}), first: f.first}
	}
	return readers
}

// Objects returns a reader for each object of a list.
func (f *Reader) Objects(path ...string) []*Reader {
	var readers []*Reader
	for i, item := range read(f, f.conf.FieldObjectList, path) {
		prefix := slices.Concat(f.prefix, path, []string{strconv.Itoa(i)})
		readers = append(readers, &Reader{conf: item, prefix: prefix, first: f.first})
	}
	return readers
}

// String reads a string.
func (f *Reader) String(path ...string) string { return read(f, f.conf.FieldString, path) }

// Strings reads a list of strings.
func (f *Reader) Strings(path ...string) []string { return read(f, f.conf.FieldStringList, path) }

// StringMap reads a map of strings.
func (f *Reader) StringMap(path ...string) map[string]string {
	return read(f, f.conf.FieldStringMap, path)
}

// Bool reads a boolean.
func (f *Reader) Bool(path ...string) bool { return read(f, f.conf.FieldBool, path) }

// Int reads any integer.
func (f *Reader) Int(path ...string) int { return read(f, f.conf.FieldInt, path) }

// Count reads an integer that may not be below least.
func (f *Reader) Count(least int, path ...string) int {
	n := f.Int(path...)
	if n < least && f.Has(path...) {
		f.Failf(path, "must be at least %d", least)
	}
	return n
}

// Float reads a number.
func (f *Reader) Float(path ...string) float64 { return read(f, f.conf.FieldFloat, path) }

// Floats reads a list of numbers.
func (f *Reader) Floats(path ...string) []float64 { return read(f, f.conf.FieldFloatList, path) }

// Tree reads a field whose shape a spec cannot describe, as maps, lists and scalars.
func (f *Reader) Tree(path ...string) any {
	tree := read(f, f.conf.FieldAny, path)
	// Benthos hands some such fields over as YAML nodes.
	node, undecoded := tree.(interface{ Decode(any) error })
	if !undecoded {
		return tree
	}
	var decoded any
	if node.Decode(&decoded) != nil {
		f.Check(path, errors.New("the value is not valid YAML"))
	}
	return decoded
}

// Interpolated reads an interpolated string.
func (f *Reader) Interpolated(path ...string) *service.InterpolatedString {
	return read(f, f.conf.FieldInterpolatedString, path)
}

// InterpolatedMap reads a map of interpolated strings.
func (f *Reader) InterpolatedMap(path ...string) map[string]*service.InterpolatedString {
	return read(f, f.conf.FieldInterpolatedStringMap, path)
}

// MetadataFilter reads a choice of metadata keys.
func (f *Reader) MetadataFilter(path ...string) *service.MetadataFilter {
	return read(f, f.conf.FieldMetadataFilter, path)
}

// BatchPolicy reads a batch policy.
func (f *Reader) BatchPolicy(path ...string) service.BatchPolicy {
	return read(f, f.conf.FieldBatchPolicy, path)
}

// Processors builds a list of processors. The caller closes them.
func (f *Reader) Processors(path ...string) []*service.OwnedProcessor {
	return read(f, f.conf.FieldProcessorList, path)
}

// Output builds an output. The caller closes it.
func (f *Reader) Output(path ...string) *service.OwnedOutput {
	return read(f, f.conf.FieldOutput, path)
}

// TLS reads a TLS block, enabled or not, and the files that it names. It never returns nil.
func (f *Reader) TLS(path ...string) *tls.Config {
	if config := read(f, f.conf.FieldTLS, path); config != nil {
		return config
	}
	return &tls.Config{MinVersion: tls.VersionTLS12}
}
