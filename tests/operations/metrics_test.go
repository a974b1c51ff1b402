//go:build integration

package operations

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/connect/connect/tests/testbed"
	"github.com/connect/connect/tests/workload"
)

// everyComponent gives each metric a cause. The scanned row has no order_id, so it becomes a dead letter.
const everyComponent = `
input:
  broker:
    inputs:
      - redpanda: {seed_brokers: ["${KAFKA}"], topics: [metered], consumer_group: metered, topic_lag_refresh_period: 200ms}
      - hbase_scan: {zookeeper_quorum: "${ZOOKEEPER}", table: metered_in, row_key: {field: customer_id}, families: {f: {tier: STRING}}}
pipeline:
  processors:
    - hbase_lookup:
        {zookeeper_quorum: "${ZOOKEEPER}", table: metered_in, row_key: {field: customer_id}, families: {f: {tier: STRING}}, target: c, cache: {max_rows: 5}}
output:
  hbase_upsert:
    {zookeeper_quorum: "${ZOOKEEPER}", table: metered_out, row_key: {field: order_id}, families: {f: {status: STRING}},
     dead_letter: {redpanda: {seed_brokers: ["${KAFKA}"], topic: metered_letters}}}`

func TestDashboardAlertsAndDocsNameTheMetricsOfARealRun(t *testing.T) {
	t.Parallel()
	require.NoError(t, hbase.Witness.Create(t.Context(), "metered_in", []string{"f"}))
	require.NoError(t, hbase.Witness.Put(t.Context(), "metered_in", testbed.Cell{Row: "c", Family: "f", Qualifier: "tier", Value: "gold"}))
	require.NoError(t, kafka.FillTopic(t.Context(), "metered", 1, workload.Orders(100, 500, 1)))
	require.NoError(t, kafka.CreateTopic(t.Context(), "metered_letters", 1))
	ports, err := bed.Ports(1)
	require.NoError(t, err)
	address := fmt.Sprint("127.0.0.1:", ports[0])
	process, err := connect.RunYAML(everyComponent, map[string]string{"KAFKA": kafka.Addr(), "ZOOKEEPER": hbase.Quorum}, "http.enabled=true", "http.address="+address)
	require.NoError(t, err)
	defer process.Kill()
	await := func(path string, status int, patterns ...string) (body string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			response, err := http.Get("http://" + address + path)
			require.NoError(t, err)
			defer response.Body.Close()
			content, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.Equal(t, status, response.StatusCode)
			body = string(content)
			for _, pattern := range patterns {
				require.Regexp(t, pattern, body)
			}
		}, patience, 100*time.Millisecond)
		return body
	}

	await("/metrics", http.StatusOK, `hbase_retries{cause="setup"`)
	await("/ready", http.StatusServiceUnavailable)
	await("/ping", http.StatusOK)
	require.NoError(t, hbase.Witness.Create(t.Context(), "metered_out", []string{"f"}))
	await("/ready", http.StatusOK)
	exposition := await("/metrics", http.StatusOK, `hbase_rows_written{.*} 500\n`, `hbase_dead_letters{.*} 1\n`, `redpanda_lag{.*topic="metered".*} 0\n`, `hbase_oldest_unacked_seconds{`)

	exported := matches(`(?m)^(\w+)[{ ]`, exposition)
	for _, file := range []string{"deploy/alerts.yaml", "deploy/grafana-dashboard.json"} {
		var document yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(readFromRoot(t, file)), &document))
		names := metricsIn(&document)
		require.Greater(t, len(names), 5, file)
		assert.Subset(t, exported, names, file)
	}
	documented := matches("`((?:hbase|redpanda|input|output)_\\w+)`", strings.Join(matches("(?m)^(\\| `.*?) \\| (?:counter|gauge|timing) ", readFromRoot(t, "docs/operations.md")), " "))
	assert.Subset(t, exported, documented)
	assert.Subset(t, documented, matches(`(?m)^# TYPE ((?:hbase|redpanda)_\w+)`, exposition))
}

func matches(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// notMetrics is all that has letters in a query, apart from the metrics: labels, ranges, functions and operators.
var notMetrics = regexp.MustCompile(`\{.*?\}|\[.*?\]|\w+ by \(.*?\)|, \w+\)|\w+\(|\b(and|or)\b`)

func metricsIn(node *yaml.Node) (names []string) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && slices.Contains([]string{"expr", "query"}, node.Content[i-1].Value) && child.Value != "prometheus" {
			names = append(names, matches(`([a-z_]\w*)`, notMetrics.ReplaceAllString(child.Value, " "))...)
		}
		names = append(names, metricsIn(child)...)
	}
	return names
}

func TestKubernetesPipelineLints(t *testing.T) {
	t.Parallel()
	var configMap struct{ Data map[string]string }
	require.NoError(t, yaml.Unmarshal([]byte(readFromRoot(t, "deploy/kubernetes.yaml")), &configMap))
	require.Contains(t, configMap.Data["connect.yaml"], "hbase_upsert")
	execute(t, nil, connect.Path, "lint", writeFile(t, "connect.yaml", configMap.Data["connect.yaml"])).want(t, 0)
}
