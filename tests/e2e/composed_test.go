//go:build integration

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The composition suite has the wrappers. These are the pipelines whose outcome its one model cannot express.

const badLine = `{"id":"b","n":"x"}`

// joinTo returns a lookup of the scene's table for a pipeline that writes elsewhere.
func joinTo(settings string) string { return lookup(oneColumn + `, target: row` + settings) }

func toKafka(topic, settings string) string {
	return fmt.Sprintf(`{redpanda: {seed_brokers: ["${KAFKA}"], topic: %s%s}}`, topic, settings)
}

// consume returns all that a topic of one partition holds.
func (s *scene) consume(topic string) (records []*kgo.Record) {
	ends, err := kafka.EndOffsets(s.ctx, topic)
	s.must(err)
	client := s.producer(kgo.ConsumeTopics(topic))
	for int64(len(records)) < ends[0] {
		fetches := client.PollFetches(s.ctx)
		s.must(fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

func valuesOf(records []*kgo.Record) (values []string) {
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	return values
}

func TestOneBadRecordAmongThousandsLosesNoOther(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		processors, output string
		status, stored     int
	}{
		"dedupe":   {`{dedupe: {cache: seen, key: '${! content() }'}}`, upsert(twoColumns), 1, 10},
		"drop_on":  {``, `{drop_on: {error: true, output: ` + upsert(twoColumns) + `}}`, 0, 4999},
		"fallback": {``, `{fallback: [` + upsert(twoColumns) + `, {drop: {}}]}`, 0, 4999},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f")
			s.createTopic(1)
			lines := make([]string, 5000)
			for n := range lines {
				lines[n] = fmt.Sprintf(`{"id":"r%d","n":%[1]d}`, n)
			}
			lines[10] = badLine
			s.produce(0, lines...)
			const cache = `{cache_resources: [{label: seen, memory: {}}], `
			status, err := s.start(cache + pipeline(fromKafka(wholeTopic), c.output, c.processors)[1:]).Wait(s.ctx)
			s.must(err)
			require.Equal(t, c.status, status)
			require.Len(t, s.cellsOf(s.name), c.stored)
			s.requireCommitted(offsets{0: map[int]int64{0: 5000, 1: 10}[status]})
		})
	}
}

func TestAFailedJoinNeverLeavesAsIfItWereGood(t *testing.T) {
	t.Parallel()
	const joined = `{"id":"a","row":{"n":1}}`
	inBranch := `{branch: {processors: [` + lookup(oneColumn) + `], result_map: root.row = this}}`
	for name, c := range map[string]struct {
		input, processor string
		lines            []string // that may be written
	}{
		"kafka":    {fromKafka(wholeTopic), joinTo(`, on_missing: drop`), []string{joined}},
		"file":     {fromFile, joinTo(``), []string{joined}},
		"generate": {`{generate: {interval: 1ms, mapping: 'root.id = if counter() == 2 { "wide" } else { "a" }'}}`, joinTo(``), []string{joined}},
		"branch":   {fromKafka(wholeTopic), inBranch, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f")
			s.put(cells{"a f:n": i32(1), "wide f:n": i64(1)})
			lines := []string{`{"id":"a"}`, `{"id":"wide"}`, `{"id":"a"}`}
			s.give(lines...)
			s.createTopic(1)
			s.produce(0, lines...)
			s.requireFailure(s.start(pipeline(c.input, toFile, c.processor), "shutdown_timeout=4s"), "bad message", "column f:n", "add `catch`")
			require.Equal(t, c.lines, slices.Concat(s.written()))
			require.LessOrEqual(t, s.committed()[0], int64(1))
		})
	}
}

