package codec

import (
	"errors"
	"math/bits"
	"strconv"
)

var (
	errNotNumber = errors.New("not a number")
	errComma     = errors.New("the number has a comma, which can mark thousands or a fraction; write it as 1234.56")
	errOverflow  = errors.New("the number is out of range")
	errFraction  = errors.New("the number has a fraction, which would be lost")
)

// A uint128 is the magnitude of an exact number, or its two's complement. 38 digits fit in 127 bits.
type uint128 struct{ hi, lo uint64 }

var powersOfTen = func() (powers [maxDecimalDigits + 1]uint128) {
	powers[0].lo = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].pushDigit(0)
	}
	return powers
}()

func (u uint128) pushDigit(digit byte) uint128 {
	carry, lo := bits.Mul64(u.lo, 10)
	return uint128{u.hi*10 + carry, lo}.add(uint128{lo: uint64(digit)})
}

func (u uint128) add(v uint128) uint128 {
	lo, carry := bits.Add64(u.lo, v.lo, 0)
	return uint128{u.hi + v.hi + carry, lo}
}

func (u uint128) negate() uint128 { return uint128{^u.hi, ^u.lo}.add(uint128{lo: 1}) }

func (u uint128) less(v uint128) bool { return u.hi < v.hi || u.hi == v.hi && u.lo < v.lo }

// appendDigits takes a magnitude below 2^127.
func (u uint128) appendDigits(dst []byte) []byte {
	if u.hi == 0 {
		return strconv.AppendUint(dst, u.lo, 10)
	}
	high, low := bits.Div64(u.hi, u.lo, 1e19)
	return appendPadded(strconv.AppendUint(dst, high, 10), low, 19)
}

func appendPadded(dst []byte, n uint64, width int) []byte {
	dst = append(dst, "0000000000000000000"[:width]...)
	for i := len(dst) - 1; n > 0; i, n = i-1, n/10 {
		dst[i] += byte(n % 10)
	}
	return dst
}

// A number is a decimal cut off at some scale.
type number struct {
	magnitude uint128
	negative  bool
	inexact   bool // a digit other than 0 was cut off
	roundsUp  bool // what was cut off is half a unit or more
}

// parseNumber reads a decimal with optional sign, fraction and exponent, multiplied by 10^scale. It never passes
// through a float, and takes time linear in the text whatever the exponent.
func parseNumber(text []byte, scale int) (number, error) {
	var n number
	negative, rest := cutSign(text)
	whole, rest := cutDigits(rest)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		var exponent int
		exponent, rest = cutExponent(rest)
		scale += exponent
	}
	switch {
	case len(rest) > 0 && rest[0] == ',':
		return n, errComma
	case len(rest) > 0 || len(whole)+len(fraction) == 0:
		return n, errNotNumber
	}
	n.negative = negative
	keep := len(whole) + scale
	for _, digits := range [2][]byte{whole, fraction} {
		for _, digit := range digits {
			switch {
			case keep <= 0:
				n.inexact = n.inexact || digit != '0'
				n.roundsUp = n.roundsUp || keep == 0 && digit >= '5'
			case !n.push(digit - '0'):
				return n, errOverflow
			}
			keep--
		}
	}
	for ; keep > 0 && n.magnitude != (uint128{}); keep-- {
		if !n.push(0) {
			return n, errOverflow
		}
	}
	return n, nil
}

// push appends a digit, unless that would make more than 38.
func (n *number) push(digit byte) bool {
	if n.magnitude.hi == 0 && n.magnitude.lo < 1e18 {
		n.magnitude.lo = n.magnitude.lo*10 + uint64(digit)
		return true
	}
	if !n.magnitude.less(powersOfTen[maxDecimalDigits-1]) {
		return false
	}
	n.magnitude = n.magnitude.pushDigit(digit)
	return true
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// cutExponent reads "e-12". It returns text unchanged if no digits follow the letter.
func cutExponent(text []byte) (exponent int, rest []byte) {
	negative, rest := cutSign(text[1:])
	digits, rest := cutDigits(rest)
	if len(digits) == 0 {
		return 0, text
	}
	for _, digit := range digits {
		exponent = min(exponent*10+int(digit-'0'), 1<<27)
	}
	if negative {
		return -exponent, rest
	}
	return exponent, rest
}

// signed returns n if it fits a two's-complement integer of width bytes.
func (n number) signed(width int) (int64, error) {
	limit := uint64(1) << (8*width - 1)
	switch m := n.magnitude; {
	case m.hi != 0 || m.lo > limit || m.lo == limit && !n.negative:
		return 0, errOverflow
	case n.negative:
		return -int64(m.lo), nil
	default:
		return int64(m.lo), nil
	}
}

func parseInteger(text []byte, width int) (int64, error) {
	n, err := parseNumber(text, 0)
	if err != nil {
		return 0, err
	}
	if n.inexact {
		return 0, errFraction
	}
	return n.signed(width)
}

func appendSigned(dst []byte, n int64, width int) []byte {
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(n>>shift))
	}
	return dst
}

// readSigned takes 1 to 8 bytes.
func readSigned(cell []byte) int64 {
	n := int64(int8(cell[0]))
	for _, b := range cell[1:] {
		n = n<<8 | int64(b)
	}
	return n
}
