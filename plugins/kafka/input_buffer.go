package kafka

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/gate"
	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/origin"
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
//  3. A partition that was nacked is neither fetched nor counted nor batched with others, so it holds up no other.
type buffer struct {
	*inputSettings
	log             *service.Logger
	overhead        int
	takeable, roomy chan struct{} // nudged when take and awaitRoom should look again
	reachedEnd      chan struct{} // nudged when a partition reaches its end under stop_at_end

	mu         sync.Mutex // guards the fields below and the partitions; never held while waiting
	partitions map[topicPartition]*partition
	turn       []*partition // those that have waited longest come first
	outCost    int
	deliveries int64
	unread     map[topicPartition]int64 // under stop_at_end, the end of each partition that is not finished
	closed     bool
}

type partition struct {
	name    topicPartition
	origin  *origin.Partition
	queue   *gate.Queue[record]
	outCost int

	highWatermark int64
	fetched       int64 // the offset after the last one seen
	acknowledged  int64 // the offset to resume from, or noOffset
	committed     int64
	nacked        bool
	idle          chan struct{} // set once the partition is being given up; closed when no run is out
}

// A run is the records that one partition has out.
type run struct {
	partition     *partition
	origin        *origin.Partition
	records       []record
	highWatermark int64
	delivery      int64
}

func newBuffer(s *inputSettings, unread map[topicPartition]int64, overhead int, log *service.Logger) *buffer {
	return &buffer{
		inputSettings: s, log: log, overhead: overhead, unread: unread,
		takeable: make(chan struct{}, 1), roomy: make(chan struct{}, 1), reachedEnd: make(chan struct{}, 1),
		partitions: map[topicPartition]*partition{},
	}
}

func (b *buffer) measure(r record) (offset int64, cost int) { return r.offset, b.cost(r.size(), 1) }

// cost counts bytes twice, since an output holds them again once they are encoded.
func (b *buffer) cost(bytes, records int) int { return 2*bytes + records*b.overhead }

// add starts a partition. The caller holds mu.
func (b *buffer) add(name topicPartition, lease *origin.Lease) *partition {
	p := &partition{
		name: name, origin: &origin.Partition{Source: name.topic, Index: name.index, Lease: lease},
		queue:   gate.NewQueue(fmt.Sprintf("Topic %q partition %d", name.topic, name.index), b.log, b.measure),
		fetched: noOffset, acknowledged: noOffset, committed: noOffset,
	}
	b.partitions[name], b.turn = p, append(b.turn, p)
	return p
}

// waiting returns the cost of the records that are not out, apart for the partitions that were nacked. The caller holds mu.
func (b *buffer) waiting() (moving, halted int) {
	for _, p := range b.turn {
		if p.nacked {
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
	for {
		b.mu.Lock()
		moving, _ := b.waiting()
		b.mu.Unlock()
		if moving < batchCost() || !wait.Until(ctx, time.Hour, b.roomy) {
			return ctx.Err() == nil
		}
	}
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
	nudge(b.takeable)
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
	if id := string(topic.TopicID[:]); topic.TopicID != [16]byte{} && id != p.origin.Identity {
		identified := *p.origin
		identified.Identity, p.origin = id, &identified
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
		if nudge(b.reachedEnd); b.group == "" {
			delete(b.unread, p.name)
		}
	}
}

// take waits for the next batch.
func (b *buffer) take(ctx context.Context) ([]run, error) {
	for {
		b.mu.Lock()
		runs, again := b.takeRuns()
		finished := b.stopAtEnd && len(b.unread) == 0
		b.mu.Unlock()
		switch {
		case len(runs) > 0:
			nudge(b.roomy)
			return runs, nil
		case finished:
			return nil, service.ErrEndOfInput
		case !wait.Until(ctx, again, b.takeable):
			return nil, ctx.Err()
		}
	}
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
		if p.idle != nil || p.nacked && len(runs) > 0 {
			continue
		}
		// A little more is better than a remainder, which would keep its whole fetch in memory.
		records, paused := p.queue.Take(cost + cost/8)
		if paused > 0 {
			again = min(again, paused)
		}
		if len(records) == 0 {
			continue
		}
		n := 0
		for ; n < len(records) && (n == 0 || count > 0 && bytes >= records[n].size()); n++ {
			count, bytes, p.outCost = count-1, bytes-records[n].size(), p.outCost+b.cost(records[n].size(), 1)
		}
		p.queue.Shorten(n)
		b.deliveries++
		runs, b.outCost = append(runs, run{p, p.origin, records[:n], p.highWatermark, b.deliveries}), b.outCost+p.outCost
		if cost -= p.outCost; p.nacked || p.queue.Len() > n || min(cost, count, bytes) <= 0 {
			break
		}
	}
	for _, r := range runs {
		b.turn = append(slices.DeleteFunc(b.turn, func(p *partition) bool { return p == r.partition }), r.partition)
	}
	return runs, again
}

func (b *buffer) settle(client *kgo.Client, runs []run, nack error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, r := range runs {
		p := r.partition
		b.outCost, p.outCost = b.outCost-p.outCost, 0
		if nack == nil {
			p.acknowledged = r.records[len(r.records)-1].offset + 1
		}
		if p.queue.Settle(nack); p.idle != nil {
			close(p.idle)
			continue
		}
		b.advance(p)
		// It stays apart until the records held at the nack are gone, since a bad one may still be among them.
		switch nacked := nack != nil || p.nacked && p.queue.Len() > 0; {
		case nacked && !p.nacked:
			client.PauseFetchPartitions(p.name.asMap())
			p.nacked = true
		case !nacked && p.nacked:
			client.ResumeFetchPartitions(p.name.asMap())
			p.nacked = false
		}
	}
	nudge(b.takeable)
	nudge(b.roomy)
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

// close notes that no run will be settled any more, and describes the partitions that are halted.
func (b *buffer) close() (halted []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	for _, p := range b.turn {
		if p.nacked {
			halted = append(halted, fmt.Sprintf("topic %q partition %d was halted at offset %d", p.name.topic, p.name.index, p.acknowledged))
		}
	}
	return halted
}
