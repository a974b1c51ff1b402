package hbasetest

import (
	"maps"
	"slices"
	"strings"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
)

// cellsPerReply is small and odd, so that scans take many calls and rows come in parts.
const cellsPerReply = 25

// A scanner holds the rows that are left of a snapshot.
type scanner struct {
	region   *pb.RegionSpecifier
	internal bool // of hbase:meta or the clock
	rows     [][]cell
	sequence uint64
}

func (s *Server) scan(body []byte, x *exchange) (Call, handler) {
	var request pb.ScanRequest
	mustUnmarshal(body, &request)
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.scanners[request.GetScannerId()]
	if request.Scan != nil {
		isMeta := strings.HasPrefix(string(request.Region.Value), "hbase:meta")
		open = &scanner{region: request.Region, internal: isMeta || len(request.Scan.Attribute) > 0}
		s.nextID++
		request.ScannerId, s.scanners[s.nextID] = new(s.nextID), open
		if t, r := s.findRegion(request.Region); isMeta {
			open.rows = s.metaRows(request.Scan)
		} else if t != nil {
			open.rows = t.scanRows(r, request.Scan)
		}
	}
	call := Call{Kind: "scan"}
	if open != nil && open.internal || request.GetCloseScanner() {
		call.Kind = ""
	}
	return call, func() ([]byte, string) { return s.continueScan(open, &request, x) }
}

func (s *Server) continueScan(open *scanner, request *pb.ScanRequest, x *exchange) ([]byte, string) {
	if open == nil {
		return nil, "UnknownScannerException"
	}
	if t, _ := s.findRegion(open.region); t == nil && !open.internal {
		return nil, "NotServingRegionException"
	}
	if request.Scan == nil && !request.GetCloseScanner() {
		if open.sequence++; request.NextCallSeq == nil || request.GetNextCallSeq() != open.sequence-1 {
			return nil, "OutOfOrderScannerNextException"
		}
	}
	response := &pb.ScanResponse{ScannerId: request.ScannerId, MoreResults: new(true)}
	for room := cellsPerReply; room > 0 && len(open.rows) > 0 && len(response.CellsPerResult) < int(request.GetNumberOfRows()); {
		n := min(room, len(open.rows[0]))
		x.out, room = appendCells(x.out, open.rows[0][:n]), room-n
		response.CellsPerResult = append(response.CellsPerResult, uint32(n))
		response.PartialFlagPerResult = append(response.PartialFlagPerResult, room == 0) // the row may or may not go on
		if open.rows[0] = open.rows[0][n:]; len(open.rows[0]) == 0 {
			open.rows = open.rows[1:]
		}
	}
	if response.MoreResultsInRegion = new(len(open.rows) > 0); len(open.rows) == 0 || request.GetCloseScanner() {
		delete(s.scanners, request.GetScannerId())
	}
	return mustMarshal(response), ""
}

func (s *Server) metaRows(scan *pb.Scan) (rows [][]cell) {
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		if len(scan.StartRow) == 0 || string(scan.StartRow) == name {
			rows = append(rows, []cell{{row: name, family: "table", qualifier: "state", value: "\x08\x00", kind: kindPut}})
		}
		for _, r := range s.tables[name].regions {
			if string(scan.StartRow) == name {
				rows = append(rows, []cell{
					{row: r.name, family: "info", qualifier: "regioninfo", value: "PBUF" + string(regionInfo(r)), kind: kindPut},
					{row: r.name, family: "info", qualifier: "server", value: s.Addr, kind: kindPut},
				})
			}
		}
	}
	return rows
}

func (t *table) scanRows(r region, scan *pb.Scan) (rows [][]cell) {
	flags := map[protowire.Number]bool{} // 21 includes the start, and 22 the stop
	for rest := scan.ProtoReflect().GetUnknown(); len(rest) > 0; {
		number, _, n := protowire.ConsumeTag(rest)
		flags[number], rest = rest[n] != 0, rest[n+1:]
	}
	var filter pb.MultiRowRangeFilter
	mustUnmarshal(scan.GetFilter().GetSerializedFilter(), &filter)
	ranges := map[string]bool{}
	for _, single := range filter.RowRangeList {
		ranges[string(single.StartRow)] = true
	}
	start, stop := string(scan.StartRow), string(scan.StopRow)
	for _, row := range slices.Sorted(maps.Keys(t.rows)) {
		inRange := (row > start || row == start && flags[21]) && (stop == "" || row < stop || row == stop && flags[22])
		if !inRange || !r.holds(row) || scan.Filter != nil && !ranges[row] {
			continue
		}
		if len(scan.Attribute) > 0 { // raw
			rows = append(rows, t.rows[row])
		} else if cells := t.read(row, scan.Column); len(cells) > 0 {
			rows = append(rows, cells)
		}
	}
	return rows
}
