//go:build integration

package faults

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/tests/testbed"
)

// patience bounds each wait for an event. Only a failing test uses it up.
var patience = 3 * time.Minute

const (
	poll         = 20 * time.Millisecond
	scannerLease = 4 * time.Second
)

// A cluster is the servers that tests share. Tests run one at a time, and leave every server running.
type cluster struct {
	bed     *testbed.Bed
	hbase   *testbed.HBase
	kafka   *testbed.Kafka
	connect *testbed.Connect
	// clockShift starts well behind this machine's, since it can only rise while regions change.
	clockShift time.Duration
}

var (
	shared      = &cluster{clockShift: -10 * time.Minute}
	startShared = sync.OnceValue(shared.start)
	lastName    atomic.Int64
)

func TestMain(m *testing.M) {
	var err error
	if shared.bed, err = testbed.New(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer shared.bed.Close()
	m.Run()
}

func hbaseOptions() testbed.HBaseOptions {
	return testbed.HBaseOptions{
		RegionServers: 2, Proxied: true,
		// A server that restarts on its port ends its old session at once, so a long one costs no time.
		SessionTimeout: time.Minute,
		Site: map[string]string{
			"hbase.client.scanner.timeout.period": fmt.Sprint(scannerLease.Milliseconds()),
			"hbase.server.thread.wakefrequency":   "500",
		},
	}
}

func (c *cluster) start() error {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute) // the first run fetches jars
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		options := hbaseOptions()
		options.ClockShift = c.clockShift
		c.hbase, err = c.bed.StartHBase(ctx, options)
		return err
	})
	group.Go(func() (err error) {
		c.kafka, err = c.bed.StartKafka(ctx, testbed.KafkaOptions{})
		return err
	})
	group.Go(func() (err error) {
		build, _ := debug.ReadBuildInfo()
		c.connect, err = c.bed.BuildConnect(ctx, slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
		return err
	})
	return group.Wait()
}

// A trial is one test's use of a cluster. Its methods fail the test, and so belong to the test's goroutine.
type trial struct {
	*testing.T
	*cluster
	witness   *testbed.Witness
	instances []*instance
}

func newTrial(t *testing.T) *trial {
	require.NoError(t, startShared())
	return shared.trial(t)
}

func (c *cluster) trial(t *testing.T) *trial {
	tr := &trial{T: t, cluster: c, witness: c.hbase.Witness}
	t.Cleanup(tr.restore)
	return tr
}

// restore undoes what a failed test may have left, so that the next starts well.
func (t *trial) restore() {
	t.heal()
	for _, s := range append([]*testbed.Server{t.hbase.ZooKeeper, t.kafka.Server, t.hbase.Master}, t.hbase.RegionServers...) {
		if s.Process().Running() {
			t.must(s.Thaw())
		} else {
			t.must(s.Start(t.ctx()))
		}
	}
}

func (t *trial) must(err error) {
	t.Helper()
	require.NoError(t, err)
}

// ctx bounds one step. It also works during clean-up.
func (t *trial) ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

// await polls until done, and fails at once if an instance ends that should not.
func (t *trial) await(what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(poll) {
		for _, in := range t.instances {
			if !in.mayEnd && !in.Running() {
				t.Fatalf("connect ended before %s", what)
			}
		}
		if time.Since(start) > patience {
			t.Fatalf("waited %s until %s", patience, what)
		}
	}
}

func (t *trial) eachProxy(do func(*testbed.Proxy)) {
	for _, s := range t.hbase.RegionServers {
		do(s.Proxy)
	}
}

func (t *trial) heal() { t.eachProxy((*testbed.Proxy).Heal) }

// takeHBaseAway leaves connect no way to a region server, until heal. The witness still has one.
func (t *trial) takeHBaseAway() { t.eachProxy(func(p *testbed.Proxy) { p.SetDown(true) }) }

func (t *trial) shiftClock(to time.Duration) {
	t.must(t.hbase.SetClockShift(to))
	t.clockShift = to
}

func unique(prefix string) string { return fmt.Sprint(prefix, "_", lastName.Add(1)) }

// newTables makes tables with the one family f. They go with the test, since each region slows a server's recovery.
func (t *trial) newTables(splitKeys []string, prefixes ...string) []string {
	var names []string
	for _, prefix := range prefixes {
		names = append(names, unique(prefix))
	}
	each := func(do func(ctx context.Context, table string) error) {
		group, ctx := errgroup.WithContext(t.ctx())
		for _, name := range names {
			group.Go(func() error { return do(ctx, name) })
		}
		t.must(group.Wait())
	}
	each(func(ctx context.Context, table string) error {
		return t.witness.Create(ctx, table, []string{family}, splitKeys...)
	})
	t.Cleanup(func() {
		if !t.Failed() {
			each(t.witness.Drop)
		}
	})
	return names
}

func (t *trial) newTable(splitKeys ...string) string { return t.newTables(splitKeys, "table")[0] }

func (t *trial) regions(table string) []testbed.Region {
	regions, err := t.witness.Regions(t.ctx(), table)
	t.must(err)
	return regions
}

// serverOf returns the server that holds a row.
func (t *trial) serverOf(table, row string) *testbed.Server {
	regions := t.regions(table)
	return regions[slices.IndexFunc(regions, func(r testbed.Region) bool { return r.End == "" || row < r.End })].Server
}

// move hands a row's region to the other server.
func (t *trial) move(table, row string) {
	servers := t.hbase.RegionServers
	other := servers[1-slices.Index(servers, t.serverOf(table, row))]
	t.must(t.witness.Move(t.ctx(), table, row, other))
	t.await("the region has moved", func() bool { return t.serverOf(table, row) == other })
}

// crash is kill -9 and a restart.
func (t *trial) crash(s *testbed.Server) {
	s.Kill()
	t.must(s.Start(t.ctx()))
}
