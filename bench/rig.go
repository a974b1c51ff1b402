package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/tests/testbed"
	"github.com/connect/connect/tests/workload"
)

// A rig is the servers, loaded with data and warm.
type rig struct {
	options
	bed     *testbed.Bed
	binary  *testbed.Connect
	hbase   *testbed.HBase
	kafka   *testbed.Kafka
	witness *testbed.Witness
}

func newRig(ctx context.Context, bed *testbed.Bed, o options) (*rig, error) {
	r := &rig{options: o, bed: bed}
	progress("Building connect, starting HBase and Kafka, and filling the topics...")
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	r.witness = r.hbase.Witness
	progress("Loading %d customers...", customers.size(o.scale))
	if err := r.loadCustomers(ctx); err != nil {
		return nil, err
	}
	progress("Warming the region server...")
	if _, err := r.measure(ctx, warmUp, r.connectSide(nil)); err != nil {
		return nil, err
	}
	if o.flink {
		if _, err := r.measure(ctx, warmUp, r.flinkSide); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *rig) start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		r.binary, err = r.bed.BuildConnect(ctx, false)
		return err
	})
	group.Go(func() (err error) {
		r.hbase, err = r.bed.StartHBase(ctx, testbed.HBaseOptions{FullSpeed: true, HeapMB: 4096, SessionTimeout: 90 * time.Second})
		return err
	})
	group.Go(func() (err error) {
		if r.kafka, err = r.bed.StartKafka(ctx, testbed.KafkaOptions{FullSpeed: true}); err != nil {
			return err
		}
		known := customers.size(r.scale)
		err = r.kafka.FillTopic(ctx, customers.topic, partitions, workload.Customers(known, r.seed))
		for _, d := range []dataset{orders, fewOrders, warmUpOrders} {
			err = errors.Join(err, r.kafka.FillTopic(ctx, d.topic, partitions, workload.Orders(known, d.size(r.scale), r.seed)))
		}
		return err
	})
	return group.Wait()
}

func (r *rig) loadCustomers(ctx context.Context) error {
	if err := r.create(ctx, customersTable); err != nil {
		return err
	}
	if _, err := r.runConnect(ctx, "examples/load_customers.yaml", customers, nil); err != nil {
		return err
	}
	if err := r.witness.Flush(ctx, customersTable.name); err != nil {
		return err
	}
	stored, err := r.witness.Digest(ctx, customersTable.name)
	if want := customers.size(r.scale); err == nil && stored.Rows != int64(want) {
		return fmt.Errorf("%s holds %d rows instead of %d", customersTable.name, stored.Rows, want)
	}
	return err
}

func (r *rig) create(ctx context.Context, t *table) error {
	return r.witness.Create(ctx, t.name, t.families, t.splits...)
}

// variables fill in a job's files. Each run gets a new consumer group.
func (r *rig) variables(input dataset) map[string]string {
	return map[string]string{"ZOOKEEPER": r.hbase.Quorum, "KAFKA": r.kafka.Addr(), "TOPIC": input.topic, "GROUP": "bench-" + rand.Text()}
}

func (r *rig) runConnect(ctx context.Context, file string, input dataset, settings []string) (*testbed.Process, error) {
	// A pipeline waits out any outage, so only a deadline ends a stuck run.
	ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(r.scale*float64(10*time.Minute)))
	defer cancel()
	process, err := r.binary.RunFile(filepath.Join(r.binary.Root, file), r.variables(input), settings...)
	if err != nil {
		return nil, err
	}
	defer process.Kill()
	return process, process.Succeed(ctx)
}
