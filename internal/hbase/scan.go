package hbase

import (
	"bytes"
	"context"
	"errors"

	"github.com/tsuna/gohbase/pb"
	"golang.org/x/sync/errgroup"
)

// A Family names columns to read. With no qualifiers it names the whole family.
type Family struct {
	Name       []byte
	Qualifiers [][]byte
}

func columnsProto(families []Family) []*pb.Column {
	columns := make([]*pb.Column, len(families))
	for i, family := range families {
		columns[i] = &pb.Column{Family: family.Name, Qualifier: family.Qualifiers}
	}
	return columns
}

// A StampRange is the stamps from From up to, but not including, To.
type StampRange struct{ From, To int64 }

// A Scan asks for the newest cells of the rows from Start up to, but not including, Stop. An empty bound is open.
type Scan struct {
	Start, Stop []byte
	Families    []Family
	Stamps      *StampRange
	Limit       int // rows; 0 for no limit
	CacheBlocks bool
}

// WithPrefix narrows the scan to the keys that start with prefix.
func (s Scan) WithPrefix(prefix []byte) Scan {
	if bytes.Compare(prefix, s.Start) > 0 {
		s.Start = prefix
	}
	after := bytes.Clone(prefix)
	for len(after) > 0 && after[len(after)-1] == 0xff {
		after = after[:len(after)-1]
	}
	if len(after) > 0 {
		if after[len(after)-1]++; len(s.Stop) == 0 || bytes.Compare(after, s.Stop) < 0 {
			s.Stop = after
		}
	}
	return s
}

// Scan calls visit once for each row, in order, whatever fails or moves meanwhile. It retries up to limit times in a
// row without progress. An error from visit ends the scan and is returned.
func (t *Table) Scan(ctx context.Context, scan Scan, limit int, visit func(Row) error) error {
	s := scanner{client: t.client, operation: "scan", scan: scan, visit: visit}
	r := retrier{client: t.client, what: "scanning table " + string(t.name), limit: limit}
	for finished := false; !finished && (len(scan.Stop) == 0 || bytes.Compare(s.scan.Start, scan.Stop) < 0); {
		before := s.rows
		err := t.withRegion(ctx, s.scan.Start, func(in *region) error {
			ended, err := s.scanRegion(ctx, in)
			if err == nil {
				finished, s.scan.Start, s.afterStart = ended, in.end, false
			}
			return err
		})
		if own, stopped := errors.AsType[visitError](err); stopped {
			return own.error
		}
		if err == nil || s.rows > before {
			r.succeeded()
		}
		if err != nil {
			if err := r.pause(ctx, err); err != nil {
				return err
			}
		}
	}
	return nil
}

// ScanInParallel cuts a scan at the regions' bounds, and has read run each piece, several at a time. The pieces stay
// right if regions change meanwhile. The first error ends the others' context.
func (t *Table) ScanInParallel(ctx context.Context, scan Scan, parallelism, limit int, read func(context.Context, Scan) error) error {
	locations, err := t.Locations(ctx, limit)
	if err != nil {
		return err
	}
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelism)
	for _, l := range locations {
		if bytes.Compare(l.Start, scan.Start) > 0 && (len(scan.Stop) == 0 || bytes.Compare(l.Start, scan.Stop) < 0) {
			piece := scan
			piece.Stop, scan.Start = l.Start, l.Start
			readers.Go(func() error { return read(ctx, piece) })
		}
	}
	readers.Go(func() error { return read(ctx, scan) })
	return readers.Wait()
}
