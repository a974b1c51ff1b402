package kafka

import (
	"context"
	"slices"

	"github.com/connect/connect/internal/delivery"
)

// These methods change which partitions a buffer has, as the group decides.

func eachPartition(partitions map[string][]int32, visit func(topicPartition)) {
	for topic, indexes := range partitions {
		for _, index := range indexes {
			visit(topicPartition{topic, index})
		}
	}
}

func (b *buffer) gain(partitions map[string][]int32, deadline *delivery.Deadline) {
	b.mu.Lock()
	defer b.mu.Unlock()
	eachPartition(partitions, func(name topicPartition) { b.add(name, delivery.NewLease(deadline)) })
}

// startAt sets where a partition resumes, before anything of it is fetched.
func (b *buffer) startAt(name topicPartition, offset int64, committed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.partitions[name]; p != nil {
		if p.acknowledged = offset; committed {
			p.committed = offset
		}
	}
}

// retire stops handing out the partitions.
func (b *buffer) retire(partitions map[string][]int32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	eachPartition(partitions, func(name topicPartition) {
		if p := b.partitions[name]; p != nil {
			p.retired = true
		}
	})
}

// awaitRetired returns once no retired partition has a run out, or ctx ends.
func (b *buffer) awaitRetired(ctx context.Context) {
	_ = b.source.Changed.Await(ctx, func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.closed || !slices.ContainsFunc(b.turn, func(p *partition) bool { return p.retired && p.queue.Busy() })
	})
}

// lose ends the leases of retired partitions and forgets their records.
func (b *buffer) lose(partitions map[string][]int32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	eachPartition(partitions, func(name topicPartition) {
		if p := b.partitions[name]; p != nil {
			p.queue.Release()
			delete(b.partitions, name)
			b.turn = slices.DeleteFunc(b.turn, func(other *partition) bool { return other == p })
		}
	})
	b.source.Changed.Notify()
}

// uncommitted returns the acknowledged offsets that the group does not have yet.
func (b *buffer) uncommitted() map[topicPartition]int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	offsets := map[topicPartition]int64{}
	for name, p := range b.partitions {
		if p.acknowledged != p.committed {
			offsets[name] = p.acknowledged
		}
	}
	return offsets
}

// noteCommitted records an offset that the group has, from us or from another member.
func (b *buffer) noteCommitted(name topicPartition, offset int64, ours bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.partitions[name]; p != nil && ours {
		p.committed = offset
	}
	if end, unread := b.unread[name]; unread && offset >= end {
		delete(b.unread, name)
		b.source.Changed.Notify()
	}
}

// awaitsOthers reports whether stop_at_end has only other members' work left to wait for.
func (b *buffer) awaitsOthers() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, end := range b.unread {
		if p := b.partitions[name]; p != nil && p.acknowledged < end {
			return false
		}
	}
	return len(b.unread) > 0
}
