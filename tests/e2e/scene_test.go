//go:build integration

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

const patience = 3 * time.Minute

// Pieces of pipelines. They are in YAML's flow style, so that they join without regard to indentation.
const (
	fromFile    = `{file: {paths: ["${IN}"], scanner: {lines: {max_buffer_size: 1000000}}}}`
	fromPipe    = `{file: {paths: ["${PIPE}"]}}`
	toFile      = `{file: {path: "${OUT}", codec: lines}}`
	keyedByID   = `row_key: {field: id}, `
	deadLetters = `, dead_letter: {file: {path: "${OUT}", codec: lines}, processors: [{mapping: 'root = content().string() + " => " + @hbase_error'}]}`
	// showErrors replaces a flagged message with its error.
	showErrors = `{catch: [{mapping: 'root = "error: " + error()'}]}`
)

func onTable(component, settings string) string {
	return fmt.Sprintf(`{%s: {zookeeper_quorum: "${ZOOKEEPER}", table: "${TABLE}", %s}}`, component, settings)
}

func upsert(settings string) string { return onTable("hbase_upsert", settings) }
func lookup(settings string) string { return onTable("hbase_lookup", settings) }
func scan(settings string) string   { return onTable("hbase_scan", settings) }

func pipeline(input, output string, processors ...string) string {
	return fmt.Sprintf("{input: %s,\npipeline: {processors: [%s]},\noutput: %s}", input, strings.Join(processors, ",\n"), output)
}

// A scene is one test's own table, topic and files. Pipelines find them in the variables of env.
type scene struct {
	*testing.T
	ctx  context.Context
	name string // of the table, the topic and the consumer group
	env  map[string]string
}

var scenes atomic.Int32

// newScene makes the test parallel, and creates its table if it names families.
func newScene(t *testing.T, families ...string) *scene {
	t.Parallel()
	s := newSerialScene(t)
	if len(families) > 0 {
		s.create(s.name, families)
	}
	return s
}

func newSerialScene(t *testing.T) *scene {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	name, dir := fmt.Sprintf("t%03d", scenes.Add(1)), t.TempDir()
	return &scene{T: t, ctx: ctx, name: name, env: map[string]string{
		"ZOOKEEPER": hbase.Quorum, "KAFKA": kafka.Addr(), "TABLE": name, "TOPIC": name, "GROUP": name,
		"IN": filepath.Join(dir, "in"), "OUT": filepath.Join(dir, "out"), "PIPE": filepath.Join(dir, "pipe"),
	}}
}

func (s *scene) must(err error) {
	s.Helper()
	require.NoError(s, err)
}

// started ties a process to the test, which shows its log if it fails.
func (s *scene) started(p *testbed.Process, err error) *testbed.Process {
	s.Helper()
	s.must(err)
	s.Cleanup(func() {
		p.Kill()
		assert.NotContains(s, p.Log(), "is not in the plan")
		if s.Failed() {
			s.Logf("log of connect:\n%.4000s", p.Log())
		}
	})
	return p
}

func (s *scene) start(pipeline string, settings ...string) *testbed.Process {
	s.Helper()
	return s.started(connect.RunYAML(pipeline, s.env, settings...))
}

// run expects a pipeline to end by itself with status 0, and returns its log.
func (s *scene) run(pipeline string, settings ...string) string {
	s.Helper()
	p := s.start(pipeline, settings...)
	s.must(p.Succeed(s.ctx))
	return p.Log()
}

// stop sends SIGTERM and expects status 0.
func (s *scene) stop(p *testbed.Process) {
	s.Helper()
	s.must(p.Signal(syscall.SIGTERM))
	s.must(p.Succeed(s.ctx))
}

func (s *scene) awaitLog(p *testbed.Process, texts ...string) {
	s.Helper()
	for _, text := range texts {
		s.must(p.WaitLog(s.ctx, text))
	}
}

// await polls for what has no event to wait on.
func (s *scene) await(what string, happened func() bool) {
	s.Helper()
	for !happened() {
		select {
		case <-s.ctx.Done():
			s.Fatalf("still waiting for %s", what)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// give fills the file that fromFile reads.
func (s *scene) give(lines ...string) {
	s.must(os.WriteFile(s.env["IN"], []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

// write runs lines through hbase_upsert, and returns the log.
func (s *scene) write(settings string, lines ...string) string {
	s.Helper()
	s.give(lines...)
	return s.run(pipeline(fromFile, upsert(settings)))
}

// written returns the whole lines that toFile or deadLetters has got so far.
func (s *scene) written() []string {
	text, err := os.ReadFile(s.env["OUT"])
	if !errors.Is(err, fs.ErrNotExist) {
		s.must(err)
	}
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

// take is written, and leaves the file empty for the next run.
func (s *scene) take() []string {
	lines := s.written()
	s.must(os.RemoveAll(s.env["OUT"]))
	return lines
}

// collect runs a pipeline into a file, and returns its lines.
func (s *scene) collect(input string, processors ...string) []string {
	s.Helper()
	s.run(pipeline(input, toFile, processors...))
	return s.take()
}

// converse starts processors, and returns a function that passes one line through them.
func (s *scene) converse(processors ...string) (*testbed.Process, func(line string) string) {
	s.must(syscall.Mkfifo(s.env["PIPE"], 0o600))
	pipe, err := os.OpenFile(s.env["PIPE"], os.O_RDWR, 0) // opening to write alone would wait for the reader
	s.must(err)
	s.Cleanup(func() { pipe.Close() })
	return s.start(pipeline(fromPipe, toFile, processors...)), func(line string) string {
		before := len(s.written())
		_, err := io.WriteString(pipe, line+"\n")
		s.must(err)
		s.await("an answer", func() bool { return len(s.written()) > before })
		return s.written()[before]
	}
}

// requireEach expects one line for each text, which contains it.
func (s *scene) requireEach(lines []string, texts ...string) {
	s.Helper()
	require.Len(s, lines, len(texts))
	for i, text := range texts {
		require.Contains(s, lines[i], text)
	}
}
