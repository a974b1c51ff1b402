package hbase

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// These helpers read and write protobuf where gohbase's generated messages won't do: in batches, which would allocate
// several objects a row, and for fields newer than HBase 1.3.

var errProtobuf = fmt.Errorf("%w: bad protobuf", errMalformed)

func appendVarintField(dst []byte, number protowire.Number, v uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.VarintType), v)
}

func appendBytesField(dst []byte, number protowire.Number, v []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, number, protowire.BytesType), v)
}

// lengthBytes is the size of a nested message's length. A varint may be padded, so it can be filled in afterwards.
const lengthBytes = 4

// openMessage starts a nested message of under 256 MiB, which closeMessage ends.
func openMessage(dst []byte, number protowire.Number) (out []byte, mark int) {
	dst = append(protowire.AppendTag(dst, number, protowire.BytesType), 0, 0, 0, 0)
	return dst, len(dst)
}

func closeMessage(dst []byte, mark int) {
	n := uint32(len(dst) - mark)
	binary.LittleEndian.PutUint32(dst[mark-lengthBytes:], 0x808080|n&0x7f|n<<1&0x7f00|n<<2&0x7f0000|n<<3&0x7f000000)
}

// A fieldReader walks one message. After next returns false, err says whether the message was whole.
type fieldReader struct {
	rest []byte
	err  error

	number protowire.Number
	varint uint64
	bytes  []byte
}

func (r *fieldReader) next() bool {
	if len(r.rest) == 0 || r.err != nil {
		return false
	}
	number, kind, n := protowire.ConsumeTag(r.rest)
	if n >= 0 {
		r.number, r.rest, r.varint, r.bytes = number, r.rest[n:], 0, nil
		switch kind {
		case protowire.VarintType:
			r.varint, n = protowire.ConsumeVarint(r.rest)
		case protowire.BytesType:
			r.bytes, n = protowire.ConsumeBytes(r.rest)
		default:
			n = protowire.ConsumeFieldValue(number, kind, r.rest)
		}
	}
	if n < 0 {
		r.err = errProtobuf
		return false
	}
	r.rest = r.rest[n:]
	return true
}

// find moves to the next field with the given number.
func (r *fieldReader) find(number protowire.Number) bool {
	for r.next() {
		if r.number == number {
			return true
		}
	}
	return false
}
