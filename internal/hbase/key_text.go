package hbase

import (
	"fmt"
	"strconv"
)

// ParseKey reads a row key as the HBase shell writes it: \xNN is one byte, and all else stands for itself.
func ParseKey(text string) []byte {
	var key []byte
	for i := 0; i < len(text); i++ {
		if i+4 <= len(text) && text[i:i+2] == `\x` {
			if b, err := strconv.ParseUint(text[i+2:i+4], 16, 8); err == nil {
				key, i = append(key, byte(b)), i+3
				continue
			}
		}
		key = append(key, text[i])
	}
	return key
}

// FormatKey is the inverse of ParseKey. Its result is printable ASCII.
func FormatKey(key []byte) string {
	var text []byte
	for _, b := range key {
		if b < ' ' || b > '~' || b == '\\' {
			text = fmt.Appendf(text, `\x%02X`, b)
		} else {
			text = append(text, b)
		}
	}
	return string(text)
}
