//go:build integration

package operations

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

const (
	orderCount = 2000
	orderHint  = "pipeline.threads: 1.*trust_order: true"
)

// orderFile changes each order three times in a row, so that any two lines which swap places are likely to show.
func orderFile(t *testing.T) string {
	var lines strings.Builder
	for order := range orderCount {
		for _, status := range []string{"new", "paid", "shipped"} {
			fmt.Fprintf(&lines, `{"order_id":"o%d","customer_id":"c%d","status":%q}`+"\n", order, order%2, status)
		}
	}
	return writeFile(t, "orders.jsonl", lines.String())
}

// values counts a table's cells by qualifier and value.
func values(t require.TestingT, ctx context.Context, table string) map[string]int {
	cells, err := hbase.Witness.Dump(ctx, table)
	require.NoError(t, err)
	counts := map[string]int{}
	for _, cell := range cells {
		counts[cell.Qualifier+"="+cell.Value]++
	}
	return counts
}

// The clone has only what is committed.
func TestOwnBuildFromACloneKeepsOrderAndLinksNoBroker(t *testing.T) {
	t.Parallel()
	clone, module := filepath.Join(t.TempDir(), "connect"), t.TempDir()
	execute(t, nil, "git", "clone", "--quiet", connect.Root, clone).want(t, 0)
	require.NoError(t, os.CopyFS(module, os.DirFS(filepath.Join(clone, "examples", "custom_build"))))
	// Known checksums keep the build off the network, and the flags of connect's own build share its compiled packages.
	require.NoError(t, os.WriteFile(filepath.Join(module, "go.sum"), []byte(readFromRoot(t, "go.sum")), 0o600))
	cgo := map[bool]string{false: "CGO_ENABLED=0", true: "CGO_ENABLED=1"}[testbed.Race()]
	goTool := func(args ...string) string {
		return execute(t, []string{cgo}, "go", append([]string{"-C", module}, args...)...).want(t, 0).stdout
	}
	build := func() { goTool("build", "-mod=mod", fmt.Sprint("-race=", testbed.Race()), "-o", "my-benthos", ".") }
	goTool("mod", "edit", "-replace", "github.com/connect/connect="+clone)
	build()
	binary := filepath.Join(module, "my-benthos")

	linked := goTool("version", "-m", binary) + goTool("list", "-deps", ".")
	require.Contains(t, linked, "connect/hbase_output")
	assert.Empty(t, matches(`(?i)(\S*(?:kafka|franz-go|sarama|nats-io|plugins/nats)\S*)`, linked))

	require.NoError(t, hbase.Witness.Create(t.Context(), "crm:customers", []string{"info", "limits"}))
	require.NoError(t, hbase.Witness.Put(t.Context(), "crm:customers", testbed.Cell{Row: "c1", Family: "info", Qualifier: "tier", Value: "gold"}))
	run := func(settings ...string) outcome {
		require.NoError(t, hbase.Witness.Create(t.Context(), "crm:orders", []string{"o"}))
		args := append(append([]string{"run", "-s", "http.enabled=false"}, settings...), filepath.Join(module, "enrich_file.yaml"))
		return execute(t, []string{"ORDERS=" + orderFile(t)}, binary, args...)
	}
	want := map[string]int{"status=shipped": orderCount, "tier=gold": orderCount / 2, "tier=null": orderCount / 2, "credit_limit=": orderCount}
	run().want(t, 0)
	assert.Equal(t, want, values(t, t.Context(), "crm:orders"))

	run("-s", "pipeline.threads=2").want(t, 1, "Refused: `pipeline.threads`")
	execute(t, []string{"ORDERS=x"}, binary, "hbase", "check", filepath.Join(module, "enrich_file.yaml")).want(t, 0, "HBase is ready")

	// Without cli there is no plan.
	rewrite := func(call string) {
		source := strings.NewReplacer(`"os"`, ``, "connect/connect/cli", "redpanda-data/benthos/v4/public/service",
			"os.Exit(cli.Run(context.Background(), os.Args))", call).Replace(readFromRoot(t, "examples/custom_build/main.go"))
		if strings.Contains(call, "hbase.") {
			source = strings.Replace(source, `_ "github.com/connect/connect/plugins/hbase`, `"github.com/connect/connect/plugins/hbase`, 1)
		}
		require.NoError(t, os.WriteFile(filepath.Join(module, "main.go"), []byte(source), 0o600))
		build()
	}
	rewrite("service.RunCLI(context.Background(), hbase.CLIOptKeepOrder())")
	run().want(t, 0)
	assert.Equal(t, want, values(t, t.Context(), "crm:orders"))
	rewrite("service.RunCLI(context.Background())")
	run().want(t, 1, orderHint)
	assert.Empty(t, values(t, t.Context(), "crm:orders"))
	run("-s", "pipeline.threads=1", "-s", "output.hbase_upsert.trust_order=true").want(t, 0)
	assert.Equal(t, want, values(t, t.Context(), "crm:orders"))
}

func statusWriter(table string) string {
	return `zookeeper_quorum: "${ZOOKEEPER}", create_table: true, row_key: {field: order_id}, families: {o: {status: STRING}}, table: ` + table
}

func TestStreamsModeStartsOnlyOnOneThread(t *testing.T) {
	t.Parallel()
	streams := func(threads string) []string {
		return []string{"streams", "-s", "http.enabled=false", writeFile(t, "orders.yaml", fmt.Sprintf(
			`{input: {file: {paths: [%q]}}, pipeline: {%s processors: [{mapping: root = this}]}, output: {hbase_upsert: {%s}}}`,
			orderFile(t), threads, statusWriter("streamed")))}
	}
	execute(t, nil, connect.Path, streams("")...).want(t, 1, orderHint)

	process, err := connect.Start(map[string]string{"ZOOKEEPER": hbase.Quorum}, streams("threads: 1,")...)
	require.NoError(t, err)
	defer process.Kill()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, map[string]int{"status=shipped": orderCount}, values(c, t.Context(), "streamed"))
	}, patience, 200*time.Millisecond)
}

func TestRunVouchesForAnOutputResourceToo(t *testing.T) {
	t.Parallel()
	job := writeFile(t, "job.yaml", fmt.Sprintf(
		`{http: {enabled: false}, input: {file: {paths: [%q]}}, output: {resource: store}, output_resources: [{label: store, hbase_upsert: {%s}}]}`,
		orderFile(t), statusWriter("resourced")))
	execute(t, nil, connect.Path, "run", job).want(t, 0)
	assert.Equal(t, map[string]int{"status=shipped": orderCount}, values(t, t.Context(), "resourced"))
}

func TestAKafkaOnlyBuildLinksNoHBase(t *testing.T) {
	t.Parallel()
	linked := execute(t, nil, "go", "-C", connect.Root, "list", "-deps", "./plugins/kafka", "./plugins/nats", "./plugins/file").want(t, 0).stdout
	require.Contains(t, linked, "franz-go")
	assert.NotContains(t, strings.ToLower(linked), "hbase")
}
