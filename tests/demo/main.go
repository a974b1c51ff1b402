// Command demo runs the example pipelines on a real HBase and Kafka, which it starts and stops.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/tests/testbed"
	"github.com/connect/connect/tests/workload"
)

const (
	customers, orders = 20_000, 200_000
	partitions        = 4
	seed              = 1
	jobFile           = "job.sql"
)

func main() {
	keep := flag.Bool("keep", false, "leave the servers running until Ctrl-C, and write "+jobFile+" for them")
	flag.Parse()
	if err := run(context.Background(), *keep); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	connect *testbed.Connect
	hbase   *testbed.HBase
	kafka   *testbed.Kafka
}

func run(ctx context.Context, keep bool) error {
	bed, err := testbed.New()
	if err != nil {
		return err
	}
	defer bed.Close()

	fmt.Println("Building connect, and starting HBase and Kafka on free loopback ports...")
	var d demo
	if err := d.start(ctx, bed); err != nil {
		return err
	}
	fmt.Printf("ZooKeeper is at %s. Kafka is at %s, with %d customers and %d orders.\n", d.hbase.Quorum, d.kafka.Addr(), customers, orders)

	// The pipelines wait out any outage, so only a deadline ends a stuck demo.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	if err := d.store(ctx, "examples/load_customers.yaml", "crm:customers", customers); err != nil {
		return err
	}
	if err := d.store(ctx, "examples/enrich_orders.yaml", "crm:orders", orders, "input.redpanda.stop_at_end=true"); err != nil {
		return err
	}
	show, err := d.runPipeline(ctx, "tests/demo/show_orders.yaml")
	if err != nil {
		return err
	}
	fmt.Printf("\nThe first rows of crm:orders:\n%s\n", show.Log())
	if keep {
		return d.serve()
	}
	fmt.Println("Stopping HBase and Kafka.")
	return nil
}

// serve lasts until the test bed ends the process on Ctrl-C.
func (d *demo) serve() error {
	script, err := os.ReadFile(filepath.Join(d.connect.Root, "examples", "enrich_orders.sql"))
	if err != nil {
		return err
	}
	local := strings.NewReplacer("localhost:2181", d.hbase.Quorum, "localhost:9092", d.kafka.Addr()).Replace(string(script))
	if err := os.WriteFile(filepath.Join(d.connect.Root, jobFile), []byte(local), 0o644); err != nil {
		return err
	}
	fmt.Printf("The servers run until Ctrl-C. %s is a Flink job for them. For the files in examples/:\n", jobFile)
	fmt.Printf("export ZOOKEEPER=%s KAFKA=%s\n", d.hbase.Quorum, d.kafka.Addr())
	<-d.kafka.Process().Done()
	return nil
}

func (d *demo) start(ctx context.Context, bed *testbed.Bed) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		d.connect, err = bed.BuildConnect(ctx, false)
		return err
	})
	group.Go(func() (err error) {
		if d.hbase, err = bed.StartHBase(ctx, testbed.HBaseOptions{HeapMB: 1024, SessionTimeout: time.Minute}); err != nil {
			return err
		}
		return errors.Join(
			d.hbase.Witness.Create(ctx, "crm:customers", []string{"info", "limits"}, workload.CustomerSplits...),
			d.hbase.Witness.Create(ctx, "crm:orders", []string{"o"}, workload.OrderSplits...))
	})
	group.Go(func() (err error) {
		if d.kafka, err = bed.StartKafka(ctx, testbed.KafkaOptions{}); err != nil {
			return err
		}
		return errors.Join(
			d.kafka.FillTopic(ctx, "customers", partitions, workload.Customers(customers, seed)),
			d.kafka.FillTopic(ctx, "orders", partitions, workload.Orders(customers, orders, seed)))
	})
	return group.Wait()
}

// store runs an example, and has HBase's own client count the rows that it leaves.
func (d *demo) store(ctx context.Context, example, table string, rows int64, settings ...string) error {
	fmt.Printf("\n$ connect run %s\n", example)
	process, err := d.runPipeline(ctx, example, settings...)
	if err != nil {
		return err
	}
	stored, err := d.hbase.Witness.Digest(ctx, table)
	if err != nil {
		return err
	}
	if stored.Rows != rows {
		return fmt.Errorf("%s holds %d rows instead of %d", table, stored.Rows, rows)
	}
	seconds := process.Usage().Wall.Seconds()
	fmt.Printf("%s holds %d rows after %.1f s: %.0f rows/s, on servers that have just started.\n", table, rows, seconds, float64(rows)/seconds)
	return nil
}

func (d *demo) runPipeline(ctx context.Context, file string, settings ...string) (*testbed.Process, error) {
	env := map[string]string{"ZOOKEEPER": d.hbase.Quorum, "KAFKA": d.kafka.Addr()}
	process, err := d.connect.RunFile(filepath.Join(d.connect.Root, file), env, settings...)
	if err != nil {
		return nil, err
	}
	return process, process.Succeed(ctx)
}
