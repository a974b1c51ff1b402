package changelog

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A placeholder is what Debezium sends for a large value that did not change, in the spelling of each column type.
type placeholder struct {
	minLength int
	spellings [][]byte
}

func newPlaceholder(text string) placeholder {
	if text == "" {
		return placeholder{}
	}
	quote := func(s string) string {
		quoted, _ := jsontext.AppendQuote(nil, s)
		return string(quoted)
	}
	var numbers []string
	for _, b := range []byte(text) {
		numbers = append(numbers, strconv.Itoa(int(int8(b))))
	}
	plain, binary := quote(text), quote(base64.StdEncoding.EncodeToString([]byte(text)))
	hstore := "{" + plain + ":" + plain + "}"
	p := placeholder{minLength: len(plain)}
	for _, spelling := range []string{
		plain, binary, quote(hex.EncodeToString([]byte(text))), hstore, quote(hstore),
		"[" + plain + "]", "[" + binary + "]", "[" + strings.Join(numbers, ",") + "]", "[" + quote(nameUUID(text)) + "]",
	} {
		p.spellings = append(p.spellings, []byte(spelling))
	}
	return p
}

// nameUUID is Java's UUID.nameUUIDFromBytes.
func nameUUID(name string) string {
	id := md5.Sum([]byte(name))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func (p placeholder) matches(v value) bool {
	return len(v.raw) >= p.minLength &&
		slices.ContainsFunc(p.spellings, func(spelling []byte) bool { return bytes.Equal(spelling, v.raw) })
}
