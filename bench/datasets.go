package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/tests/workload"
)

// records are Kafka keys and JSON values.
type records = iter.Seq2[[]byte, []byte]

type dataset struct {
	name     string
	count    int // at scale 1
	most     int // at any scale; 0 for no cap
	generate func(customers, count int, seed uint64) records

	partitions int // default 8
	zstd       bool
}

func (d dataset) size(scale float64) int {
	scaled := max(1, int(float64(d.count)*scale))
	return min(scaled, cmp.Or(d.most, scaled))
}

func orders(count int) dataset {
	return dataset{name: "orders", count: count, generate: workload.Orders}
}

func customers(count int) dataset {
	return dataset{name: "customers", count: count, generate: func(_, count int, seed uint64) records { return workload.Customers(count, seed) }}
}

// ordersBy has pick choose the nth order's customer. Those below known exist.
func ordersBy(name string, count int, pick func(random *rand.Rand, n, known int) int) dataset {
	return dataset{name: name, count: count, generate: func(known, count int, seed uint64) records {
		return workload.OrdersBy(func(random *rand.Rand, n int) int { return pick(random, n, known) }, count, seed)
	}}
}

// shaped is a dataset from a generator that takes a width, such as a number of fields.
func shaped(name string, count, width int, generate func(width, count int, seed uint64) records) dataset {
	return dataset{name: name, count: count, generate: func(_, count int, seed uint64) records { return generate(width, count, seed) }}
}

func changes(name string, count, deletePercent int) dataset {
	return dataset{name: name, count: count, generate: func(_, count int, seed uint64) records {
		return workload.Changes(workload.Orders(count, count, seed), deletePercent, seed)
	}}
}

// liveKeys counts the keys whose last record is no Debezium delete.
func liveKeys(input records) int64 {
	live := map[string]struct{}{}
	for key, value := range input {
		if bytes.HasPrefix(value, []byte(`{"op":"d"`)) {
			delete(live, string(key))
		} else {
			live[string(key)] = struct{}{}
		}
	}
	return int64(len(live))
}

func (r *rig) known() int { return customers(r.cluster.customers).size(r.scale) }

func (r *rig) records(d dataset) records {
	return d.generate(r.known(), d.size(r.scale), r.seed+r.cluster.seedOffset)
}

// storeOnce names a dataset, and calls store unless that has succeeded for the name before.
func (r *rig) storeOnce(d dataset, form string, store func(name string) error) (string, error) {
	name := fmt.Sprintf("%s-%d-%d-%d-%s", d.name, d.size(r.scale), r.known(), r.cluster.seedOffset, form)
	if r.stored[name] {
		return name, nil
	}
	err := store(name)
	r.stored[name] = err == nil
	return name, err
}

// topic returns a topic that holds the dataset.
func (r *rig) topic(ctx context.Context, d dataset) (string, error) {
	partitions, compression := cmp.Or(d.partitions, defaultPartitions), kgo.NoCompression()
	if d.zstd {
		compression = kgo.ZstdCompression()
	}
	return r.storeOnce(d, fmt.Sprintf("%d-%t", partitions, d.zstd), func(name string) (err error) {
		kafka := *r.kafka
		kafka.Client, err = r.producer(kgo.ProducerBatchCompression(compression))
		if err != nil {
			return err
		}
		defer kafka.Client.Close()
		return kafka.FillTopic(ctx, name, partitions, r.records(d))
	})
}

const defaultPartitions = 8

func (r *rig) producer(option kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(kgo.SeedBrokers(r.kafka.Addr()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MaxBufferedRecords(100_000), kgo.ProducerBatchMaxBytes(1<<20), option)
}

// lines returns the path of a file that holds the dataset's values.
func (r *rig) lines(d dataset) (string, error) {
	name, err := r.storeOnce(d, "lines", func(name string) error {
		file, err := os.Create(filepath.Join(r.bed.Dir, name))
		if err != nil {
			return err
		}
		w := bufio.NewWriter(file)
		for _, value := range r.records(d) {
			_, _ = w.Write(append(value, '\n')) // Flush reports any error
		}
		return errors.Join(w.Flush(), file.Close())
	})
	return filepath.Join(r.bed.Dir, name), err
}
