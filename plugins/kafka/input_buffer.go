package kafka

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/wait"
)

// batchesInBudget lets one batch be read and encoded while others are with the servers.
const batchesInBudget = 2

func batchCost() int { return memory.MessageBudget() / batchesInBudget }

// A buffer holds the records that are fetched and not yet acknowledged. Sizes in it are costs: a record's bytes plus
// what it will take as a message.
//
//  1. A partition has at most one run of records out at a time.
//  2. The runs that are out cost at most the budget, and so, to within one fetch, do the records that wait.
//  3. A partition that is halted is neither fetched nor counted nor batched with others, so it holds up no other.
type buffer struct {
	*inputSettings
	source    *delivery.Source // its Changed is notified of every change below
	overhead  int
	commitDue wait.Signal // notified when a partition starts, or reaches its end under stop_at_end

	mu         sync.Mutex // guards the fields below and the partitions; never held while waiting
	partitions map[topicPartition]*partition
	turn       []*partition // those that have waited longest come first
	outCost    int
	unread     map[topicPartition]int64 // under stop_at_end, the end of each partition that is not finished
	closed     bool
}

type partition struct {
	name    topicPartition
	queue   *delivery.Queue[record]
	outCost int

	highWatermark int64
	fetched       int64 // the offset after the last one seen
	acknowledged  int64 // the offset to resume from, or noOffset
	committed     int64
	paused        bool // fetching waits for a halt to clear
	retired       bool // it is being given up
}

// A run is the records that one partition has out.
type run struct {
	partition     *partition
	handout       *delivery.Handout
	records       []record
	highWatermark int64
}

func newBuffer(s *inputSettings, unread map[topicPartition]int64, overhead int, source *delivery.Source) *buffer {
	return &buffer{inputSettings: s, source: source, overhead: overhead, unread: unread, partitions: map[topicPartition]*partition{}}
}

func (b *buffer) measure(r record) (offset int64, cost int) { return r.offset, b.cost(r.size(), 1) }

// cost counts bytes twice, since an output holds them again once they are encoded.
func (b *buffer) cost(bytes, records int) int { return 2*bytes + records*b.overhead }

// add starts a partition. The caller holds mu.
func (b *buffer) add(name topicPartition, lease *delivery.Lease) *partition {
	log := &delivery.Partition{Kind: delivery.Topic, Source: name.topic, Index: name.index, Lease: lease}
	p := &partition{
		name:    name,
		queue:   delivery.NewQueue(b.source, log, b.measure),
		fetched: noOffset, acknowledged: noOffset, committed: noOffset,
	}
	b.partitions[name] = p
	b.turn = append(b.turn, p)
	return p
}

// waiting returns the cost of the records that are not out, apart for the partitions that are halted. The caller holds mu.
func (b *buffer) waiting() (moving, halted int) {
	for _, p := range b.turn {
		if p.queue.Halted() {
			halted += p.queue.Bytes()
		} else {
			moving += p.queue.Bytes() - p.outCost
		}
	}
	return moving, halted
}

// fetchCost is what the next round of fetches should cost. It shrinks as halted partitions pile up.
func (b *buffer) fetchCost() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, halted := b.waiting()
	return max(batchCost()-halted/4, 0)
}

// awaitRoom reports whether ctx is still alive.
func (b *buffer) awaitRoom(ctx context.Context) bool {
	_ = b.source.Changed.Await(ctx, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		moving, _ := b.waiting()
		return moving < batchCost()
	})
	return ctx.Err() == nil
}

func (b *buffer) push(client *kgo.Client, fetches kgo.Fetches) {
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for _, fetched := range topic.Partitions {
				if len(fetched.Records) > 0 {
					b.pushPartition(client, &topic, &fetched)
				}
			}
		}
	}
	b.source.Changed.Notify()
}

func (b *buffer) pushPartition(client *kgo.Client, topic *kgo.FetchTopic, fetched *kgo.FetchPartition) {
	name := topicPartition{topic.Topic, fetched.Partition}
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.partitions[name]
	if p == nil && b.group != "" {
		return
	} else if p == nil {
		p = b.add(name, nil)
	}
	if topic.TopicID != [16]byte{} {
		p.queue.Identify(string(topic.TopicID[:]))
	}
	end := int64(math.MaxInt64)
	next := fetched.Records[len(fetched.Records)-1].Offset + 1
	if b.stopAtEnd {
		if end = b.unread[name]; next >= end {
			client.PauseFetchPartitions(name.asMap())
		}
		if p.fetched >= end || end == 0 {
			return
		}
	}
	records := make([]record, 0, len(fetched.Records))
	for _, r := range fetched.Records {
		if r.Offset < end && !r.Attrs.IsControl() {
			records = append(records, newRecord(r))
		}
	}
	if p.queue.Len() == 0 && len(records) > 0 {
		p.acknowledged = records[0].offset
	}
	p.queue.Push(records...)
	p.fetched, p.highWatermark = min(next, end), fetched.HighWatermark
	b.advance(p)
}

