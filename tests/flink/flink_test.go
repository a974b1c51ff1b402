//go:build integration && flink

package flink

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/tests/testbed"
	"github.com/connect/connect/tests/workload"
)

const (
	customerCount = 500
	partitions    = 4
)

type rig struct {
	bed     *testbed.Bed
	hbase   *testbed.HBase
	kafka   *testbed.Kafka
	connect *testbed.Connect
	runs    int
}

// A job is a script, and the table that it fills. With no table it writes to the topic ${OUTPUT}.
type job struct {
	script, table string
	families      []string
}

func TestJobsLeaveWhatFlinkLeaves(t *testing.T) {
	r := start(t)
	results := []string{"a", "c", "l", "t"}
	for _, j := range []job{
		{"../../bench/jobs/write.sql", "crm:orders", []string{"o"}},
		{"../../bench/jobs/update.sql", "crm:orders", []string{"o"}},
		{"../../bench/jobs/enrich.sql", "crm:orders", []string{"o"}},
		{"../../bench/jobs/totals.sql", "crm:customer_stats", []string{"s"}},
		{script: "../../bench/jobs/lookup.sql"},
		{script: "../../bench/jobs/cached.sql"},
		{script: "../../bench/jobs/scan.sql"},
		{"testdata/expressions.sql", "results", results},
		{"testdata/statement_set.sql", "results", results},
		{"testdata/changes.sql", "results", results},
		{script: "testdata/to_kafka.sql"},
	} {
		t.Run(strings.TrimSuffix(filepath.Base(j.script), ".sql"), func(t *testing.T) { r.compare(t, j) })
	}
}

func (r *rig) compare(t *testing.T, j job) {
	text, err := os.ReadFile(j.script)
	require.NoError(t, err)
	script := string(text)
	if blackhole := "'connector' = 'blackhole'"; strings.Contains(script, blackhole) {
		// As it stands the job must run. To see its rows, it then writes them to Kafka.
		filled, _ := r.fill(script)
		r.runConnect(t, filled)
		script = strings.Replace(script, blackhole, "'connector' = 'kafka', 'topic' = '${OUTPUT}', 'properties.bootstrap.servers' = '${KAFKA}', 'format' = 'json'", 1)
	}
	got, want := r.outcome(t, j, script, r.runConnect), r.outcome(t, j, script, r.runFlink)
	require.NotEmpty(t, want)
	assert.Len(t, slices.Collect(maps.Keys(got)), len(want), "the number of cells or records")
	wrong, shown := 0, map[string]int{}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if value, found := got[key]; !found || value != want[key] {
			wrong++
			column := key[strings.LastIndex(key, " ")+1:]
			if shown[column]++; shown[column] <= 3 && len(shown) <= 30 {
				t.Errorf("%s: Flink has %q, connect has %q (found: %t)", key, want[key], value, found)
			}
		}
	}
	t.Logf("%d of %d differ", wrong, len(want))
}

func start(t *testing.T) *rig {
	bed, err := testbed.New()
	require.NoError(t, err)
	t.Cleanup(bed.Close)
	ctx, r := t.Context(), &rig{bed: bed}
	r.connect, err = bed.BuildConnect(ctx, false)
	require.NoError(t, err)
	r.hbase, err = bed.StartHBase(ctx, testbed.HBaseOptions{})
	require.NoError(t, err)
	r.kafka, err = bed.StartKafka(ctx, testbed.KafkaOptions{})
	require.NoError(t, err)

	// Two customers lack the cells that a query names, or their whole family: whether they are found is Flink's to say.
	ids := []string{"nobody", "name-only", "limit-only"}
	for key := range workload.Customers(10, 1) {
		ids = append(ids, string(key))
	}
	for topic, content := range map[string]records{
		"customers": workload.Customers(customerCount, 1), "orders": workload.Orders(customerCount, 3000, 1),
		"mixed": mixed(2000, ids), "debezium": changes(600, true), "upserts": changes(600, false),
	} {
		require.NoError(t, r.kafka.CreateTopic(ctx, topic, partitions))
		require.NoError(t, r.kafka.Produce(ctx, topic, content))
	}
	require.NoError(t, r.hbase.Witness.Create(ctx, "crm:customers", []string{"info", "limits"}, workload.CustomerSplits...))
	script, err := os.ReadFile("testdata/load_customers.sql")
	require.NoError(t, err)
	filled, _ := r.fill(string(script))
	r.runConnect(t, filled)
	require.NoError(t, r.hbase.Witness.Put(ctx, "crm:customers",
		testbed.Cell{Row: "name-only", Family: "info", Qualifier: "name", Value: "N"},
		testbed.Cell{Row: "limit-only", Family: "limits", Qualifier: "credit_limit", Value: "\x00\x00\x00\x02\x01"}))
	return r
}

// fill gives a script its addresses, and a consumer group and output topic of its own.
func (r *rig) fill(script string) (filled, output string) {
	r.runs++
	output = fmt.Sprint("run", r.runs)
	return strings.NewReplacer("${KAFKA}", r.kafka.Addr(), "${ZOOKEEPER}", r.hbase.Quorum, "${TOPIC}", "orders",
		"${GROUP}", output, "${OUTPUT}", output).Replace(script), output
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func (r *rig) runFlink(t *testing.T, script string) {
	_, err := r.bed.RunFlink(deadline(t), script, nil)
	require.NoError(t, err)
}

func (r *rig) runConnect(t *testing.T, script string) {
	var complaint bytes.Buffer
	translate := exec.CommandContext(t.Context(), r.connect.Path, "from-flink", "-")
	translate.Stdin, translate.Stderr = strings.NewReader(script), &complaint
	pipeline, err := translate.Output()
	require.NoError(t, err, complaint.String())
	process, err := r.connect.RunYAML(string(pipeline), nil)
	require.NoError(t, err)
	defer process.Kill()
	require.NoError(t, process.Succeed(deadline(t)), "%s\n%s", pipeline, process.Log())
}

// outcome runs a job on an empty table or topic and returns what it left there.
func (r *rig) outcome(t *testing.T, j job, script string, run func(*testing.T, string)) map[string]string {
	script, output := r.fill(script)
	if j.table == "" {
		require.NoError(t, r.kafka.CreateTopic(t.Context(), output, partitions))
		run(t, script)
		return r.consume(t, output)
	}
	require.NoError(t, r.hbase.Witness.Create(t.Context(), j.table, j.families))
	run(t, script)
	cells, err := r.hbase.Witness.Dump(t.Context(), j.table)
	require.NoError(t, err)
	left := map[string]string{}
	for _, c := range cells {
		if c.Qualifier != "_position" {
			left[c.Row+" "+c.Family+":"+c.Qualifier] = c.Value
		}
	}
	return left
}

// consume returns a topic's values in one spelling, under their key and partition or else their id.
func (r *rig) consume(t *testing.T, topic string) map[string]string {
	ends, err := r.kafka.EndOffsets(t.Context(), topic)
	require.NoError(t, err)
	var remaining int64
	for _, end := range ends {
		remaining += end
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(r.kafka.Addr()), kgo.ConsumeTopics(topic))
	require.NoError(t, err)
	defer client.Close()
	left := map[string]string{}
	for ctx := deadline(t); remaining > 0; {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		for _, record := range fetches.Records() {
			var value map[string]any
			require.NoError(t, json.Unmarshal(record.Value, &value))
			key := fmt.Sprint(value["id"])
			if record.Key != nil {
				key = fmt.Sprintf("%s in partition %d", record.Key, record.Partition)
			}
			left[key] += string(marshal(value))
			remaining--
		}
	}
	return left
}