func TestDeadLettersFromAKafkaOutputCarryTheirCauseAndPosition(t *testing.T) {
	s := newScene(t, "f")
	s.put(cells{"a f:n": i32(1), "wide f:n": i64(1)})
	s.createTopic(1)
	out, letters := s.name+"_out", s.name+"_letters"
	s.must(kafka.CreateTopic(s.ctx, out, 1))
	s.must(kafka.CreateTopic(s.ctx, letters, 1))
	s.produce(0, `{"id":"a"}`, `{"id":"wide"}`, `{"id":"a","fail":true}`, `{"id":["a"]}`, `{"id":"none"}`)

	halts := pipeline(fromKafka(wholeTopic), toKafka(out, ``), joinTo(``))
	s.requireFailure(s.start(halts), "partition 0 offset 1", "column f:n")
	s.run(pipeline(fromKafka(wholeTopic), toKafka(out, `, dead_letter: `+toKafka(letters, `, key: "${! @kafka_offset }"`)),
		joinTo(``), `{mutation: 'root = if this.fail == true { throw("told to fail") }'}`))

	require.Equal(t, []string{`{"id":"a","row":{"n":1}}`, `{"id":"none","row":null}`}, valuesOf(s.consume(out)))
	rejected := s.consume(letters)
	require.Len(t, rejected, 3)
	for i, cause := range []string{"column f:n", "told to fail", "an array or an object"} {
		headers := map[string]string{}
		for _, header := range rejected[i].Headers {
			headers[header.Key] = string(header.Value)
		}
		offset := fmt.Sprint(i + 1)
		require.Contains(t, headers["dead_letter_cause"], cause)
		require.Subset(t, headers, map[string]string{"dead_letter_source": s.name, "dead_letter_partition": "0", "dead_letter_offset": offset})
		require.Equal(t, offset, string(rejected[i].Key), "a letter has the metadata that the other messages skip")
	}
}

func TestAFailedJoinThatAFilterRemovesHaltsItsPartition(t *testing.T) {
	s := newScene(t, "f", "g")
	s.put(cells{"wide f:n": i64(1)})
	s.createTopic(1)
	s.produce(0, `{"id":"none"}`, `{"id":"wide"}`)
	s.requireFailure(s.start(pipeline(fromKafka(wholeTopic), upsert(keyedByID+`families: {g: {id: STRING}}`+deadLetters),
		joinTo(``), `{mutation: 'root = if this.row == null { deleted() }'}`)), "A later step removed the message")
	s.requireCommitted(offsets{0: 1})
}

func TestAFileIsNeverWrittenOutOfOrderPastAFailedLookup(t *testing.T) {
	s := newScene(t, "f", "g")
	s.put(cells{"known f:n": i32(1)})
	s.give(`{"id":"late","k":"row","v":1}`, `{"id":"known","k":"row","v":2}`)
	job := pipeline(fromFile, upsert(`row_key: {field: k}, families: {g: {v: INT}}`), joinTo(`, on_missing: error`))
	s.requireFailure(s.start(job), "bad message number 1")
	require.NotContains(t, s.cellsOf(s.name), "row g:v")
	s.put(cells{"late f:n": i32(1)})
	s.run(job)
	require.Equal(t, i32(2), s.cellsOf(s.name)["row g:v"])
}

func TestAPartitionThatHaltsAtAMissGoesOnWhenTheRowIsAdded(t *testing.T) {
	t.Parallel()
	for _, cache := range []string{`{max_rows: 100}`, `{full: true}`} {
		t.Run(cache, func(t *testing.T) {
			s := newScene(t, "f")
			s.createTopic(1)
			s.produce(0, `{"id":"a"}`)
			p := s.start(pipeline(fromKafka(inGroup+`, commit_period: 100ms`), toFile, joinTo(`, on_missing: error, cache: `+cache)))
			s.awaitLog(p, "is halted at offset 0")
			s.put(cells{"a f:n": i32(1)})
			s.awaitCommitted(offsets{0: 1})
			require.Equal(t, []string{`{"id":"a","row":{"n":1}}`}, s.written())
		})
	}
}

func TestKeysThatAProcessorHasBlurredAreBadMessages(t *testing.T) {
	t.Parallel()
	large := []string{`{"id":1518478400438665217,"n":1}`, `{"id":1518478400438665218,"n":2}`}
	const asNumber, bigintKey = `{mutation: root.id = this.id.number()}`, `row_key: {field: id, type: BIGINT}, families: {f: {n: INT}}`
	for name, c := range map[string]struct {
		lines              []string
		processors, schema string
		cause              string
	}{
		"number":   {large, asNumber, bigintKey, "2^53"},
		"jmespath": {large, `{jmespath: {query: "@"}}`, oneColumn, "2^53"},
		"joined":   {large, asNumber + `, ` + lookup(`row_key: {field: n}, families: {g: {x: INT}}, target: row`), bigintKey, "2^53"},
		"GBK":      {[]string{"{\"id\":\"\xd5\xc5\",\"n\":1}", "{\"id\":\"\xc0\xee\",\"n\":2}"}, `{mapping: root = this}`, oneColumn, "U+FFFD"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f", "g")
			s.give(c.lines...)
			s.run(pipeline(fromFile, upsert(c.schema+deadLetters), c.processors))
			s.requireCells(cells{})
			s.requireEach(s.take(), c.cause, c.cause)
		})
	}
}