func (p topicPartition) asMap() map[string][]int32 { return map[string][]int32{p.topic: {p.index}} }

// advance moves past offsets that held no record, and notices the end. The caller holds mu.
func (b *buffer) advance(p *partition) {
	if p.queue.Len() == 0 {
		p.acknowledged = max(p.acknowledged, p.fetched)
	}
	if end, unread := b.unread[p.name]; unread && p.acknowledged >= end {
		b.commitDue.Notify()
		if b.group == "" {
			delete(b.unread, p.name)
		}
	}
}

// take waits for the next batch.
func (b *buffer) take(ctx context.Context) ([]run, error) {
	var runs []run
	if err := b.source.Changed.AwaitTimed(ctx, func() (done bool, again time.Duration) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.source.Aborted() != nil || b.finished() {
			return true, 0
		}
		runs, again = b.takeRuns()
		return len(runs) > 0, again
	}); err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		return nil, b.source.End(ctx, nil)
	}
	b.source.Changed.Notify()
	return runs, nil
}

// finished reports whether stop_at_end has nothing left to do: all is committed, or all of ours that is not is stuck.
// The caller holds mu.
func (b *buffer) finished() bool {
	stuck := false
	for name, end := range b.unread {
		switch p := b.partitions[name]; {
		case p == nil && b.group != "": // another member's
		case p != nil && p.queue.Stuck():
			stuck = true
		case p == nil || p.acknowledged < end:
			return false
		}
	}
	return b.stopAtEnd && (stuck || len(b.unread) == 0)
}

// takeRuns fills a batch from the partitions in turn. With nothing to give, it says when to look again at the latest.
// The caller holds mu.
func (b *buffer) takeRuns() (runs []run, again time.Duration) {
	again = time.Hour
	cost, count, bytes := batchCost(), b.batchCount, b.batchBytes
	// Room for only part of what waits would make a small flush, where a moment's patience makes a large one.
	if moving, _ := b.waiting(); b.outCost > 0 && b.outCost+min(moving, cost) > batchesInBudget*cost {
		return nil, again
	}
	for _, p := range b.turn {
		if p.retired || p.queue.Halted() && len(runs) > 0 {
			continue
		}
		// A little more is better than a remainder, which would keep its whole fetch in memory.
		records, paused := p.queue.Ready(cost + cost/8)
		if paused > 0 {
			again = min(again, paused)
		}
		if len(records) == 0 {
			continue
		}
		n := 0
		for ; n < len(records) && (n == 0 || count > 0 && bytes >= records[n].size()); n++ {
			count--
			bytes -= records[n].size()
			p.outCost += b.cost(records[n].size(), 1)
		}
		runs = append(runs, run{p, p.queue.HandOut(n), records[:n], p.highWatermark})
		b.outCost += p.outCost
		cost -= p.outCost
		if p.queue.Halted() || p.queue.Len() > n || min(cost, count, bytes) <= 0 {
			break
		}
	}
	for _, r := range runs {
		b.turn = append(slices.DeleteFunc(b.turn, func(p *partition) bool { return p == r.partition }), r.partition)
	}
	return runs, again
}

func (b *buffer) settle(client *kgo.Client, runs []run, nack *delivery.Nack) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range runs {
		p := r.partition
		b.outCost -= p.outCost
		p.outCost = 0
		if done, last := p.queue.Settle(nack); done > 0 {
			p.acknowledged = last + 1
		}
		if p.retired {
			continue
		}
		b.advance(p)
		if halted := p.queue.Halted(); halted && !p.paused {
			client.PauseFetchPartitions(p.name.asMap())
		} else if !halted && p.paused {
			client.ResumeFetchPartitions(p.name.asMap())
		}
		p.paused = p.queue.Halted()
	}
	b.source.Changed.Notify()
}

// positions returns where each partition would resume.
func (b *buffer) positions() map[topicPartition]int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	positions := map[topicPartition]int64{}
	for name, p := range b.partitions {
		if p.acknowledged != noOffset {
			positions[name] = p.acknowledged
		}
	}
	return positions
}

// close notes that no run will be settled any more.
func (b *buffer) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}
