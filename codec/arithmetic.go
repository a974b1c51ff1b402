package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
)

// Check returns the error that reading a binary, non-null cell would give. AppendSum and Compare need cells that pass.
func (f *Format) Check(cell []byte) error {
	var buf [64]byte
	_, err := f.AppendJSON(buf[:0], cell)
	return err
}

// AppendSum appends the sum of two binary cells of a numeric type. An overflow is an error.
func (t Type) AppendSum(dst, a, b []byte) ([]byte, error) {
	width := kinds[t.Kind].width
	switch t.Kind {
	case Float, Double:
		x, y := readFloat(a), readFloat(b)
		if out := appendFloat(dst, x+y, width); !math.IsInf(readFloat(out[len(dst):]), 0) || !isFinite(x) || !isFinite(y) {
			return out, nil
		}
	case Decimal:
		x, _ := t.readDecimal(a)
		y, _ := t.readDecimal(b)
		sum := fromTwosComplement(x.twosComplement().add(y.twosComplement()))
		if t.checkPrecision(sum) == nil { // a sum that wraps round 2^127 still has 39 digits
			return t.appendDecimal(dst, sum), nil
		}
	default:
		x, y := readSigned(a), readSigned(b)
		if out := appendSigned(dst, x+y, width); (x+y > x) == (y > 0) && readSigned(out[len(dst):]) == x+y {
			return out, nil
		}
	}
	return dst, fmt.Errorf("the total overflows %s", t)
}

// Compare orders two binary cells as SQL orders their values.
func (t Type) Compare(a, b []byte) int {
	switch t.Kind {
	case String, Bytes, Boolean:
		return bytes.Compare(a, b)
	case Float, Double:
		return cmp.Compare(-readFloat(b), -readFloat(a)) // negated, so that NaN comes last as in Java
	case Decimal:
		x, _ := t.readDecimal(a)
		y, _ := t.readDecimal(b)
		u, v := x.twosComplement(), y.twosComplement()
		return cmp.Or(cmp.Compare(int64(u.hi), int64(v.hi)), cmp.Compare(u.lo, v.lo))
	default:
		return cmp.Compare(readSigned(a), readSigned(b))
	}
}

// Int64 returns the number that v would be stored as, for an integer or temporal type.
func (f *Format) Int64(v Value) (int64, error) {
	var buf [8]byte
	cell, err := f.appendValue(buf[:0], v)
	if err != nil {
		return 0, err
	}
	return readSigned(cell), nil
}
