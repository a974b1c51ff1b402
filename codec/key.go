package codec

import (
	"bytes"
	"crypto/md5" // a salt spreads rows and protects nothing
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

// MaxKeyBytes is HBase's limit on a row key.
const MaxKeyBytes = math.MaxInt16

// ErrNoKey means that a key part is absent or null, or that the whole key is empty. No row has such a key.
var ErrNoKey = errors.New("the row key is absent, null or empty")

// A KeyPart is one value in a row key.
type KeyPart struct {
	Format
	// Reverse turns a STRING or BYTES back to front. It stores an integer or time n as its width's maximum minus n, so
	// that the latest sorts first.
	Reverse bool
}

// A Salt prefixes a key with the first hex digits of the MD5 of its first parts. The zero Salt adds nothing.
type Salt struct {
	HexChars int
	Parts    int
}

// A Key is the layout of a table's row keys: the salt and the parts, joined by the separator.
//
// Parts are never escaped, yet no two lists of values give the same bytes. A part of fixed width ends by its width, the
// last part of varying width takes what the others leave, and any other ends at the first separator.
type Key struct {
	parts     []KeyPart
	separator []byte
	salt      Salt
	elastic   int // the last part of varying width, or -1
}

// NewKey checks that a layout can be read back.
func NewKey(parts []KeyPart, separator string, salt Salt) (*Key, error) {
	k := &Key{parts: parts, separator: []byte(separator), salt: salt, elastic: -1}
	for i, part := range parts {
		if part.Reverse && part.Kind > Bytes && !part.Kind.IsInteger() && !part.Kind.IsTemporal() {
			return nil, fmt.Errorf("part %d: `reverse` needs a string, bytes, an integer or a time, not %s", i+1, part.Type)
		}
		if k.width(i) != 0 {
			continue
		}
		if k.elastic >= 0 && separator == "" {
			return nil, fmt.Errorf("parts %d and %d both vary in length, so different keys could give the same bytes; "+
				"set `separator`, or declare one as CHAR(n)", k.elastic+1, i+1)
		}
		k.elastic = i
	}
	if salt != (Salt{}) && (salt.HexChars < 1 || salt.HexChars > 2*md5.Size || salt.Parts < 1 || salt.Parts > len(parts)) {
		return nil, fmt.Errorf("a salt needs `hex_chars` from 1 to %d and `parts` from 1 to %d", 2*md5.Size, len(parts))
	}
	return k, nil
}

// Salt returns the key's salt.
func (k *Key) Salt() Salt { return k.salt }

func (k *Key) width(i int) int {
	switch part := &k.parts[i]; {
	case part.Length > 0 && len(k.parts) > 1:
		return part.Length
	case part.AsText:
		return 0
	default:
		return kinds[part.Kind].width
	}
}

func (k *Key) prefixLen() int {
	if k.salt.HexChars == 0 {
		return 0
	}
	return k.salt.HexChars + len(k.separator)
}

// Append appends the row key made of one value for each part. On error it returns dst unchanged.
func (k *Key) Append(dst []byte, values []Value) ([]byte, error) {
	out := append(dst, make([]byte, k.prefixLen())...) //nolint:gocritic // dst is kept for the error paths
	body := len(out)
	for i := range k.parts {
		if values[i].Form == Absent || k.parts[i].IsNull(values[i]) {
			return dst, ErrNoKey
		}
		if k.parts[i].Kind == String && IsRepaired(values[i].Data) {
			return dst, k.partError(i, ErrRepaired)
		}
		start := len(out)
		var err error
		if out, err = k.parts[i].append(out, values[i]); err != nil {
			return dst, k.partError(i, err)
		}
		end := len(out)
		if i+1 < len(k.parts) {
			out = append(out, k.separator...)
		}
		switch width := k.width(i); {
		case width != 0 && end-start != width:
			return dst, k.partError(i, fmt.Errorf("the value has %d bytes, and %s needs %d", end-start, k.parts[i].Type, width))
		case width == 0 && i != k.elastic && bytes.Index(out[start:], k.separator) != end-start:
			return dst, k.partError(i, fmt.Errorf("the value holds the separator %q, so the key would be ambiguous", k.separator))
		}
		if i+1 == k.salt.Parts {
			k.putSalt(out[len(dst):body], out[body:end])
		}
	}
	switch size := len(out) - len(dst); {
	case len(out) == body:
		return dst, ErrNoKey
	case size > MaxKeyBytes:
		return dst, fmt.Errorf("the row key has %d bytes, and HBase allows %d", size, MaxKeyBytes)
	}
	return out, nil
}

func (k *Key) putSalt(prefix, salted []byte) {
	sum := md5.Sum(salted)
	var digits [2 * md5.Size]byte
	hex.Encode(digits[:], sum[:])
	copy(prefix, digits[:k.salt.HexChars])
	copy(prefix[k.salt.HexChars:], k.separator)
}

func (k *Key) partError(i int, err error) error {
	if len(k.parts) == 1 {
		return fmt.Errorf("row key: %w", err)
	}
	return fmt.Errorf("row key part %d: %w", i+1, err)
}

// Split cuts a stored row key into its parts, which alias it. It reuses the memory of parts.
func (k *Key) Split(parts [][]byte, key []byte) ([][]byte, error) {
	errLayout := func() error {
		return errors.New("the stored row key does not have the declared parts, separator and salt")
	}
	if len(key) < k.prefixLen() {
		return nil, errLayout()
	}
	parts, rest := parts[:0], key[k.prefixLen():]
	for i := range k.parts {
		width := k.width(i)
		if i == k.elastic {
			width = len(rest)
			for j := i + 1; j < len(k.parts); j++ {
				width -= len(k.separator) + k.width(j)
			}
		} else if width == 0 {
			width = bytes.Index(rest, k.separator)
		}
		if width < 0 || width > len(rest) {
			return nil, errLayout()
		}
		parts, rest = append(parts, rest[:width]), rest[width:]
		if i+1 == k.salt.Parts {
			prefix := make([]byte, k.prefixLen())
			if k.putSalt(prefix, key[len(prefix):len(key)-len(rest)]); !bytes.HasPrefix(key, prefix) {
				return nil, errLayout()
			}
		}
		if i+1 < len(k.parts) {
			var separated bool
			if rest, separated = bytes.CutPrefix(rest, k.separator); !separated {
				return nil, errLayout()
			}
		}
	}
	if len(rest) > 0 {
		return nil, errLayout()
	}
	return parts, nil
}

// AppendPartJSON appends part i, as Split returned it, as a JSON value.
func (k *Key) AppendPartJSON(dst []byte, i int, stored []byte) ([]byte, error) {
	dst, err := k.parts[i].appendJSON(dst, stored)
	if err != nil {
		return dst, k.partError(i, err)
	}
	return dst, nil
}

func (p *KeyPart) append(dst []byte, v Value) ([]byte, error) {
	if !p.Reverse {
		return p.appendValue(dst, v)
	}
	binary := p.Format
	binary.AsText = false
	out, err := binary.appendValue(dst, v)
	if err != nil {
		return dst, err
	}
	p.flip(out[len(dst):])
	if p.AsText && p.Kind > Bytes {
		out = strconv.AppendInt(out[:len(dst)], readSigned(out[len(dst):]), 10)
	}
	return out, nil
}

func (p *KeyPart) appendJSON(dst, stored []byte) ([]byte, error) {
	if !p.Reverse || p.Kind == String && !utf8.Valid(stored) {
		return p.appendValueJSON(dst, stored)
	}
	cell := slices.Clone(stored)
	if width := kinds[p.Kind].width; p.AsText && width > 0 {
		n, err := parseInteger(stored, width)
		if err != nil {
			return dst, err
		}
		cell = appendSigned(nil, n, width)
	}
	p.flip(cell)
	binary := p.Format
	binary.AsText = false
	return binary.appendValueJSON(dst, cell)
}

// flip reverses a binary value in place. It is its own inverse.
func (p *KeyPart) flip(cell []byte) {
	if p.Kind > Bytes { // the maximum minus n is n with every bit but the sign inverted
		for i := range cell {
			cell[i] ^= 0xff
		}
		if len(cell) > 0 {
			cell[0] ^= 0x80
		}
		return
	}
	for rest := cell; p.Kind == String && len(rest) > 0; { // so that each character comes out the right way round
		_, size := utf8.DecodeRune(rest)
		slices.Reverse(rest[:size])
		rest = rest[size:]
	}
	slices.Reverse(cell)
}
