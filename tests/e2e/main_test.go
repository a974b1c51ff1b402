//go:build integration

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/connect/connect/tests/testbed"
)

// The server's limits are low, so that small data meets them. The client keeps its defaults.
const (
	serverCellLimit  = 100_000
	serverReplyLimit = 1 << 20
)

var (
	bed     *testbed.Bed
	hbase   *testbed.HBase
	kafka   *testbed.Kafka
	connect *testbed.Connect
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// The tests mostly wait, so more can run than there are cores. The command line still overrides this.
	if err := flag.Set("test.parallel", "6"); err != nil {
		return err
	}
	if bed, err = testbed.New(); err != nil {
		return err
	}
	defer bed.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	defer cancel()
	var starting sync.WaitGroup
	var errs [3]error
	starting.Go(func() { connect, errs[0] = bed.BuildConnect(ctx, testbed.Race()) })
	starting.Go(func() { kafka, errs[1] = bed.StartKafka(ctx, testbed.KafkaOptions{}) })
	hbase, errs[2] = bed.StartHBase(ctx, testbed.HBaseOptions{Site: map[string]string{
		"hbase.server.keyvalue.maxsize":        fmt.Sprint(serverCellLimit),
		"hbase.server.scanner.max.result.size": fmt.Sprint(serverReplyLimit),
	}})
	starting.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	m.Run()
	return nil
}
