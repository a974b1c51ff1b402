package hbase

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	scanReplyBytes = 2 << 20
	closeTimeout   = time.Second

	// Fields of Scan that gohbase's message lacks.
	scanIncludeStartField = 21
	scanIncludeStopField  = 22
)

// A scanner reads a range of rows, one region at a time. After a failure it goes on from the last whole row with a new
// scanner on the server, since the fate of the old one is unknown. It does not ask for the old one's snapshot, whose
// versions a flush may since have dropped.
type scanner struct {
	client    *Client
	operation string
	scan      Scan // Start moves on as rows are read
	visit     func(Row) error

	filter      *pb.Filter
	includeStop bool
	raw         bool // also return delete markers

	afterStart bool // Start itself has been read
	rows       int  // visited so far
	partial    Row  // the pieces so far of a row that comes in several
}

// A visitError is the caller's own, and ends the scan.
type visitError struct{ error }

func (e visitError) Unwrap() error { return e.error }

// scanRegion makes one attempt to read the rest of the range in r, and reports whether the range ends there.
func (s *scanner) scanRegion(ctx context.Context, r *region) (finished bool, err error) {
	s.partial = Row{}
	next := &pb.ScanRequest{Region: r.specifier(), Scan: s.proto(), ClientHandlesPartials: new(true), ClientHandlesHeartbeats: new(true)}
	for sequence := uint64(0); ; sequence++ {
		next.NumberOfRows = new(uint32(math.MaxInt32))
		if s.scan.Limit > 0 {
			next.NumberOfRows = new(uint32(min(s.scan.Limit-s.rows, math.MaxInt32)))
		}
		response, err := s.fetch(ctx, r, next)
		if response == nil {
			return false, err
		}
		// Either flag, when false, means that the server has closed the scanner.
		stopped := response.MoreResults != nil && !response.GetMoreResults()
		regionEnded := stopped || response.MoreResultsInRegion != nil && !response.GetMoreResultsInRegion()
		if err == nil && regionEnded {
			err = s.endRow()
		}
		if limited := s.scan.Limit > 0 && s.rows >= s.scan.Limit; err != nil || limited || regionEnded {
			if !regionEnded {
				s.closeOnServer(ctx, r, response.ScannerId)
			}
			return limited || stopped || s.endsIn(r), err
		}
		// The sequence number makes the server refuse a call that is out of step, instead of skipping rows.
		next.Region, next.Scan, next.ScannerId, next.NextCallSeq = nil, nil, response.ScannerId, new(sequence)
	}
}

func (s *scanner) endsIn(r *region) bool {
	if len(r.end) == 0 || len(s.scan.Stop) == 0 {
		return len(r.end) == 0
	}
	return r.endsAfter(s.scan.Stop) || !s.includeStop && bytes.Equal(r.end, s.scan.Stop)
}

// fetch makes one call and visits its whole rows. The response is nil if the call failed.
func (s *scanner) fetch(ctx context.Context, r *region, next *pb.ScanRequest) (*pb.ScanResponse, error) {
	answer, err := s.client.call(ctx, r.endpoint(), s.operation, newRequest("Scan", next))
	if err != nil {
		return nil, err
	}
	defer answer.release()
	var response pb.ScanResponse
	if err := unmarshal(answer.body, &response); err != nil {
		return nil, err
	}
	if len(response.Results) > 0 || response.ScannerId == nil {
		return nil, fmt.Errorf("%w: a scan's reply has no scanner, or cells outside its cell block", errMalformed)
	}
	return &response, s.readRows(&response, answer.cells)
}

func (s *scanner) readRows(response *pb.ScanResponse, cells []byte) error {
	for i, count := range response.CellsPerResult {
		piece, rest, err := cutRow(cells, uint64(count))
		if err != nil {
			return err
		}
		cells = rest
		if s.partial.Exists() && !bytes.Equal(s.partial.Key, piece.Key) {
			if err := s.endRow(); err != nil {
				return err
			}
		}
		mayContinue := i < len(response.PartialFlagPerResult) && response.PartialFlagPerResult[i]
		switch {
		case !mayContinue && !s.partial.Exists():
			err = s.deliver(piece)
		case len(s.partial.block)+len(piece.block) > MaxReplyBytes:
			err = visitError{fmt.Errorf("a row has more than %d bytes; declare fewer columns", MaxReplyBytes)}
		default:
			s.partial = Row{Key: slices.Clone(piece.Key), block: append(s.partial.block, piece.block...)}
			if !mayContinue {
				err = s.endRow()
			}
		}
		if err != nil {
			return err
		}
	}
	if len(cells) > 0 {
		return errCellBlock
	}
	return nil
}

func (s *scanner) endRow() error {
	row := s.partial
	s.partial = Row{}
	return s.deliver(row)
}

func (s *scanner) deliver(row Row) error {
	if !row.Exists() || s.scan.Limit > 0 && s.rows >= s.scan.Limit {
		return nil
	}
	if err := s.visit(row); err != nil {
		return visitError{err}
	}
	if !s.afterStart {
		s.scan.Start = nil // it was the caller's or a region's
	}
	s.scan.Start, s.afterStart = append(s.scan.Start[:0], row.Key...), true
	s.rows++
	return nil
}

// closeOnServer frees the server's scanner now. If that fails, its lease runs out soon.
func (s *scanner) closeOnServer(ctx context.Context, r *region, id *uint64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	closing := &pb.ScanRequest{ScannerId: id, CloseScanner: new(true), NumberOfRows: new(uint32(0))}
	if answer, err := s.client.call(ctx, r.endpoint(), s.operation, newRequest("Scan", closing)); err == nil {
		answer.release()
	}
}

func (s *scanner) proto() *pb.Scan {
	scan := &pb.Scan{
		Column:        columnsProto(s.scan.Families),
		StartRow:      s.scan.Start,
		StopRow:       s.scan.Stop,
		Filter:        s.filter,
		CacheBlocks:   &s.scan.CacheBlocks,
		MaxResultSize: new(uint64(scanReplyBytes)),
	}
	if stamps := s.scan.Stamps; stamps != nil {
		scan.TimeRange = &pb.TimeRange{From: new(uint64(stamps.From)), To: new(uint64(stamps.To))}
	}
	if s.raw {
		scan.Attribute = []*pb.NameBytesPair{{Name: new("_raw_"), Value: []byte{0xff}}}
	}
	newer := appendVarintField(nil, scanIncludeStartField, protowire.EncodeBool(!s.afterStart))
	newer = appendVarintField(newer, scanIncludeStopField, protowire.EncodeBool(s.includeStop))
	scan.ProtoReflect().SetUnknown(newer)
	return scan
}
