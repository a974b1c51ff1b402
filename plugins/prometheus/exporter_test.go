package prometheus

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

func build(t *testing.T, yaml string) *exporter {
	conf, err := spec().ParseYAML(yaml, nil)
	require.NoError(t, err)
	e, err := newExporter(conf, nil)
	require.NoError(t, err)
	return e
}

func scrape(e *exporter) string {
	response := httptest.NewRecorder()
	e.HandlerFunc()(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

func TestPipelineWritesItsMetricsAtShutdown(t *testing.T) {
	file := filepath.Join(t.TempDir(), "metrics.txt")
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(`
input: {label: numbers, generate: {count: 3, interval: "", mapping: "root = 1"}}
pipeline: {processors: [metric: {type: gauge, name: shop.level, value: "2.5"}]}
output: {drop: {}}
logger: {level: none}
metrics: {prometheus: {add_go_metrics: true, file_output_path: `+strconv.Quote(file)+`}}`))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	for _, line := range []string{
		`input_received{label="numbers",path="root.input"} 3`,
		`shop_level{label="",path="root.pipeline.processors.0"} 2.5`,
		`output_latency_ns{label="",path="root.output",quantile="0.99"}`,
		"go_goroutines",
	} {
		require.Contains(t, string(text), line)
	}
}

func TestHistogramsAreInSeconds(t *testing.T) {
	e := build(t, "{use_histogram_timing: true, histogram_buckets: [2, 1, 2]}")
	e.NewTimerCtor("wait")().Timing(1.5e9)
	require.Contains(t, scrape(e), "wait_bucket{le=\"1\"} 0\nwait_bucket{le=\"2\"} 1\n")
}

func TestImpossibleMetricsHarmNoOther(t *testing.T) {
	e := build(t, "{}")
	e.NewCounterCtor("rows", "table")("a").Incr(2)
	e.NewCounterCtor("rows", "table")("a").Incr(3)
	e.NewCounterCtor("rows", "table")("a").Incr(-1)
	e.NewCounterCtor("rows", "table")("\xff").Incr(1)
	e.NewCounterCtor("rows", "other")("a").Incr(1)
	e.NewGaugeCtor("rows", "table")("a").Set(9)
	e.NewTimerCtor("wait", "quantile")("a").Timing(1)
	e.NewGaugeCtor("")().Set(1)
	require.Equal(t, "# HELP rows A counter.\n# TYPE rows counter\nrows{table=\"a\"} 5\n", scrape(e))
}

func TestPushes(t *testing.T) {
	requests := make(chan string, 1)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		select {
		case requests <- strings.Join([]string{r.URL.Path, user, password, string(body)}, " "):
		default:
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer gateway.Close()
	settings := "push_job_name: j, push_url: " + strconv.Quote(strings.Replace(gateway.URL, "//", "//ann:hunter2@", 1))

	atClose := build(t, "{"+settings+"}")
	atClose.NewCounterCtor("rows")().Incr(1)
	err := atClose.Close(t.Context())
	require.ErrorContains(t, err, "403")
	require.NotContains(t, err.Error(), "hunter2")
	require.Regexp(t, "(?s)^/metrics/job/j ann hunter2 .*rows", <-requests)

	periodic := build(t, "{push_interval: 1ms, push_basic_auth: {username: bob, password: p}, "+settings+"}")
	require.Contains(t, <-requests, "/metrics/job/j bob p")
	require.Error(t, periodic.Close(t.Context()))
}
