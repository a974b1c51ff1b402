//go:build integration

package faults

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/connect/connect/tests/testbed"
)

// Pipelines are put together from these. Short timeouts keep the faults brief.
const (
	kafkaInput = `
input:
  redpanda:
    seed_brokers: ["${KAFKA}"]
    topics: ["${TOPIC}"]
    consumer_group: ${GROUP}
    session_timeout: 3s
    heartbeat_interval: 200ms
    commit_period: 50ms
    fetch_max_wait: 100ms
`
	connection = `zookeeper_quorum: "${ZOOKEEPER}"`
	impatient  = connection + `, properties: {hbase.rpc.timeout: "1500"}`

	// upsertPipeline stores {"key": ..., "value": ...}.
	upsertPipeline = kafkaInput + `
output:
  hbase_upsert: {` + connection + keysAndValues + `}
`
	keysAndValues = `, table: "${TABLE}", row_key: {field: key}, families: {f: {value: STRING}}`
	stopAtEnd     = "input.redpanda.stop_at_end=true"
)

type variables = map[string]string

// An instance is a run of connect.
type instance struct {
	*testbed.Process
	t       *trial
	address string // of its HTTP server
	mayEnd  bool
}

func (t *trial) run(pipeline string, env variables, settings ...string) *instance {
	ports, err := t.bed.Ports(1)
	t.must(err)
	in := &instance{t: t, address: fmt.Sprint("127.0.0.1:", ports[0])}
	all := variables{"KAFKA": t.kafka.Addr(), "ZOOKEEPER": t.hbase.Quorum}
	maps.Copy(all, env)
	in.Process, err = t.connect.RunYAML(pipeline+"metrics: {prometheus: {}}\n", all,
		append([]string{"http.enabled=true", "http.debug_endpoints=true", "http.address=" + in.address}, settings...)...)
	t.must(err)
	t.instances = append(t.instances, in)
	t.Cleanup(func() {
		in.kill()
		if strings.Contains(in.Log(), "DATA RACE") {
			t.Error("connect has a data race")
		}
		if t.Failed() {
			log := in.Log()
			t.Logf("The log of connect %d ends:\n%s", in.Pid(), log[max(0, len(log)-5000):])
		}
	})
	return in
}

func (in *instance) kill() {
	in.mayEnd = true
	in.Kill()
}

// stop shuts the instance down in good order.
func (in *instance) stop() {
	in.t.must(in.Signal(syscall.SIGTERM))
	in.succeed()
}

func (in *instance) succeed() {
	in.t.Helper()
	in.mayEnd = true
	in.t.must(in.Succeed(in.t.ctx()))
}

func (in *instance) awaitLog(text string) {
	in.t.Helper()
	in.t.must(in.WaitLog(in.t.ctx(), text))
}

// get returns status 0 while the instance does not listen.
func (in *instance) get(path string) (status int, body string) {
	response, err := http.Get("http://" + in.address + path)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	in.t.must(err)
	return response.StatusCode, string(text)
}

func (in *instance) ready() bool {
	status, _ := in.get("/ready")
	return status == http.StatusOK
}

// sum adds the numbers that end those of a page's lines that start with prefix.
func (in *instance) sum(path, prefix string) (total float64) {
	_, body := in.get(path)
	for line := range strings.Lines(body) {
		if words := strings.Fields(line); strings.HasPrefix(line, prefix) {
			n, err := strconv.ParseFloat(words[len(words)-1], 64)
			in.t.must(err)
			total += n
		}
	}
	return total
}

func (in *instance) metric(name string) float64 { return in.sum("/metrics", name) }

// retries counts the calls to HBase that failed and went again.
func (in *instance) retries() float64 { return in.metric("hbase_retries") }

// awaitRetry returns once a call has failed since the fault began.
func (in *instance) awaitRetry(fault func()) {
	in.t.Helper()
	before := in.retries()
	fault()
	in.t.await("connect retries a call", func() bool { return in.retries() > before })
}
