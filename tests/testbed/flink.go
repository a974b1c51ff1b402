package testbed

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

var flinkJars = jarSet{
	name: "flink-1.19.3",
	artifacts: []string{
		"org.apache.flink:flink-clients:1.19.3",
		"org.apache.flink:flink-table-api-java-bridge:1.19.3",
		"org.apache.flink:flink-table-planner-loader:1.19.3",
		"org.apache.flink:flink-table-runtime:1.19.3",
		"org.apache.flink:flink-json:1.19.3",
		"org.apache.flink:flink-connector-base:1.19.3",
		"org.apache.flink:flink-connector-files:1.19.3",
		"org.apache.flink:flink-connector-kafka:3.3.0-1.19",
		"org.apache.flink:flink-connector-hbase-2.2:4.0.0-1.19",
		"org.apache.hadoop:hadoop-common:3.4.2",
	},
	main: "FlinkSql",
	resources: map[string]string{
		"log4j.properties": log4j("ERROR"),
		"META-INF/services/org.apache.flink.metrics.reporter.MetricReporterFactory": "FlinkSql$SinkCounter\n",
	},
}

// A FlinkRun is the outcome of a script.
type FlinkRun struct {
	// Usage has the time and CPU of the jobs alone, without the JVM's start
	// and the planning, and the peak memory of the whole process.
	Usage
	// Rows counts the records that reached sinks.
	Rows int64
	// Output holds the rows of any SELECT statements.
	Output string
}

// RunFlink runs a SQL script in a local Flink, in UTC, after replacing each
// ${NAME} that variables holds. A semicolon at the end of a line ends a statement.
func (b *Bed) RunFlink(ctx context.Context, script string, variables map[string]string) (run FlinkRun, err error) {
	j := jvm{fullSpeed: true}
	if j.classPath, err = b.classPath(ctx, flinkJars); err != nil {
		return run, err
	}
	if j.dir, err = b.subdir("flink"); err != nil {
		return run, err
	}
	for name, value := range variables {
		script = strings.ReplaceAll(script, "${"+name+"}", value)
	}
	if err := writeFiles(j.dir, map[string]string{"script.sql": script}); err != nil {
		return run, err
	}
	c := j.command("flink", 2048, "FlinkSql", "script.sql", "totals")
	c.measured = true
	if c.stdout, err = os.Create(j.path("output")); err != nil {
		return run, err
	}
	defer c.stdout.Close()
	p, err := b.run(ctx, c)
	if err != nil {
		return run, err
	}
	totals, err := os.ReadFile(j.path("totals"))
	if err != nil {
		return run, err
	}
	var wall, cpu int64
	if _, err := fmt.Sscan(string(totals), &wall, &cpu, &run.Rows); err != nil {
		return run, err
	}
	output, err := os.ReadFile(j.path("output"))
	run.Usage, run.Output = Usage{time.Duration(wall), time.Duration(cpu), p.Usage().PeakRSS}, string(output)
	return run, err
}
