package codec

import "bytes"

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
	Data []byte
}

// trim removes the spaces that people leave around numbers and times.
func trim(data []byte) []byte {
	if len(data) > 0 && data[0] > ' ' && data[len(data)-1] > ' ' {
		return data
	}
	return bytes.TrimSpace(data)
}
