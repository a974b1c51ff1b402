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

// appendPositionCell takes places sorted by comparePartitions.
func appendPositionCell(dst []byte, places []change.Mark) []byte {
	dst = append(dst, positionVersion)
	for len(places) > 0 {
		first, n := &places[0], 1
		for n < len(places) && places[n].Source == first.Source && places[n].Identity == first.Identity {
			n++
		}
		dst = append(binary.AppendUvarint(dst, uint64(len(first.Source))), first.Source...)
		dst = append(binary.AppendUvarint(dst, uint64(len(first.Identity))), first.Identity...)
		dst = binary.AppendUvarint(dst, uint64(n))
		for _, p := range places[:n] {
			dst = binary.AppendUvarint(binary.AppendVarint(binary.AppendUvarint(dst, uint64(p.Partition)), p.Sequence), uint64(p.Ordinal))
		}
		places = places[n:]
	}
	return dst
}

// parsePositionCell reuses the memory of places. Names equal to those of like share its strings.
func parsePositionCell(places []change.Mark, stored []byte, like *change.Mark) ([]change.Mark, error) {
	switch {
	case len(stored) == 0 || len(stored) > maxPositionBytes:
		return nil, errPositionCell
	case stored[0] != positionVersion:
		return nil, fmt.Errorf("%w, or upgrade: it starts with version %d", errPositionCell, stored[0])
	}
	r := cellReader{rest: stored[1:]}
	for places = places[:0]; len(r.rest) > 0 && !r.failed; {
		p := change.Mark{Source: r.text(like.Source), Identity: r.text(like.Identity)}
		for n := r.unsigned(maxPositionBytes); n > 0 && !r.failed; n-- {
			p.Partition = int32(r.unsigned(math.MaxInt32))
			zigzag := r.unsigned(math.MaxUint64)
			p.Sequence, p.Ordinal = int64(zigzag>>1)^-int64(zigzag&1), uint32(r.unsigned(math.MaxUint32))
			places = append(places, p)
		}
	}
	if r.failed || len(places) == 0 || !slices.IsSortedFunc(places, comparePartitions) {
		return nil, errPositionCell
	}
	return places, nil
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
