package hbase

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
)

// A CellType says whether a cell is a value or a delete marker.
type CellType byte

// The types that we write. A marker hides every version at or below its stamp.
const (
	Put          CellType = 4
	DeleteColumn CellType = 12
	DeleteFamily CellType = 14
)

const (
	// serverTime asks the server to stamp a cell.
	serverTime = math.MaxInt64
	// keyOverhead is what a cell's key holds beside row, family and qualifier: two lengths, the stamp and the type.
	keyOverhead = 2 + 1 + 8 + 1
	// CellOverhead is what a cell takes beside its row, family, qualifier and value, as the server's size limit counts it.
	CellOverhead = 4 + 4 + 4 + keyOverhead
)

var errCellBlock = fmt.Errorf("%w: bad cell block", errMalformed)

// A Cell is one version of one column. Its slices alias the reply that it came in.
type Cell struct {
	Row, Family, Qualifier, Value []byte
	Stamp                         int64
	Type                          CellType
}

func appendCell(dst []byte, c *Cell) []byte {
	keyLen := keyOverhead + len(c.Row) + len(c.Family) + len(c.Qualifier)
	dst = binary.BigEndian.AppendUint32(dst, uint32(8+keyLen+len(c.Value)))
	dst = binary.BigEndian.AppendUint32(dst, uint32(keyLen))
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(c.Value)))
	dst = append(binary.BigEndian.AppendUint16(dst, uint16(len(c.Row))), c.Row...)
	dst = append(append(dst, byte(len(c.Family))), c.Family...)
	dst = binary.BigEndian.AppendUint64(append(dst, c.Qualifier...), uint64(c.Stamp))
	return append(append(dst, byte(c.Type)), c.Value...)
}

// readCell fills c from the front of block, and returns the rest.
func readCell(block []byte, c *Cell) ([]byte, error) {
	if len(block) < CellOverhead {
		return nil, errCellBlock
	}
	total, keyLen := uint64(binary.BigEndian.Uint32(block)), uint64(binary.BigEndian.Uint32(block[4:]))
	valueLen := uint64(binary.BigEndian.Uint32(block[8:]))
	if total != 8+keyLen+valueLen || total > uint64(len(block)-4) || keyLen < keyOverhead {
		return nil, errCellBlock
	}
	key, names := block[12:12+keyLen], int(keyLen)-9
	rowEnd := 2 + int(binary.BigEndian.Uint16(key))
	if rowEnd >= names || rowEnd+1+int(key[rowEnd]) > names {
		return nil, errCellBlock
	}
	familyEnd := rowEnd + 1 + int(key[rowEnd])
	c.Row, c.Family, c.Qualifier = key[2:rowEnd], key[rowEnd+1:familyEnd], key[familyEnd:names]
	c.Stamp, c.Type = int64(binary.BigEndian.Uint64(key[names:])), CellType(key[names+8])
	c.Value = block[12+keyLen : 4+total]
	return block[4+total:], nil
}

// A Row is the cells of one row, ordered by family and qualifier. The zero Row is one that does not exist. It aliases
// the reply that it came in, which is reused once the callback that got the Row returns.
type Row struct {
	Key   []byte
	block []byte // validated
}

// cutRow takes count cells from the front of block.
func cutRow(block []byte, count uint64) (row Row, rest []byte, err error) {
	rest = block
	var c Cell
	for range count {
		if rest, err = readCell(rest, &c); err != nil {
			return Row{}, nil, err
		}
	}
	return Row{Key: c.Row, block: block[:len(block)-len(rest)]}, rest, nil
}

// Exists reports whether the row has any of the cells that were asked for.
func (r Row) Exists() bool { return len(r.block) > 0 }

// Cells yields each cell in turn.
func (r Row) Cells() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		var c Cell
		for rest := r.block; len(rest) > 0; {
			rest, _ = readCell(rest, &c)
			if !yield(c) {
				return
			}
		}
	}
}