func TestAMisspeltLookupKeyIsWarnedOf(t *testing.T) {
	s := newScene(t, "f")
	s.give(`{"ID":"a"}`)
	require.Regexp(t, `None of 1 messages had field ..id.., for the row key`, s.run(pipeline(fromFile, toFile, joinTo(``))))
}

func TestAnExpiredCellDoesNotBringBackTheOneThatItReplaced(t *testing.T) {
	s := newScene(t, "f")
	s.write(twoColumns, `{"id":"a","n":1,"s":"kept"}`)
	s.write(twoColumns+`, ttl: 1ms`, `{"id":"a","n":2}`)
	s.putAt(s.name, 1000, cells{"b f:n": i32(1)})
	s.write(twoColumns+`, ttl: 1d, timestamp: {field: at}`, `{"id":"b","n":2,"at":2000}`)
	s.requireCells(cells{"a f:s": "kept"})
}

// pipe returns the reading end of a pipe that holds a text.
func (s *scene) pipe(text string) *os.File {
	read, write, err := os.Pipe()
	s.must(err)
	s.Cleanup(func() { read.Close() })
	go func() {
		defer write.Close()
		_, _ = io.WriteString(write, text)
	}()
	return read
}

func TestAPipelineOrALongLineCanComeThroughAPipe(t *testing.T) {
	s := newScene(t, "f")
	s.give(`{"id":"a","n":1}`)
	piped := *connect
	piped.Stdin = s.pipe(pipeline(fromFile, upsert(twoColumns)))
	s.must(s.started(piped.RunFile("/dev/stdin", s.env)).Succeed(s.ctx))

	long := strings.Repeat("x", 70_000)
	piped.Stdin = s.pipe(`{"id":"b","s":"` + long + `"}`)
	s.must(s.started(piped.RunYAML(pipeline(`{stdin: {}}`, upsert(twoColumns)), s.env)).Succeed(s.ctx))
	s.requireCells(cells{"a f:n": i32(1), "b f:s": long})

	for _, empty := range []string{"", "# nothing\n", "logger: {level: info}"} {
		s.requireFailure(s.start(empty), "holds no pipeline")
	}
}

func TestCreatePrintsOneThread(t *testing.T) {
	s := newScene(t)
	for _, flags := range [][]string{{"create"}, {"create", "--small"}} {
		p := s.started(connect.Start(nil, append(flags, "stdin/hbase_lookup/hbase_upsert")...))
		s.must(p.Succeed(s.ctx))
		require.Contains(t, p.Log(), "\n  threads: 1\n")
	}
}

func TestAFiniteJobThatIsStoppedEarlyFails(t *testing.T) {
	t.Parallel()
	for name, input := range map[string]string{"file": fromFile, "kafka": fromKafka(wholeTopic + `, batching: {count: 1}`), "scan": scan(oneColumn)} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f")
			s.put(cells{"a f:n": i32(1)})
			lines := slices.Repeat([]string{`{"id":"a"}`}, 100)
			s.give(lines...)
			s.createTopic(1)
			s.produce(0, lines...)
			p := s.start(pipeline(input, toFile, `{log: {message: passing}}`, `{sleep: {duration: 1h}}`), "shutdown_timeout=2s")
			s.awaitLog(p, "passing")
			s.must(p.Signal(syscall.SIGTERM))
			s.requireFailure(p, "the job is not done")
		})
	}
}

func TestGivingUpAtAHaltCommitsWhatWasStored(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(1)
	s.produce(0, `{"id":"a","n":1}`, badLine)
	s.requireFailure(s.start(pipeline(fromKafka(inGroup+slowCommits), upsert(twoColumns+`, give_up_after: 2s`))), "Giving up", "offset 1")
	s.requireCommitted(offsets{0: 1})
}

// serve returns a loopback address for a pipeline's HTTP server.
func (s *scene) serve() string {
	ports, err := bed.Ports(1)
	s.must(err)
	return fmt.Sprint("127.0.0.1:", ports[0])
}

