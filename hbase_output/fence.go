package hbaseoutput

import (
	"context"
	"errors"
	"time"

	"github.com/connect/connect/internal/change"
	"github.com/connect/connect/internal/origin"
	"github.com/connect/connect/internal/wait"
)

// stampAndFence returns a stamp that may be used for every message that has not failed.
func (f *flusher) stampAndFence(ctx context.Context, batches []*change.Batch) (stamp int64, err error) {
	if f.Stamp.IsZero() {
		if stamp, err = f.clock.next(ctx, lastGained(batches)); err != nil {
			return 0, err
		}
	}
	var held *origin.Lease
	for _, b := range batches {
		for i, position := range b.Positions {
			if position == nil || position.Partition.Lease == nil || position.Partition.Lease == held {
				continue
			}
			if err := f.awaitLease(ctx, position.Partition); errors.Is(err, origin.ErrLost) {
				b.Fail(i, err)
			} else if err != nil {
				return 0, err
			} else {
				held = position.Partition.Lease
			}
		}
	}
	return stamp, nil
}

// lastGained is when the newest of the batches' partitions became ours. Its previous owner may have seen HBase's clock
// step since we last read it.
func lastGained(batches []*change.Batch) (gained time.Time) {
	var seen *origin.Lease
	for _, b := range batches {
		for _, position := range b.Positions {
			if position != nil && position.Partition.Lease != seen {
				if seen = position.Partition.Lease; seen != nil && seen.Gained().After(gained) {
					gained = seen.Gained()
				}
			}
		}
	}
	return gained
}

func (f *flusher) awaitLease(ctx context.Context, partition *origin.Partition) error {
	const poll, warnAfter = 5 * time.Millisecond, 400
	for polls := 0; !partition.Lease.Held(); polls++ {
		if partition.Lease.Lost() {
			return origin.ErrLost
		}
		if polls == warnAfter {
			f.log.Warnf("Writing is paused until Kafka confirms that %q partition %d is still ours", partition.Source, partition.Index)
		}
		if err := wait.Sleep(ctx, poll); err != nil {
			return err
		}
	}
	return nil
}
