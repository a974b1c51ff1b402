package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	startRuns = 5
	// softLimit is what connect gives itself in a container of 128 MiB.
	softLimit = "102MiB"

	// A steady stream goes out in bursts, each stamped as it is sent.
	burstPeriod     = 5 * time.Millisecond
	probesPerSecond = 50
	// warmUpPercent of a steady stream is not probed.
	warmUpPercent = 40
)

func limitsSuite() []scenario {
	return []scenario{
		{"start", widthCluster, measureStart},
		steady("latency", 20_000, 25*time.Second, true),
		steady("memory-steady", 1000, 15*time.Second, false),
		comparing(widthCluster, updating("memory-flat", orders(600_000)), updating("memory-flat", orders(6_000_000))),
		{"memory-limit", widthCluster, measureUnderLimit},
	}
}

func measureStart(ctx context.Context, r *rig) error {
	var waits []time.Duration
	input := someOrders
	input.most = smallSize
	j := writing("start", input, func(ctx context.Context, r *rig, d dataset, l *launch) error {
		probe := r.newProbe(ctx)
		var first []byte
		for _, first = range r.records(d) {
			break
		}
		l.drive = func(ctx context.Context) error {
			launched := time.Now() // drive is called as soon as the process exists
			if err := probe(ctx, first); err != nil {
				return err
			}
			waits = append(waits, time.Since(launched))
			return r.awaitOrders(ctx, d.size(r.scale))
		}
		return fromFile(ctx, r, d, l)
	})
	for range startRuns {
		if _, err := r.measure(ctx, j, r.connectSide(r.settings)); err != nil {
			return err
		}
	}
	line(j.name, "connect", "launch to first stored row: median %v, slowest %v, of %d runs", percentile(waits, 50), percentile(waits, 100), len(waits))
	return nil
}

func measureUnderLimit(ctx context.Context, r *rig) error {
	j := writing("memory-limit", orders(600_000), func(ctx context.Context, r *rig, d dataset, l *launch) error {
		if r.cgroup == "" {
			line("memory-limit", "", "no -cgroup, so GOMEMLIMIT=%s stands in for a container of 128 MiB; nothing enforces it", softLimit)
			l.variables["GOMEMLIMIT"] = softLimit
		} else {
			members := filepath.Join(r.cgroup, "cgroup.procs")
			if _, err := os.Stat(members); err != nil {
				return fmt.Errorf("-cgroup must name a cgroup's folder: %w", err)
			}
			line("memory-limit", "", "in the cgroup %s", r.cgroup)
			// The process must be inside before it starts, when it reads its limit.
			l.binary.Launcher = []string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, members}
		}
		return fromKafka(ctx, r, d, l)
	})
	_, err := r.compare(ctx, j)
	return err
}

// steady runs write at a fixed rate, and times sampled records from their Kafka timestamp until a Get finds their row.
func steady(name string, rate int, length time.Duration, flink bool) scenario {
	return scenario{name, widthCluster, func(ctx context.Context, r *rig) error {
		var latencies string
		j := writing(name, orders(rate*int(length.Seconds())), func(ctx context.Context, r *rig, d dataset, l *launch) error {
			topic, probe := l.variables["GROUP"], r.newProbe(ctx)
			l.input, l.variables["TOPIC"] = fmt.Sprintf(kafkaInput, false), topic
			l.drive = func(ctx context.Context) (err error) {
				latencies, err = r.stream(ctx, topic, d, rate, probe)
				return err
			}
			return r.kafka.CreateTopic(ctx, topic, defaultPartitions)
		})
		j.sqlEdits = map[string]string{"'scan.bounded.mode' = 'latest-offset',": ""}
		s, err := r.measure(ctx, j, r.connectSide(r.settings))
		if err != nil {
			return err
		}
		line(name, "connect", "%s; %.2f s client CPU, peak %d MB", latencies, s.CPU.Seconds(), s.PeakRSS>>20)
		if !flink || !r.flink {
			return nil
		}
		if _, err = r.measure(ctx, j, r.flinkSide); err == nil {
			line(name, "Flink", "%s", latencies)
		}
		return err
	}}
}

// stream produces a dataset at a rate, waits until it is stored, and describes the latencies.
func (r *rig) stream(ctx context.Context, topic string, d dataset, rate int, await probe) (string, error) {
	producer, err := r.producer(kgo.ProducerLinger(0))
	if err != nil {
		return "", err
	}
	defer producer.Close()
	var (
		mu        sync.Mutex // guards latencies
		latencies []time.Duration
		start     time.Time
	)
	probes, probing := errgroup.WithContext(ctx)
	produced, sent, total := kgo.AbortingFirstErrPromise(producer), 0, d.size(r.scale)
	for key, value := range r.records(d) {
		if time.Since(start) < time.Duration(sent)*time.Second/time.Duration(rate) {
			time.Sleep(burstPeriod)
		}
		stamp := time.Now()
		producer.Produce(ctx, &kgo.Record{Topic: topic, Key: key, Value: value, Timestamp: stamp}, produced.Promise())
		if sent == 0 { // the stream starts once the client is up
			if err := await(ctx, value); err != nil {
				return "", err
			}
			start = time.Now()
		}
		// Counting from the end samples at least one record. The extra 1 moves the sample through the bursts.
		if sent++; sent*100 > total*warmUpPercent && (total-sent)%(rate/probesPerSecond+1) == 0 {
			probes.Go(func() error {
				err := await(probing, value)
				mu.Lock()
				defer mu.Unlock()
				latencies = append(latencies, time.Since(stamp))
				return err
			})
		}
		if probing.Err() != nil {
			break
		}
	}
	reached := float64(sent) / time.Since(start).Seconds()
	if err := probes.Wait(); err != nil {
		return "", err
	}
	if err := produced.Err(); err != nil {
		return "", err
	}
	if err := r.awaitOrders(ctx, total); err != nil {
		return "", err
	}
	return fmt.Sprintf("at %.0f messages/s: p50 %v, p99 %v, of %d samples", reached, percentile(latencies, 50), percentile(latencies, 99), len(latencies)), nil
}

// A probe returns once an order's row can be read.
type probe func(ctx context.Context, order []byte) error

func (r *rig) newProbe(ctx context.Context) probe {
	reader := newReader(r.hbase.Quorum, ordersTable.name, map[string][]string{"o": {"status"}})
	context.AfterFunc(ctx, reader.Close)
	return func(ctx context.Context, value []byte) error {
		var o order
		if err := json.Unmarshal(value, &o); err != nil {
			return err
		}
		return poll(ctx, func() (found bool, err error) {
			err = reader.get(ctx, []string{o.ID}, func(string) { found = true })
			return found, err
		})
	}
}

func (r *rig) awaitOrders(ctx context.Context, count int) error {
	return poll(ctx, func() (bool, error) {
		stored, err := r.hbase.Witness.Digest(ctx, ordersTable.name)
		return stored.Rows >= int64(count), err
	})
}

func percentile(times []time.Duration, p int) time.Duration {
	slices.Sort(times)
	return times[(len(times)*p+99)/100-1].Round(100 * time.Microsecond)
}