// request tries until the server listens, and returns its answer.
func (s *scene) request(method, url, body string) (status int, answer string) {
	s.await("an answer", func() bool {
		request, err := http.NewRequestWithContext(s.ctx, method, url, strings.NewReader(body))
		s.must(err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		status, answer = response.StatusCode, string(text)
		return true
	})
	return status, answer
}

func TestGivingUpEndsOnlyItsOwnStream(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(1)
	s.give(`{"id":"a","n":1}`)
	doomed := `{hbase_upsert: {zookeeper_quorum: "${ZOOKEEPER}", table: missing, give_up_after: 1s, ` + twoColumns + `}}`
	dir, address := s.TempDir(), s.serve()
	streams := map[string]string{
		"file":     pipeline(fromFile, doomed),
		"generate": pipeline(`{generate: {mapping: 'root = {"id": "a", "n": 1}'}}`, strings.Replace(doomed, "1s", "2s", 1)),
		"healthy":  pipeline(fromKafka(inGroup), `{fallback: [`+upsert(twoColumns)+`, `+toFile+`]}`),
	}
	for name, text := range streams {
		s.must(os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(text), 0o600))
	}
	p := s.started(connect.Start(s.env, "streams", "-s", "http.address="+address, "-s", "shutdown_timeout=4s", dir))
	s.awaitLog(p, "Giving up after 1s", "Giving up after 2s")
	s.await("our input to end, and the other input's output to close", func() bool {
		_, listing := s.request(http.MethodGet, "http://"+address+"/streams", "")
		_, unready := s.request(http.MethodGet, "http://"+address+"/ready", "")
		return strings.Contains(listing, `"file":{"active":false`) && strings.Contains(unready, "streams generate are not connected")
	})
	s.produce(0, badLine, `{"id":"c","n":3}`)
	s.awaitCells(cells{"c f:n": i32(3)})
	s.must(p.Signal(syscall.SIGTERM))
	s.requireFailure(p, "give_up_after")
	s.requireCommitted(offsets{0: 2})
}

func TestABadRequestGetsAnErrorAndHarmsNoOther(t *testing.T) {
	t.Parallel()
	store := upsert(keyedByID + `families: {g: {n: INT}}`)
	for name, c := range map[string]struct{ processors, output, bad string }{
		"bare":    {``, store, badLine},
		"fan_out": {``, `{broker: {outputs: [` + store + `, {drop: {}}]}}`, badLine},
		"lookup":  {joinTo(``), `{sync_response: {}}`, `{"id":"wide"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f", "g")
			s.put(cells{"wide f:n": i64(1)})
			address := s.serve()
			p := s.start(pipeline(`{http_server: {address: "`+address+`", timeout: 1m}}`, c.output, c.processors))
			status, answer := s.request(http.MethodPost, "http://"+address+"/post", c.bad)
			require.Equal(t, http.StatusBadGateway, status)
			require.Contains(t, answer, ":n")
			status, _ = s.request(http.MethodPost, "http://"+address+"/post", `{"id":"a","n":1}`)
			require.Equal(t, http.StatusOK, status)
			s.stop(p)
		})
	}
}

func TestABadMessageFromAnInputWithoutPositionsEndsTheRun(t *testing.T) {
	s := newScene(t, "f")
	const input = `{generate: {interval: 1ms, mapping: 'let n = counter()` + "\n\n" + `root = {"id": "a", "n": if $n == 3 { "x" } else { $n }}'}}`
	s.requireFailure(s.start(pipeline(input, upsert(twoColumns))), "bad message number 3")
	s.requireCells(cells{"a f:n": i32(2)})
}

func TestATemplateAndAResourceFileGetTheirPlan(t *testing.T) {
	s := newScene(t, "f")
	s.give(`{"id":"a","n":1}`, badLine)
	file := func(name, text string) string {
		path := filepath.Join(s.TempDir(), name)
		s.must(os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	template := file("template.yaml", `{name: store, type: output, fields: [{name: table, type: string}, {name: flights, type: int, default: 8}],
  mapping: 'root.hbase_upsert = {"zookeeper_quorum": env("ZOOKEEPER"), "table": this.table, "max_in_flight": this.flights,
    "row_key": {"field": "id"}, "families": {"f": {"n": "INT"}}}'}`)
	resources := file("resources.yaml", `output_resources: [{label: named, store: {table: "${TABLE}"}}]`)
	job := file("job.yaml", pipeline(fromFile, `{fallback: [{resource: named}, `+toFile+`]}`))
	s.must(s.started(connect.Start(s.env, "run", "-s", "http.enabled=false", "-t", template, "-r", resources, job)).Succeed(s.ctx))
	require.Equal(t, []string{badLine}, s.take(), "only an output that has its advice nacks")
}
