//go:build integration

package faults

import (
	"fmt"
	"iter"
	"maps"
)

// A topic is a Kafka topic, and the group that reads it.
type topic struct {
	t           *trial
	name, group string
}

func (t *trial) newTopic(partitions int) topic {
	name := unique("topic")
	t.must(t.kafka.CreateTopic(t.ctx(), name, partitions))
	return topic{t, name, name}
}

// into is the variables of a pipeline from the topic to a table.
func (p topic) into(table string) variables {
	return variables{"TOPIC": p.name, "GROUP": p.group, "TABLE": table}
}

func (p topic) produce(records iter.Seq2[[]byte, []byte]) {
	p.t.must(p.t.kafka.Produce(p.t.ctx(), p.name, records))
}

// set produces one value for each key, as upsertPipeline reads it.
func (p topic) set(value string, keys ...string) {
	p.produce(func(yield func(key, value []byte) bool) {
		for _, key := range keys {
			yield([]byte(key), fmt.Appendf(nil, `{"key":%q,"value":%q}`, key, value))
		}
	})
}

type offsets map[int32]int64

func (o offsets) total() (sum int64) {
	for offset := range maps.Values(o) {
		sum += offset
	}
	return sum
}

func (o offsets) reach(goal offsets) bool {
	for partition, offset := range goal {
		if o[partition] < offset {
			return false
		}
	}
	return true
}

// ask repeats a question, since a broker that has just started refuses some.
func (p topic) ask(question func() (map[int32]int64, error)) (answer offsets) {
	p.t.await("the broker answers", func() bool {
		var err error
		answer, err = question()
		return err == nil
	})
	return answer
}

func (p topic) ends() offsets {
	return p.ask(func() (map[int32]int64, error) { return p.t.kafka.EndOffsets(p.t.Context(), p.name) })
}

func (p topic) committed() offsets {
	return p.ask(func() (map[int32]int64, error) { return p.t.kafka.Committed(p.t.Context(), p.group, p.name) })
}

// drain waits until the group has committed what the topic holds now.
func (p topic) drain() {
	p.t.Helper()
	ends := p.ends()
	p.t.await("the group has committed what was produced", func() bool { return p.committed().reach(ends) })
}

// awaitMembers waits until so many members share the partitions.
func (p topic) awaitMembers(n int) {
	p.t.Helper()
	p.t.await(fmt.Sprintf("%d members have partitions", n), func() bool {
		groups, err := p.t.kafka.Admin.DescribeGroups(p.t.Context(), p.group)
		group, owners := groups[p.group], 0
		for _, member := range group.Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				owners++
			}
		}
		return err == nil && (n == 0 || group.State == "Stable") && owners == n && len(group.Members) == n
	})
}
