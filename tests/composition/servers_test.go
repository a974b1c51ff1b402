//go:build integration

package composition

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/connect/connect/internal/hbase/hbasetest"
	"github.com/connect/connect/tests/testbed"
)

// servers is an HBase and a Kafka, fake or real, and the binary to run on them.
type servers struct {
	connect *testbed.Connect
	hbase   string // connection fields
	broker  string

	create func(t *testing.T, table string, families ...string)
	put    func(t *testing.T, table, row, column, value string)
	cells  func(t *testing.T, table string) map[string]string // by "row family:qualifier"
}

var bed *testbed.Bed

func TestMain(m *testing.M) {
	var err error
	if bed, err = testbed.New(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer bed.Close()
	// The tests mostly wait, so more can run than there are cores. The command line still overrides this.
	_ = flag.Set("test.parallel", "8")
	m.Run()
}

// plainBinary has no race detector, which would make the many runs on fakes five times as dear.
var plainBinary = sync.OnceValues(func() (*testbed.Connect, error) { return bed.BuildConnect(context.Background(), false) })

// fakeServers starts new fakes for one test.
func fakeServers(t *testing.T) *servers {
	connect, err := plainBinary()
	require.NoError(t, err)
	hbase := hbasetest.Start(t)
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second))
	require.NoError(t, err)
	t.Cleanup(kafka.Close)
	return &servers{
		connect: connect,
		hbase:   fmt.Sprintf("bootstrap_servers: %q", hbase.Addr),
		broker:  kafka.ListenAddrs()[0],
		create:  func(_ *testing.T, table string, families ...string) { hbase.Create(table, families, "k3") },
		put:     func(_ *testing.T, table, row, column, value string) { hbase.Put(table, row, column, value) },
		cells:   func(_ *testing.T, table string) map[string]string { return hbase.Cells(table) },
	}
}

var startRealServers = sync.OnceValues(func() (*servers, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	defer cancel()
	connect, err := bed.BuildConnect(ctx, testbed.Race())
	if err != nil {
		return nil, err
	}
	kafka, err := bed.StartKafka(ctx, testbed.KafkaOptions{})
	if err != nil {
		return nil, err
	}
	// Every scene leaves tables behind, and each family would keep a chunk of 2 MB.
	hbase, err := bed.StartHBase(ctx, testbed.HBaseOptions{Site: map[string]string{"hbase.hregion.memstore.mslab.enabled": "false"}})
	if err != nil {
		return nil, err
	}
	return &servers{
		connect: connect,
		hbase:   fmt.Sprintf("zookeeper_quorum: %q", hbase.Quorum),
		broker:  kafka.Addr(),
		create: func(t *testing.T, table string, families ...string) {
			require.NoError(t, hbase.Witness.Create(t.Context(), table, families))
		},
		put: func(t *testing.T, table, row, column, value string) {
			family, qualifier, _ := strings.Cut(column, ":")
			require.NoError(t, hbase.Witness.Put(t.Context(), table, testbed.Cell{Row: row, Family: family, Qualifier: qualifier, Value: value}))
		},
		cells: func(t *testing.T, table string) map[string]string {
			dumped, err := hbase.Witness.Dump(t.Context(), table)
			require.NoError(t, err)
			cells := map[string]string{}
			for _, c := range dumped {
				cells[c.Row+" "+c.Family+":"+c.Qualifier] = c.Value
			}
			return cells
		},
	}, nil
})

// realServers starts the real ones for the first test that asks.
func realServers(t *testing.T) *servers {
	started, err := startRealServers()
	require.NoError(t, err)
	return started
}
