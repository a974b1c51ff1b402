package hbaseoutput

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/wait"
)

const (
	// A reading this old is renewed in the background, and one past staleAfter before the next stamp.
	renewAfter = 10 * time.Second
	staleAfter = 5 * time.Minute
	// Two crystals drift apart by at most one part in this many.
	driftRatio = 20_000
	// A wall clock that leaves the monotonic one by this much may mean that the machine was suspended.
	jumpTolerance = 250 * time.Millisecond

	firstReadings = 3
	narrowEnough  = 3 * time.Millisecond
)

// bounds is the earliest and latest that HBase's clock can have shown at one instant of ours, since 1970.
type bounds struct {
	at        time.Time
	low, high time.Duration
}

func boundsOf(r hbase.ClockReading) bounds {
	stamp := time.Duration(r.Stamp) * time.Millisecond
	return bounds{r.Received, stamp, stamp + time.Millisecond + r.Received.Sub(r.Sent)}
}

// advance follows the monotonic clock, so that a step of our wall clock changes nothing.
func (b bounds) advance(to time.Time) bounds {
	elapsed := to.Sub(b.at)
	return bounds{to, b.low + elapsed - elapsed/driftRatio, b.high + elapsed + elapsed/driftRatio}
}

// narrow combines the bounds with newer ones. If they disagree, a clock was set, and the newer hold.
func (b bounds) narrow(newer bounds) bounds {
	b = b.advance(newer.at)
	if b.low, b.high = max(b.low, newer.low), min(b.high, newer.high); b.low > b.high {
		return newer
	}
	return b
}

// A clock gives flushes their stamps. A flush uses its stamp and the millisecond after.
//
//  1. A stamp is at or above HBase's clock when it is taken, so it passes every write that came before: ours, another
//     client's, or that of a partition's previous owner.
//  2. next returns a stamp T only after HBase's clock has reached T+1, the stamp of the flush's puts. So no cell is in
//     the future: a later put wins a tie, and a later delete hides it.
type clock struct {
	read       func(ctx context.Context, limit int) (hbase.ClockReading, error) // nil to trust the local clock
	log        *service.Logger
	background *sync.WaitGroup

	turn sync.Mutex // held by next throughout
	last int64

	mu       sync.Mutex // guards the fields below
	known    bounds
	renewing bool
}

// set reads HBase's clock, again if the first calls were slow.
func (c *clock) set(ctx context.Context) error {
	for i := 0; c.read != nil && i < firstReadings; i++ {
		if err := c.renew(ctx, hbase.Forever); err != nil {
			return err
		}
		if now := c.now(); now.high-now.low < narrowEnough {
			break
		}
	}
	return nil
}

func (c *clock) renew(ctx context.Context, limit int) error {
	reading, err := c.read(ctx, limit)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renewing = false
	switch {
	case err != nil:
	case c.known.at.IsZero():
		c.known = boundsOf(reading)
	case reading.Received.After(c.known.at):
		c.known = c.known.narrow(boundsOf(reading))
	}
	return err
}

func (c *clock) now() bounds {
	if c.read == nil {
		now := time.Now()
		return bounds{now, time.Duration(now.UnixNano()), time.Duration(now.UnixNano())}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known.advance(time.Now())
}

// keepFresh reads the clock only while there is something to write, since each reading leaves a marker.
func (c *clock) keepFresh(ctx context.Context, since time.Time) error {
	if c.read == nil {
		return nil
	}
	c.mu.Lock()
	now := time.Now()
	age, wallAge := now.Sub(c.known.at), now.Round(0).Sub(c.known.at.Round(0))
	stale := c.known.at.Before(since) || age > staleAfter || (wallAge-age).Abs() > jumpTolerance
	if !stale && age > renewAfter && !c.renewing {
		c.renewing = true
		c.background.Go(func() { _ = c.renew(ctx, hbase.Forever) })
	}
	c.mu.Unlock()
	if stale {
		return c.set(ctx)
	}
	return nil
}

// next returns a stamp that rests on a reading taken after since.
func (c *clock) next(ctx context.Context, since time.Time) (int64, error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	if err := c.keepFresh(ctx, since); err != nil {
		return 0, err
	}
	c.last = max(c.now().high.Milliseconds(), c.last+2)
	for warned := false; ; {
		ahead := time.Duration(c.last+1)*time.Millisecond - c.now().low
		if ahead <= 0 {
			return c.last, nil
		}
		if ahead > 5*time.Second && !warned {
			warned = true
			c.log.Warnf("The clock went back, so writing waits %s for it to pass the last stamp", ahead.Round(time.Second))
		}
		if err := wait.Sleep(ctx, min(ahead, time.Second)); err != nil {
			return 0, err
		}
	}
}
