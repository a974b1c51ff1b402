package hbase

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/tsuna/gohbase/pb"
)

// clockRowPrefix starts the rows that get a delete marker and nothing else. No ordinary read sees them.
const clockRowPrefix = "\x00connect-clock-"

// A ClockReading says that a region server's clock showed the millisecond Stamp at some time from Sent to Received.
type ClockReading struct {
	Stamp          int64
	Sent, Received time.Time
}

// ReadClock has a server stamp a delete marker on an unused row, and finds that marker with a raw scan. It needs the
// rights to write and read the family, and retries up to limit times.
func (t *Table) ReadClock(ctx context.Context, family []byte, limit int) (ClockReading, error) {
	var reading ClockReading
	err := t.client.retry(ctx, "reading HBase's clock (which `clock: local` skips) on table "+string(t.name), limit, func() error {
		row := []byte(clockRowPrefix + rand.Text())
		return t.withRegion(ctx, row, func(r *region) (err error) {
			reading, err = t.readClock(ctx, r, row, family)
			return err
		})
	})
	return reading, err
}

func (t *Table) readClock(ctx context.Context, r *region, row, family []byte) (ClockReading, error) {
	var reading ClockReading
	if _, err := t.client.connect(ctx, r.endpoint()); err != nil { // so that the handshake does not widen the reading
		return reading, err
	}
	// The marker need not last, and waiting for a sync would widen the reading.
	w := MutationWriter{multi: newMulti(), durability: pb.MutationProto_ASYNC_WAL, cell: Cell{Row: row}}
	defer w.multi.release()
	w.multi.openRegion(r)
	w.Delete(DeleteColumn, family, nil, serverTime)
	w.finish()
	w.multi.closeRegion()
	reading.Sent = time.Now()
	if failures := w.multi.send(ctx, t.client, r.endpoint(), "clock", nil); len(failures) > 0 {
		return reading, failures[0].err
	}
	reading.Received = time.Now()

	s := scanner{client: t.client, operation: "clock", raw: true, includeStop: true, scan: Scan{Start: row, Stop: row, Families: []Family{{Name: family}}}}
	s.visit = func(row Row) error {
		for cell := range row.Cells() {
			reading.Stamp = cell.Stamp
		}
		return nil
	}
	if _, err := s.scanRegion(ctx, r); err != nil {
		return reading, err
	}
	if reading.Stamp == 0 {
		return reading, errors.New("the delete marker was not there to read")
	}
	return reading, nil
}
