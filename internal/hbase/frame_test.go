package hbase

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"
)

func TestAnActionWithNoResultIsNotConfirmed(t *testing.T) {
	m := &multi{items: []int32{0, 1}, regionEnds: []int{2}}
	body := marshal(&pb.MultiResponse{RegionActionResult: []*pb.RegionActionResult{
		{ResultOrException: []*pb.ResultOrException{{Index: new(uint32(1)), Result: &pb.Result{}}}},
	}})
	results, err := m.parse(reply{body: body})
	require.NoError(t, err)
	require.ErrorIs(t, results[0].err, errNoResult)
	require.NoError(t, results[1].err)
}

func TestKeysSurviveTheirText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SliceOfN(rapid.SampledFrom([]byte("\\x41\x00\xff")), 1, 9).Draw(t, "key")
		require.Equal(t, key, ParseKey(FormatKey(key)))
	})
}

// FuzzReply feeds a frame to every parser that a reply can reach.
func FuzzReply(f *testing.F) {
	cells := appendCell(nil, &Cell{Row: []byte("r"), Family: []byte("f"), Qualifier: []byte("server"), Value: []byte("h:1"), Type: Put})
	header := marshal(&pb.ResponseHeader{CallId: new(uint32(1)), CellBlockMeta: &pb.CellBlockMeta{Length: new(uint32(len(cells)))}})
	for _, body := range [][]byte{
		marshal(&pb.ScanResponse{ScannerId: new(uint64(1)), CellsPerResult: []uint32{1}, PartialFlagPerResult: []bool{true}}),
		marshal(&pb.MultiResponse{RegionActionResult: []*pb.RegionActionResult{
			{ResultOrException: []*pb.ResultOrException{{Index: new(uint32(0)), Result: &pb.Result{AssociatedCellCount: new(int32(1))}}}},
		}}),
	} {
		frame := append(protowire.AppendBytes(protowire.AppendBytes(nil, header), body), cells...)
		f.Add(append([]byte{0, 0, 0, byte(len(frame))}, frame...))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		_ = parseZnode(frame, &pb.Master{})
		answer, err := readReply(bytes.NewReader(frame))
		if err != nil {
			return
		}
		visit := func(row Row) error {
			size := 0
			for c := range row.Cells() {
				size += CellOverhead + len(c.Row) + len(c.Family) + len(c.Qualifier) + len(c.Value)
			}
			require.Len(t, row.block, size)
			isDisabled(row)
			_, _ = parseRegion(row)
			return nil
		}
		results, _ := (&multi{items: []int32{0, 1, 2}, regionEnds: []int{2, 3}}).parse(answer)
		for _, result := range results {
			if result.row != nil {
				_ = visit(*result.row)
			}
		}
		if response := new(pb.ScanResponse); unmarshal(answer.body, response) == nil {
			s := scanner{visit: visit}
			_, _ = s.readRows(response, answer.cells), s.endRow()
		}
		_ = parseConditionalResult(answer.body)
		_, _ = parseMetaLocations(answer.body)
	})
}
