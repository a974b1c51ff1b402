package codec

import (
	"encoding/binary"
	"errors"
	"math/big"
	"slices"
	"strconv"
)

// A DECIMAL cell is Java's BigDecimal: a 4-byte scale, then the shortest two's complement of the unscaled value.
const (
	scaleBytes = 4
	// Other writers may use any scale and size, but bytes beyond these limits were never meant as a decimal.
	maxStoredScale = 400
	maxStoredBytes = 256
)

var errNotDecimal = errors.New("its bytes are not a decimal")

// parseDecimal rounds half away from zero, as Flink does.
func (t Type) parseDecimal(text []byte) (number, error) {
	n, err := parseNumber(text, t.Scale)
	if err != nil {
		return n, err
	}
	if n.roundsUp {
		n.magnitude = n.magnitude.add(uint128{lo: 1})
	}
	return n, t.checkPrecision(n)
}

func (t Type) checkPrecision(n number) error {
	if !n.magnitude.less(powersOfTen[t.Precision]) {
		return errOverflow
	}
	return nil
}

func (n number) twosComplement() uint128 {
	if n.negative {
		return n.magnitude.negate()
	}
	return n.magnitude
}

func fromTwosComplement(u uint128) number {
	if int64(u.hi) < 0 {
		return number{magnitude: u.negate(), negative: true}
	}
	return number{magnitude: u}
}

func (t Type) appendDecimal(dst []byte, n number) []byte {
	u := n.twosComplement()
	var buf [16]byte
	binary.BigEndian.PutUint64(buf[:], u.hi)
	binary.BigEndian.PutUint64(buf[8:], u.lo)
	unscaled := buf[:]
	for hasSpareSignByte(unscaled) {
		unscaled = unscaled[1:]
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(t.Scale)), unscaled...)
}

func hasSpareSignByte(b []byte) bool {
	return len(b) > 1 && b[0] == byte(int8(b[1])>>7)
}

func isDecimal(cell []byte) bool {
	if len(cell) <= scaleBytes || len(cell) > maxStoredBytes || hasSpareSignByte(cell[scaleBytes:]) {
		return false
	}
	scale := readSigned(cell[:scaleBytes])
	return -maxStoredScale <= scale && scale <= maxStoredScale
}

// readDecimal returns the cell's value at the declared scale.
func (t Type) readDecimal(cell []byte) (number, error) {
	if !isDecimal(cell) {
		return number{}, errNotDecimal
	}
	scale, unscaled := readSigned(cell[:scaleBytes]), cell[scaleBytes:]
	if scale != int64(t.Scale) || len(unscaled) > 16 {
		return t.parseDecimal(strconv.AppendInt(append(AppendTwosComplement(nil, unscaled), 'e'), -scale, 10))
	}
	sign := int64(int8(unscaled[0])) >> 7
	u := uint128{uint64(sign), uint64(sign)}
	for _, b := range unscaled {
		u = uint128{u.hi<<8 | u.lo>>56, u.lo<<8 | uint64(b)}
	}
	n := fromTwosComplement(u)
	return n, t.checkPrecision(n)
}

// AppendTwosComplement appends the sign and digits of a big-endian integer of one byte or more.
func AppendTwosComplement(dst, integer []byte) []byte {
	if len(integer) <= 8 {
		return strconv.AppendInt(dst, readSigned(integer), 10)
	}
	n := new(big.Int).SetBytes(integer)
	if integer[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(integer))))
	}
	return n.Append(dst, 10)
}

func (t Type) appendDecimalText(dst []byte, n number) []byte {
	if n.negative && n.magnitude != (uint128{}) {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = n.magnitude.appendDigits(dst)
	for len(dst)-start <= t.Scale {
		dst = slices.Insert(dst, start, '0')
	}
	if t.Scale > 0 {
		dst = slices.Insert(dst, len(dst)-t.Scale, '.')
	}
	return dst
}
