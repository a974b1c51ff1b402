package totals

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/connect/connect/internal/change"
)

// The position cell is stored data; docs/totals.md gives its format. Every later release must read version 1.
const (
	positionVersion  = 1
	maxPositionBytes = 64 << 10
)

var errPositionCell = errors.New("the position cell is not one that this output wrote; check position.column")

func isAfter(p, other *change.Mark) bool {
	return cmp.Or(cmp.Compare(p.Sequence, other.Sequence), cmp.Compare(p.Ordinal, other.Ordinal)) > 0
}

func comparePartitions(a, b change.Mark) int {
	return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Partition, b.Partition))
}

// appendPositionCell takes marks sorted by comparePartitions.
func appendPositionCell(dst []byte, marks []change.Mark) []byte {
	dst = append(dst, positionVersion)
	for len(marks) > 0 {
		first, n := &marks[0], 1
		for n < len(marks) && marks[n].Source == first.Source && marks[n].Identity == first.Identity {
			n++
		}
		dst = append(binary.AppendUvarint(dst, uint64(len(first.Source))), first.Source...)
		dst = append(binary.AppendUvarint(dst, uint64(len(first.Identity))), first.Identity...)
		dst = binary.AppendUvarint(dst, uint64(n))
		for _, p := range marks[:n] {
			dst = binary.AppendUvarint(dst, uint64(p.Partition))
			dst = binary.AppendVarint(dst, p.Sequence)
			dst = binary.AppendUvarint(dst, uint64(max(p.Ordinal, p.LastOrdinal)))
		}
		marks = marks[n:]
	}
	return dst
}

// parsePositionCell reuses the memory of marks. Names equal to those of like share its strings.
func parsePositionCell(marks []change.Mark, stored []byte, like *change.Mark) ([]change.Mark, error) {
	switch {
	case len(stored) == 0 || len(stored) > maxPositionBytes:
		return nil, errPositionCell
	case stored[0] != positionVersion:
		return nil, fmt.Errorf("%w, or upgrade: it starts with version %d", errPositionCell, stored[0])
	}
	r := cellReader{rest: stored[1:]}
	for marks = marks[:0]; len(r.rest) > 0 && !r.failed; {
		p := change.Mark{Source: r.text(like.Source), Identity: r.text(like.Identity)}
		for n := r.unsigned(maxPositionBytes); n > 0 && !r.failed; n-- {
			p.Partition = int32(r.unsigned(math.MaxInt32))
			zigzag := r.unsigned(math.MaxUint64)
			p.Sequence, p.Ordinal = int64(zigzag>>1)^-int64(zigzag&1), uint32(r.unsigned(math.MaxUint32))
			marks = append(marks, p)
		}
	}
	if r.failed || len(marks) == 0 || !slices.IsSortedFunc(marks, comparePartitions) {
		return nil, errPositionCell
	}
	return marks, nil
}

type cellReader struct {
	rest   []byte
	failed bool
}

func (r *cellReader) unsigned(most uint64) uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 || v > most {
		r.failed = true
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// bytes reads a length and that many bytes.
func (r *cellReader) bytes() []byte {
	n := r.unsigned(uint64(len(r.rest)))
	if n > uint64(len(r.rest)) {
		r.failed = true
		return nil
	}
	value := r.rest[:n:n]
	r.rest = r.rest[n:]
	return value
}

func (r *cellReader) text(likely string) string {
	if value := r.bytes(); string(value) != likely {
		return string(value)
	}
	return likely
}
