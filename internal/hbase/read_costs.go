package hbase

import (
	"math/bits"
	"sync"
	"time"
)

const (
	// minKeysPerScan is the fewest keys for which a scanner can repay its set-up.
	minKeysPerScan = 200
	// trialInterval is how many calls go the cheaper way for each that tries the other again.
	trialInterval = 16
)

// A readWay is one of the two ways to read many rows. Both give the same rows.
type readWay int

const (
	byGets readWay = iota
	byScan
)

// readCosts learns which way is cheaper in one region. A scan wins when keys lie close together, and how close they
// lie depends on how many a lookup has in the region, so costs are kept for each power of two.
type readCosts [32]wayCosts

func (c *readCosts) at(keysInRegion int) *wayCosts { return &c[bits.Len32(uint32(keysInRegion))] }

type wayCosts struct {
	mu     sync.Mutex // guards the fields below
	calls  uint32
	perKey [2]float32 // a moving average in nanoseconds; 0 until measured
}

// choose returns the way for the next call, and whether it is only a trial, which should be small.
func (c *wayCosts) choose() (way readWay, trial bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls++
	if c.perKey[byGets] == 0 || c.perKey[byScan] == 0 {
		return readWay(c.calls % 2), true
	}
	if c.perKey[byScan] < c.perKey[byGets] {
		way = byScan
	}
	if c.calls%trialInterval == 0 {
		return 1 - way, true
	}
	return way, false
}

func (c *wayCosts) observe(way readWay, took time.Duration, keys int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cost := float32(took) / float32(keys)
	if old := c.perKey[way]; old != 0 {
		cost = old + (min(cost, 2*old)-old)/3 // one pause of the server's must not turn the choice
	}
	c.perKey[way] = cost
}
