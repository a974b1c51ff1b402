//go:build integration

package composition

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect/connect/internal/wait"
	"github.com/connect/connect/tests/testbed"
)

const patience = 2 * time.Minute

// A scene is one design with its own tables, topic and files.
type scene struct {
	*testing.T
	design
	servers *servers
	ctx     context.Context
	name    string
	dir     string
	names   *strings.Replacer
	kafka   *kgo.Client
	records []record
}

var scenes atomic.Int32

func newScene(t *testing.T, on *servers, d design, random *rand.Rand) *scene {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s := &scene{T: t, design: d, servers: on, ctx: ctx, name: fmt.Sprint("t", scenes.Add(1)), dir: t.TempDir(), records: newRecords(random)}
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	t.Cleanup(echo.Close)
	s.names = strings.NewReplacer("$HBASE", on.hbase, "$BROKER", on.broker, "$ECHO", echo.URL,
		"$TOPIC", s.name, "$TABLE", s.name, "$SIBLING", s.name+"_sibling", "$CUSTOMERS", s.name+"_customers",
		"$FILE", s.path("in"), "$HANDLED", s.path("handled"), "$COPY", s.path("copy"), "$DIR", s.dir)
	return s
}

// furnish makes the tables and the topic.
func (s *scene) furnish() {
	s.servers.create(s.T, s.name, "f", "p", "seen")
	s.servers.create(s.T, s.name+"_customers", "f")
	if strings.Contains(s.yaml(settings{}), "$SIBLING") {
		s.servers.create(s.T, s.name+"_sibling", "f")
	}
	s.addCustomer("c0")
	s.addCustomer("c1")
	var err error
	s.kafka, err = kgo.NewClient(kgo.SeedBrokers(s.servers.broker), kgo.DefaultProduceTopic(s.name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MetadataMinAge(50*time.Millisecond))
	require.NoError(s, err)
	s.Cleanup(s.kafka.Close)
	_, err = kadm.NewClient(s.kafka).CreateTopic(s.ctx, partitions, 1, nil, s.name)
	require.NoError(s, err)
}

func (s *scene) addCustomer(name string) {
	s.servers.put(s.T, s.name+"_customers", name, "f:tier", tierOf(name))
}

func (s *scene) path(name string) string { return filepath.Join(s.dir, name) }

// odd is the record that a fault makes bad.
func (s *scene) odd() *record { return &s.records[slices.IndexFunc(s.records, record.isOdd)] }

// give adds records to the topic, or makes them the file.
func (s *scene) give(records []record) {
	var lines strings.Builder
	var produced []*kgo.Record
	for _, r := range records {
		lines.WriteString(r.json() + "\n")
		produced = append(produced, &kgo.Record{Partition: r.partition, Value: []byte(r.json())})
	}
	if s.fromFile {
		require.NoError(s, os.WriteFile(s.path("in"), []byte(lines.String()), 0o600))
	} else {
		require.NoError(s, s.kafka.ProduceSync(s.ctx, produced...).FirstErr())
	}
}

func (s *scene) command(name string, with settings) *testbed.Process {
	file, err := os.CreateTemp(s.dir, "*.yaml")
	require.NoError(s, err)
	defer file.Close()
	pipeline := s.names.Replace(s.yaml(with))
	_, err = file.WriteString(pipeline)
	require.NoError(s, err)
	args := []string{name, file.Name()}
	if name == "run" && s.noSpeedups {
		args = slices.Insert(args, 1, "--no-speedups")
	}
	p, err := s.servers.connect.Start(nil, args...)
	require.NoError(s, err)
	s.Cleanup(func() {
		p.Kill()
		assert.NotContains(s, p.Log(), "is not in the plan")
		if s.Failed() {
			s.Logf("connect %s of\n%s\n%.5000s", name, pipeline, p.Log())
		}
	})
	return p
}

func (s *scene) start(with settings) *testbed.Process { return s.command("run", with) }

func (s *scene) statusOf(p *testbed.Process) int {
	status, err := p.Wait(s.ctx)
	require.NoError(s, err)
	return status
}

// signal sends SIGTERM to a process that has started.
func (s *scene) signal(p *testbed.Process) {
	require.NoError(s, p.WaitLog(s.ctx, "is now active"))
	require.NoError(s, p.Signal(syscall.SIGTERM))
}

// stop sends SIGTERM and expects status 0. A file's rows show in the table before its input learns that it is done.
func (s *scene) stop(p *testbed.Process) {
	s.signal(p)
	if err := p.Succeed(s.ctx); err != nil && s.fromFile {
		require.ErrorContains(s, err, "stopped before the end of its files")
	} else {
		require.NoError(s, err)
	}
}

// await polls for what has no event to wait on.
func (s *scene) await(what string, happened func() bool) {
	for !happened() {
		require.NoError(s, wait.Sleep(s.ctx, 20*time.Millisecond), "waiting for %s", what)
	}
}

func (s *scene) committed() [partitions]int64 {
	var committed [partitions]int64
	offsets, _ := kadm.NewClient(s.kafka).FetchOffsets(s.ctx, s.name) // It fails until the group exists.
	offsets.Each(func(o kadm.OffsetResponse) { committed[o.Partition] = max(o.At, 0) })
	return committed
}

func (s *scene) allCommitted() bool {
	return s.committed() == [partitions]int64{perPartition, perPartition}
}

// table leaves out the position cells.
func (s *scene) table() map[string]string {
	cells := s.servers.cells(s.T, s.name)
	maps.DeleteFunc(cells, func(name, _ string) bool { return strings.HasSuffix(name, " p:at") })
	return cells
}

func (s *scene) handled() []string {
	text, _ := os.ReadFile(s.path("handled")) // There is none until a message is handled.
	return strings.Fields(strings.ReplaceAll(string(text), " ", "_"))
}

// requireTable expects exactly the records, applied in order.
func (s *scene) requireTable(records []record) {
	require.Equal(s, model(records, s.totals), s.table())
}

// requireCommittedIsStored checks a run that ended part of the way. Each row must hold the records up to some point.
func (s *scene) requireCommittedIsStored(good []record) {
	committed, table := s.committed(), s.table()
	stored := without(good, func(r record) bool { return table[r.row+" seen:"+r.id()] == "" })
	for _, r := range good {
		if r.offset < committed[r.partition] {
			require.Contains(s, stored, r, "it is committed")
		}
	}
	if s.totals { // A plain row can step back while its records are replayed, and totals never do.
		require.Equal(s, model(stored, true), table)
	}
}
