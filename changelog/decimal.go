package changelog

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/connect/connect/codec"
)

const (
	maxScale        = 16383 // PostgreSQL's limit
	maxDecimalBytes = 16 << 10
)

// base64Decimal reads Kafka Connect's decimal: the unscaled value in big-endian two's complement. A converter set to
// decimal.format=NUMERIC writes a plain number under the same schema.
func base64Decimal(scale int64) encoding {
	return func(dst []byte, v value) ([]byte, error) {
		if v.kind() != '"' {
			return keep(dst, v)
		}
		return appendDecimal(dst, v.text(), scale)
	}
}

func decodeVariableDecimal(dst []byte, v value) ([]byte, error) {
	if !v.isObject() {
		return keep(dst, v)
	}
	var parts struct {
		Scale *int64         `json:"scale"`
		Value jsontext.Value `json:"value"`
	}
	if json.Unmarshal(v.raw, &parts) != nil || parts.Scale == nil || parts.Value.Kind() != '"' {
		return nil, errors.New(`a variable decimal must be an object with "scale" and "value"`)
	}
	return appendDecimal(dst, value{raw: parts.Value}.text(), *parts.Scale)
}

func appendDecimal(dst, encoded []byte, scale int64) ([]byte, error) {
	if scale < -maxScale || scale > maxScale || len(encoded) > base64.StdEncoding.EncodedLen(maxDecimalBytes) {
		return nil, fmt.Errorf("a decimal may have at most %d bytes and a scale of %d", maxDecimalBytes, maxScale)
	}
	var byteSpace, digitSpace [24]byte
	unscaled, err := base64.StdEncoding.AppendDecode(byteSpace[:0], encoded)
	if err != nil || len(unscaled) == 0 {
		return nil, errors.New("the decimal is not base64: if it is plain text, set its encoding to none")
	}
	digits := codec.AppendTwosComplement(digitSpace[:0], unscaled)
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - int(scale)
	switch {
	case scale <= 0 && digits[0] == '0':
		return append(dst, '0'), nil
	case scale <= 0:
		return appendZeros(append(dst, digits...), int(-scale)), nil
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), digits...), nil
	}
	return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...), nil
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}
