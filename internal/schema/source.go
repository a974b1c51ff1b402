package schema

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"

	"github.com/connect/connect/codec"
)

// A Source says where in a message a value is. At most one field is set, and the zero Source gives nothing.
type Source struct {
	Field    codec.Path
	Metadata string
	Mapping  *Mapping
}

// IsZero reports whether no field is set.
func (s Source) IsZero() bool { return s.Field == nil && s.Metadata == "" && s.Mapping == nil }

func (s Source) String() string {
	switch {
	case s.Field != nil:
		return fmt.Sprintf("field %q", s.Field)
	case s.Metadata != "":
		return fmt.Sprintf("metadata %q", s.Metadata)
	default:
		return "mapping"
	}
}

// A Mapping is Bloblang whose root is a value.
type Mapping struct{ executor *bloblang.Executor }

const boxKey = "value"

// ParseMapping compiles a mapping so that it puts its result in an object. A bare result would come back as message
// bytes, where null, the string "null" and no result at all look alike.
func ParseMapping(text string) (*Mapping, error) {
	if _, err := bloblang.Parse(text); err != nil {
		return nil, err
	}
	box := fmt.Sprintf("\nroot = {%q: root}", boxKey)
	executor, err := bloblang.Parse(text + box)
	if err != nil { // the mapping is a lone expression
		executor, err = bloblang.Parse("root = " + text + box)
	}
	return &Mapping{executor}, err
}
