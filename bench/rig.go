package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/tests/testbed"
)

// A cluster describes HBase servers and the customers that they hold.
type cluster struct {
	name       string
	customers  int // at scale 1
	seedOffset uint64
	servers    int
	proxied    bool
	// secure changes the servers' options, and returns the fields that a component then needs.
	secure    func(context.Context, *testbed.Bed, *testbed.HBaseOptions) (edits, error)
	warmFlink bool
	settle    time.Duration // the longest wait for idle servers before a run
	timeout   time.Duration // of a scenario
}

// A rig is the binary, Kafka, and one cluster at a time.
type rig struct {
	options
	bed     *testbed.Bed
	binary  *testbed.Connect
	kafka   *testbed.Kafka
	stored  map[string]bool           // topics and files
	twins   map[string]testbed.Digest // on this cluster
	results []result                  // of the main suite

	cluster    *cluster
	clusterBed *testbed.Bed
	clusterErr error // why it did not start
	hbase      *testbed.HBase
	security   edits
}

func newRig(ctx context.Context, bed *testbed.Bed, o options) (*rig, error) {
	r := &rig{options: o, bed: bed, stored: map[string]bool{}}
	progress("Building connect and starting Kafka...")
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		r.binary, err = bed.BuildConnect(ctx, false)
		return err
	})
	group.Go(func() (err error) {
		r.kafka, err = bed.StartKafka(ctx, testbed.KafkaOptions{FullSpeed: true})
		return err
	})
	return r, group.Wait()
}

// play runs a scenario. A pipeline waits out any outage, so only a deadline ends a stuck one.
func (r *rig) play(ctx context.Context, s scenario) error {
	if r.cluster != s.cluster {
		r.stopCluster()
		r.cluster = s.cluster
		r.clusterErr = r.startCluster(ctx)
	}
	if r.clusterErr != nil {
		return fmt.Errorf("the %s cluster did not start: %w", r.cluster.name, r.clusterErr)
	}
	ctx, cancel := context.WithTimeout(ctx, r.stretch(r.cluster.timeout)*time.Duration(r.repeat))
	defer cancel()
	err := s.run(ctx, r)
	if slices.ContainsFunc(r.hbase.RegionServers, func(s *testbed.Server) bool { return !s.Process().Running() }) {
		r.stopCluster() // the next scenario gets a new one
	}
	return err
}

func (r *rig) stretch(d time.Duration) time.Duration {
	return time.Duration(float64(d) * max(1, r.scale))
}

func (r *rig) stopCluster() {
	if r.clusterBed != nil {
		r.clusterBed.Close()
	}
	r.cluster = nil
}

// startCluster leaves the servers loaded with customers, and warm.
func (r *rig) startCluster(ctx context.Context) (err error) {
	c := r.cluster
	progress("Starting the %s cluster, with %d customers...", c.name, r.known())
	r.security, r.twins = nil, map[string]testbed.Digest{}
	if r.clusterBed, err = testbed.New(); err != nil {
		return err
	}
	o := testbed.HBaseOptions{FullSpeed: true, RegionServers: c.servers, HeapMB: 4096 / c.servers, SessionTimeout: 90 * time.Second, Proxied: c.proxied}
	if c.secure != nil {
		if r.security, err = c.secure(ctx, r.clusterBed, &o); err != nil {
			return err
		}
	}
	// The first start fetches jars, which can take any time.
	if r.hbase, err = r.clusterBed.StartHBase(ctx, o); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, r.stretch(2*c.timeout))
	defer cancel()
	load := job{name: "load", input: customers(c.customers), output: customersTable}
	if _, err := r.measure(ctx, load, r.connectSide(nil)); err != nil {
		return err
	}
	if err := r.hbase.Witness.Flush(ctx, customersTable.name); err != nil {
		return err
	}
	if _, err = r.measure(ctx, warmUp, r.connectSide(nil)); err == nil && r.flink && c.warmFlink {
		_, err = r.measure(ctx, warmUp, r.flinkSide)
	}
	return err
}

// create makes an empty table, with regions on every server.
func (r *rig) create(ctx context.Context, t *table) error {
	if err := r.hbase.Witness.Create(ctx, t.name, t.families, t.splits...); err != nil {
		return err
	}
	regions, err := r.hbase.Witness.Regions(ctx, t.name)
	if err != nil {
		return err
	}
	for _, server := range r.hbase.RegionServers {
		if !slices.ContainsFunc(regions, func(region testbed.Region) bool { return region.Server == server }) {
			return fmt.Errorf("%s has no region on %s", t.name, server.Addr())
		}
	}
	return nil
}

func (r *rig) serverCPU() (total time.Duration) {
	for _, server := range r.hbase.RegionServers {
		total += server.CPU()
	}
	return total
}

// awaitIdle waits for compactions and the JIT compiler to finish.
func (r *rig) awaitIdle() {
	const window = 500 * time.Millisecond
	for range r.cluster.settle / window {
		before := r.serverCPU()
		time.Sleep(window)
		if r.serverCPU()-before < window/20 {
			return
		}
	}
}
