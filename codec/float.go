package codec

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// Java has one NaN of each width, and Go's differs from it.
const (
	javaFloatNaN  = 0x7fc00000
	javaDoubleNaN = 0x7ff8000000000000
)

func parseFloat(text []byte, width int) (float64, error) {
	x, err := strconv.ParseFloat(string(text), 8*width)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, errOverflow
	case err != nil && bytes.IndexByte(text, ',') >= 0:
		return 0, errComma
	case err != nil:
		return 0, errNotNumber
	}
	return x, nil
}

func appendFloat(dst []byte, x float64, width int) []byte {
	var bits uint64
	switch nan := math.IsNaN(x); {
	case width == 4 && nan:
		bits = javaFloatNaN
	case width == 4:
		bits = uint64(math.Float32bits(float32(x)))
	case nan:
		bits = javaDoubleNaN
	default:
		bits = math.Float64bits(x)
	}
	return appendSigned(dst, int64(bits), width)
}

func readFloat(cell []byte) float64 {
	bits := uint64(readSigned(cell))
	if len(cell) == 4 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// appendFloatText spells x as Java does: 100.0, 1.0E-8, Infinity. The finite forms are also JSON.
func appendFloatText(dst []byte, x float64, width int) []byte {
	switch {
	case math.IsNaN(x):
		return append(dst, "NaN"...)
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	}
	format := byte('E')
	if size := math.Abs(x); size == 0 || 1e-3 <= size && size < 1e7 {
		format = 'f'
	}
	var buf [32]byte
	mantissa, exponent, scientific := bytes.Cut(strconv.AppendFloat(buf[:0], x, format, -1, 8*width), []byte("E"))
	dst = append(dst, mantissa...)
	if bytes.IndexByte(mantissa, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if scientific {
		power, _ := strconv.Atoi(string(exponent))
		dst = strconv.AppendInt(append(dst, 'E'), int64(power), 10)
	}
	return dst
}
