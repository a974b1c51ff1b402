package codec

import (
	"bytes"
	"errors"
)

// A Form says what a Value's Data holds.
type Form uint8

// The forms.
const (
	Absent  Form = iota
	Null         // no data
	Text         // a JSON string, unescaped; base64 if the column is binary
	Literal      // a JSON number, true or false
	Tree         // a JSON object or array
	Raw          // bytes from outside JSON; taken as they are if the column is binary, else as text
)

// A Value is one input value, before it has a type. The zero Value is absent.
type Value struct {
	Form Form
	// Rounded says that the value is or holds a float of 2^53 or more, which stands for any of several whole numbers.
	Rounded bool
	Data    []byte
}

// ErrRepaired is the error for a name or a key that IsRepaired.
var ErrRepaired = errors.New("it holds U+FFFD, which a step such as `mapping` puts in place of bytes that are not UTF-8, " +
	"so different keys could give the same text; convert the data to UTF-8 first")

// IsRepaired reports whether text holds the character that stands for bytes which were not UTF-8.
func IsRepaired(text []byte) bool { return bytes.Contains(text, []byte("\ufffd")) }

// trim removes the spaces that people leave around numbers and times.
func trim(data []byte) []byte {
	if len(data) > 0 && data[0] > ' ' && data[len(data)-1] > ' ' {
		return data
	}
	return bytes.TrimSpace(data)
}
