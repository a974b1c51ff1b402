package hbaseoutput

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// The position cell is stored data; docs/totals.md gives its format. Every later release must read version 1.
const (
	positionVersion  = 1
	maxPositionBytes = 64 << 10
)

var errPositionCell = errors.New("the position cell is not one that this output wrote; check position.column")

// A place is where a message stands in its source, or the last one that a row has folded in from there.
type place struct {
	source, identity string
	partition        int32
	ordinal          uint32 // among the messages made from one record
	sequence         int64
}

func (p *place) after(other *place) bool {
	return cmp.Or(cmp.Compare(p.sequence, other.sequence), cmp.Compare(p.ordinal, other.ordinal)) > 0
}

func comparePartitions(a, b place) int {
	return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.partition, b.partition))
}

// appendPositionCell takes places sorted by comparePartitions.
func appendPositionCell(dst []byte, places []place) []byte {
	dst = append(dst, positionVersion)
	for len(places) > 0 {
		first, n := &places[0], 1
		for n < len(places) && places[n].source == first.source && places[n].identity == first.identity {
			n++
		}
		dst = append(binary.AppendUvarint(dst, uint64(len(first.source))), first.source...)
		dst = append(binary.AppendUvarint(dst, uint64(len(first.identity))), first.identity...)
		dst = binary.AppendUvarint(dst, uint64(n))
		for _, p := range places[:n] {
			dst = binary.AppendUvarint(binary.AppendVarint(binary.AppendUvarint(dst, uint64(p.partition)), p.sequence), uint64(p.ordinal))
		}
		places = places[n:]
	}
	return dst
}

// parsePositionCell reuses the memory of places. Names equal to those of like share its strings.
func parsePositionCell(places []place, stored []byte, like *place) ([]place, error) {
	switch {
	case len(stored) == 0 || len(stored) > maxPositionBytes:
		return nil, errPositionCell
	case stored[0] != positionVersion:
		return nil, fmt.Errorf("%w, or upgrade: it starts with version %d", errPositionCell, stored[0])
	}
	r := cellReader{rest: stored[1:]}
	for places = places[:0]; len(r.rest) > 0 && !r.failed; {
		p := place{source: r.text(like.source), identity: r.text(like.identity)}
		for n := r.unsigned(maxPositionBytes); n > 0 && !r.failed; n-- {
			p.partition = int32(r.unsigned(math.MaxInt32))
			zigzag := r.unsigned(math.MaxUint64)
			p.sequence, p.ordinal = int64(zigzag>>1)^-int64(zigzag&1), uint32(r.unsigned(math.MaxUint32))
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
