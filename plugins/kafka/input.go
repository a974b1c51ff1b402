package kafka

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/wait"
)

const (
	connectTimeout = 15 * time.Second
	closeTimeout   = 5 * time.Second
)

// An input reads Kafka. Connect starts its goroutines, which fetch, commit, renew the lease and measure the lag. Close
// ends and awaits them.
type input struct {
	*inputSettings
	connection connection
	log        *service.Logger
	lag        *service.MetricGauge
	source     *delivery.Source
	speedups   plan.Speedups

	client *kgo.Client // nil until Connect succeeds
	buffer *buffer
	member *member // nil without a group

	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (*input, error) {
	s, err := parseInputSettings(conf)
	if err != nil {
		return nil, err
	}
	source := delivery.NewSource(conf, res)
	in := &input{
		inputSettings: s,
		log:           res.Logger(),
		lag:           res.Metrics().NewGauge("redpanda_lag", "topic", "partition"),
		source:        source,
		speedups:      source.Advice().Speedups,
	}
	if s.stopAtEnd {
		source.BeginJob("its Kafka topics")
	}
	if in.connection, err = parseConnection(conf); err != nil {
		return nil, err
	}
	in.connection.opts = append(in.connection.opts, kgo.WithLogger(newLogger(in.log)))
	in.life, in.end = context.WithCancel(context.Background())
	return in, nil
}

func (in *input) Connect(ctx context.Context) error {
	if in.source.Aborted() != nil {
		return in.source.End(ctx, nil)
	}
	ends, err := in.survey(ctx)
	if err != nil {
		return service.NewErrBackOff(err, 5*time.Second)
	}
	in.buffer = newBuffer(in.inputSettings, ends, in.overhead(), in.source)
	sizer := newFetchSizer(in.inputSettings, in.buffer)
	opts := slices.Concat(in.connection.opts, in.opts, in.topics.opts(in.startOffset()), sizer.opts(), []kgo.Opt{
		kgo.ConsumeStartOffset(in.startOffset()),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), // after retention has passed us, skip no more than it took
		kgo.KeepControlRecords(),                          // a transaction's marker can be the last offset
	})
	if in.group != "" {
		in.member = newMember(in.inputSettings, in.buffer, in.log)
		opts = append(opts, in.member.opts()...)
	}
	if in.client, err = kgo.NewClient(opts...); err != nil {
		return service.NewErrBackOff(err, time.Minute)
	}
	in.work.Go(func() { in.fetch(in.life, sizer) })
	in.work.Go(func() { in.measureLag(in.life) })
	if in.member != nil {
		in.work.Go(func() { in.member.commitRegularly(in.life, in.client) })
		in.work.Go(func() { in.member.renewLease(in.life, in.client) })
	}
	return nil
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	runs, err := in.buffer.take(ctx)
	if err != nil {
		return nil, nil, err
	}
	return in.messages(runs), func(_ context.Context, nack error) error {
		in.buffer.settle(in.client, runs, in.source.ReadNack(nack))
		return nil
	}, nil
}

func (in *input) measureLag(ctx context.Context) {
	for wait.Sleep(ctx, in.lagPeriod) == nil {
		positions := in.buffer.positions()
		var topics []string
		for p := range positions {
			topics = append(topics, p.topic)
		}
		if len(topics) == 0 {
			continue
		}
		slices.Sort(topics)
		ends, _ := in.listEnds(ctx, kadm.NewClient(in.client), slices.Compact(topics)) // fetching reports any trouble
		for p, position := range positions {
			if end, found := ends.Lookup(p.topic, p.index); found && end.Err == nil {
				in.lag.Set(max(end.Offset-position, 0), p.topic, strconv.Itoa(int(p.index)))
			}
		}
	}
}

// Close commits what was acknowledged and leaves the group.
func (in *input) Close(ctx context.Context) error {
	defer in.connection.close()
	in.end()
	in.work.Wait()
	in.source.Close()
	if in.client == nil {
		return nil
	}
	defer in.client.CloseAllowingRebalance()
	in.buffer.close()
	if in.member == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if err := in.member.commit(ctx, in.client); err != nil {
		in.log.Errorf("The last commit failed, so the next run repeats some messages: %v", err)
	}
	in.client.AllowRebalance()
	if err := in.client.LeaveGroupContext(ctx); err != nil {
		return fmt.Errorf("leaving the group: %w", err)
	}
	return nil
}
