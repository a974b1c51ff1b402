package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/wait"
)

const (
	// maxHandOver is the longest that a rebalance waits for a batch in flight. After that its next owner repeats it.
	maxHandOver = 5 * time.Second
	othersPoll  = 500 * time.Millisecond
	retryPause  = 100 * time.Millisecond
)

// A member is this input's part in its consumer group: it follows assignments, commits, and keeps the lease.
type member struct {
	*inputSettings
	buffer   *buffer
	log      *service.Logger
	deadline delivery.Deadline
	assigned wait.Signal // notified so that new partitions need not wait for the next heartbeat
	client   *kgo.Client // set by the first assignment, for resolveStarts, which follows it

	commitMu sync.Mutex // keeps an older offset from landing after a newer one
}

func newMember(s *inputSettings, b *buffer, log *service.Logger) *member {
	return &member{inputSettings: s, buffer: b, log: log}
}

func (m *member) opts() []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumerGroup(m.group), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(m.sessionTimeout), kgo.RebalanceTimeout(m.rebalanceTimeout), kgo.HeartbeatInterval(m.heartbeatInterval),
		kgo.OnPartitionsAssigned(m.onAssigned), kgo.AdjustFetchOffsetsFn(m.resolveStarts),
		kgo.OnPartitionsRevoked(m.onRevoked), kgo.OnPartitionsLost(m.onLost),
	}
}

func (m *member) onAssigned(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
	m.client = client
	m.buffer.gain(partitions, &m.deadline)
	m.assigned.Notify()
	if len(partitions) > 0 {
		m.log.Infof("Assigned partitions %v", partitions)
	}
}

// resolveStarts turns start_offset into offsets that get committed. Otherwise `latest` would point somewhere else after
// a restart, and skip what had arrived in between.
func (m *member) resolveStarts(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	var starts kadm.ListedOffsets
	for topic, partitions := range offsets {
		for index, offset := range partitions {
			name := topicPartition{topic, index}
			if offset != m.startOffset() {
				m.buffer.startAt(name, offset.EpochOffset().Offset, true)
				continue
			}
			if m.start == startCommitted {
				continue
			}
			if starts == nil {
				var err error
				starts, err = m.listStarts(ctx, kadm.NewClient(m.client), slices.Collect(maps.Keys(offsets)))
				if err := errors.Join(err, starts.Error()); err != nil {
					return nil, err
				}
			}
			if start, found := starts.Lookup(topic, index); found {
				partitions[index] = kgo.NewOffset().At(start.Offset)
				m.buffer.startAt(name, start.Offset, false)
			}
		}
	}
	m.buffer.commitDue.Notify()
	return offsets, nil
}

func (m *member) onRevoked(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	if len(partitions) == 0 {
		return
	}
	patience, cancel := context.WithTimeout(ctx, min(maxHandOver, m.rebalanceTimeout/4))
	defer cancel()
	m.buffer.retire(partitions)
	m.buffer.awaitRetired(patience)
	ctx, cancel = context.WithTimeout(ctx, min(maxHandOver, m.rebalanceTimeout/4))
	defer cancel()
	if err := m.commit(ctx, client); err != nil {
		m.log.Warnf("Could not commit before giving up partitions, so their next owner repeats some messages: %v", err)
	}
	m.release(client, partitions)
}

func (m *member) onLost(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
	if len(partitions) > 0 {
		m.log.Warnf("Lost partitions %v without a hand-over; their next owner repeats what was not committed", partitions)
	}
	m.buffer.retire(partitions)
	m.release(client, partitions)
}

func (m *member) release(client *kgo.Client, partitions map[string][]int32) {
	m.buffer.lose(partitions)
	client.ResumeFetchPartitions(partitions) // a pause would outlast the assignment
}

func (m *member) commitRegularly(ctx context.Context, client *kgo.Client) {
	var reported time.Time
	period := min(m.commitPeriod, othersPoll)
	for due := m.buffer.commitDue.Next(); wait.Until(ctx, period, due); {
		due = m.buffer.commitDue.Next()
		err := m.commit(ctx, client)
		if err != nil && ctx.Err() == nil && !errors.Is(err, kerr.RebalanceInProgress) && time.Since(reported) > repeatAfter {
			reported = time.Now()
			m.log.Warnf("Committing offsets failed, and will be tried again: %v", err)
		}
		period = m.commitPeriod
		if m.buffer.awaitsOthers() {
			period = min(period, othersPoll)
			committed, _ := m.listCommitted(ctx, kadm.NewClient(client))
			for name, offset := range committed {
				m.buffer.noteCommitted(name, offset, false)
			}
		}
	}
}

func (m *member) commit(ctx context.Context, client *kgo.Client) (err error) {
	m.commitMu.Lock()
	defer m.commitMu.Unlock()
	offsets, request := m.buffer.uncommitted(), byTopic[kgo.EpochOffset]{}
	if len(offsets) == 0 {
		return nil
	}
	for name, offset := range offsets {
		request.set(name, kgo.EpochOffset{Epoch: -1, Offset: offset})
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	client.CommitOffsetsSync(ctx, request, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
		if err = failure; err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				name := topicPartition{topic.Topic, p.Partition}
				if refusal := kerr.ErrorForCode(p.ErrorCode); refusal != nil {
					err = refusal
				} else if offset, sent := offsets[name]; sent {
					m.buffer.noteCommitted(name, offset, true)
				}
			}
		}
	})
	return err
}

// renewLease sends heartbeats of its own, because the client does not tell how its heartbeats went. One that succeeds
// shows that we were a member, with no rebalance under way, after it was sent. From then the group must wait out the
// session or the rebalance before it gives our partitions away.
func (m *member) renewLease(ctx context.Context, client *kgo.Client) {
	term := min(m.sessionTimeout, m.rebalanceTimeout)
	term -= term / 5 // for the clocks' rates, and HBase's servers' skew
	next := retryPause
	for assigned := m.assigned.Next(); wait.Until(ctx, next, assigned); {
		assigned = m.assigned.Next()
		next = retryPause
		heartbeat := kmsg.NewPtrHeartbeatRequest()
		heartbeat.Group = m.group
		heartbeat.MemberID, heartbeat.Generation = client.GroupMetadata()
		if heartbeat.MemberID == "" {
			continue
		}
		sent := time.Now()
		if response, err := heartbeat.RequestWith(ctx, client); err == nil && response.ErrorCode == 0 {
			m.deadline.Set(sent.Add(term))
			next = m.heartbeatInterval
		}
	}
}
