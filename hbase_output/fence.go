package hbaseoutput

import (
	"context"
	"time"

	"github.com/connect/connect/internal/change"
)

// Fence returns a stamp that may be used for every message that is still wanted. It implements totals.Output.
func (f *flusher) Fence(ctx context.Context, batches []*change.Batch) (stamp int64, err error) {
	if f.Stamp.IsZero() {
		// A partition's previous owner may have seen HBase's clock step since we last read it.
		var lastGained time.Time
		for _, b := range batches {
			if gained := b.LastGained(); gained.After(lastGained) {
				lastGained = gained
			}
		}
		if stamp, err = f.clock.next(ctx, lastGained); err != nil {
			return 0, err
		}
	}
	for _, b := range batches {
		if err := b.AwaitLeases(ctx); err != nil {
			return 0, err
		}
		b.Review()
	}
	return stamp, nil
}
