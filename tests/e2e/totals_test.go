//go:build integration

package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func sumOfN(position string) string {
	return keyedByID + `families: {f: {n: {type: INT, aggregate: sum}}}, position: {column: "f:position"` + position + `}`
}

// inBothWays runs a test with check-and-put and with cached totals.
func inBothWays(t *testing.T, test func(s *scene, keyed string)) {
	t.Parallel()
	for name, keyed := range map[string]string{"conditional": ``, "keyed": `, keyed: true`} {
		t.Run(name, func(t *testing.T) { test(newScene(t, "f"), keyed) })
	}
}

// replay runs a pipeline under a new consumer group.
func (s *scene) replay(pipeline string) {
	s.Helper()
	s.env["GROUP"] += "-again"
	s.run(pipeline)
}

func TestTotalsEqualAModelsAfterAReplay(t *testing.T) {
	inBothWays(t, func(s *scene, keyed string) {
		job := pipeline(fromKafka(wholeTopic+`, batching: {count: 100}`), upsert(keyedByID+`families: {f: {
			rows: {type: BIGINT, aggregate: count}, values: {type: INT, aggregate: count, field: amount},
			sum: {type: "DECIMAL(20,2)", aggregate: sum, field: amount}, min: {type: "DECIMAL(20,2)", aggregate: min, field: amount},
			max: {type: "DECIMAL(20,2)", aggregate: max, field: amount}, note: STRING}},
			position: {column: "f:position"`+keyed+`}`))
		s.createTopic(3)
		random, want := rand.New(rand.NewPCG(1, 2)), cells{}
		type total struct{ rows, values, sum, least, most int64 }
		var totals [30]total
		for round := range 2 {
			var records []*kgo.Record
			for n := range 600 {
				key, amount := random.IntN(len(totals)), "null"
				t, id, note := &totals[key], fmt.Sprint("k", key), fmt.Sprint(round, "/", n)
				if t.rows++; key > 0 && random.IntN(5) > 0 { // the first row gets only nulls
					v := random.Int64N(2e16) - 1e16 // more digits than a float holds
					if t.values++; t.values == 1 {
						t.least, t.most = v, v
					}
					t.sum, t.least, t.most, amount = t.sum+v, min(t.least, v), max(t.most, v), fmt.Sprint(v, "e-2")
				}
				want[id+" f:rows"], want[id+" f:values"], want[id+" f:note"] = i64(t.rows), i32(int(t.values)), note
				for column, v := range map[string]int64{" f:sum": t.sum, " f:min": t.least, " f:max": t.most} {
					if want[id+column] = ""; t.values > 0 {
						want[id+column] = cents(v)
					}
				}
				records = append(records, &kgo.Record{Partition: int32(key % 3), Value: fmt.Appendf(nil, `{"id":%q,"amount":%s,"note":%q}`, id, amount, note)})
			}
			s.produceRecords(records...)
			s.replay(job)
			s.requireCells(want)
		}
	})
}

func TestAnOverflowOrARetractionIsABadMessage(t *testing.T) {
	inBothWays(t, func(s *scene, keyed string) {
		s.createTopic(1)
		s.produce(0, `{"id":"a","n":2147483646}`, `{"id":"a","n":2}`, `{"id":"a","n":1}`, `{"id":"a","n":-5,"op":"delete"}`)
		s.run(pipeline(fromKafka(wholeTopic), upsert(sumOfN(keyed)+byOp+deadLetters)))
		s.requireCells(cells{"a f:n": i32(2147483647)})
		s.requireEach(s.take(), `{"id":"a","n":2} => table `+s.name+`: column f:n`, "an update or a delete")
	})
}

func TestTotalsWithoutAPositionNeedAdopt(t *testing.T) {
	inBothWays(t, func(s *scene, keyed string) {
		s.put(cells{"a f:n": i32(100)})
		s.createTopic(1)
		s.produce(0, `{"id":"a","n":1}`, `{"id":"b","n":1}`)
		s.run(pipeline(fromKafka(wholeTopic), upsert(sumOfN(keyed)+deadLetters)))
		s.requireEach(s.take(), "set position.adopt")
		s.requireCells(cells{"a f:n": i32(100), "b f:n": i32(1)})
		s.replay(pipeline(fromKafka(wholeTopic), upsert(sumOfN(keyed+`, adopt: true`))))
		s.requireCells(cells{"a f:n": i32(101), "b f:n": i32(1)})
	})
}

func TestARowInTwoPartitionsBreaksOnlyTheKeyedPromise(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(2)
	s.produce(0, `{"id":"a","n":1}`)
	s.produce(1, `{"id":"a","n":1}`)
	s.run(pipeline(fromKafka(wholeTopic), upsert(sumOfN(`, keyed: true`)+deadLetters)))
	s.requireEach(s.take(), "position.keyed is set, but the row also has messages from")
	s.requireCells(cells{"a f:n": i32(1)})
	s.replay(pipeline(fromKafka(wholeTopic), upsert(sumOfN(``))))
	s.requireCells(cells{"a f:n": i32(2)})
}

func TestARecreatedTopicBlocksTotals(t *testing.T) {
	inBothWays(t, func(s *scene, keyed string) {
		job := pipeline(fromKafka(wholeTopic), upsert(sumOfN(keyed)+deadLetters))
		s.createTopic(1)
		s.produce(0, `{"id":"a","n":1}`)
		s.run(job)
		_, err := kafka.Admin.DeleteTopic(s.ctx, s.name)
		s.must(err)
		s.await("the topic's return", func() bool { return kafka.CreateTopic(s.ctx, s.name, 1) == nil })
		s.await("the broker to know the topic's new id", func() bool {
			return s.producer().ProduceSync(s.ctx, kgo.StringRecord(`{"id":"a","n":10}`)).FirstErr() == nil
		})
		s.produce(0, `{"id":"a","n":100}`)
		s.env["GROUP"] += "-again"
		s.awaitLog(s.start(job), "deleted and made again")
		s.requireCells(cells{"a f:n": i32(1)})
		require.Empty(s, s.take())
	})
}

func TestSeveralMessagesFromOneRecordAllCount(t *testing.T) {
	inBothWays(t, func(s *scene, keyed string) {
		s.createTopic(1)
		const record, unarchive = `[{"id":"a","n":1},{"id":"b","n":10},{"id":"a","n":100}]`, `{unarchive: {format: json_array}}`
		output := upsert(sumOfN(keyed) + `, batching: {count: 1}`)
		s.produce(0, record, record)
		s.run(pipeline(fromKafka(wholeTopic), output, unarchive))
		s.requireCells(cells{"a f:n": i32(202), "b f:n": i32(20)})
		s.produce(0, record, record)
		s.replay(pipeline(fromKafka(wholeTopic), output, `{split: {size: 1}}`, unarchive))
		s.requireCells(cells{"a f:n": i32(404), "b f:n": i32(40)})
	})
}

func TestTotalsFromAFileNeedASequenceOfTheirOwn(t *testing.T) {
	s := newScene(t, "f")
	lines := []string{`{"id":"a","n":1,"till":"x","seq":5}`, `{"id":"a","n":10,"till":"yz","seq":-1}`, `{"id":"a","n":100,"till":"x","seq":300}`}
	s.write(sumOfN(``)+deadLetters, lines[0])
	s.requireEach(s.take(), "this input gives none")
	own := sumOfN(`, source: {field: till}, sequence: {field: seq}`)
	s.write(own, lines[:2]...)
	s.write(own, lines...)
	s.requireCells(cells{"a f:n": i32(111)})
	require.Equal(t, "\x01"+"\x01x\x00\x01"+"\x00\xd8\x04\x00"+"\x02yz\x00\x01"+"\x00\x01\x00", s.dump(s.name)[1].Value,
		"version 1: for each source its name, identity and partition count, then each partition, zigzag sequence and ordinal")
}

// The cell is stored data, so every release must go on from one that version 1 wrote.
func TestPositionCellVersion1(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(2)
	topics, err := kafka.Admin.ListTopics(s.ctx, s.name)
	s.must(err)
	id := topics[s.name].ID
	position := func(zigzagOffset string) string {
		return "\x01" + "\x04" + s.name + "\x10" + string(id[:]) + "\x01" + "\x01" + zigzagOffset + "\x00"
	}
	s.put(cells{"a f:n": i32(11), "a f:position": position("\x02")})
	s.produce(1, `{"id":"a","n":1}`, `{"id":"a","n":10}`, `{"id":"a","n":100}`)
	s.run(pipeline(fromKafka(wholeTopic), upsert(sumOfN(``))))
	s.requireCells(cells{"a f:n": i32(111)})
	require.Equal(t, position("\x04"), s.dump(s.name)[1].Value)
}

// startJetStream starts a server with one stream, and returns a function that publishes to it.
func (s *scene) startJetStream(subjects string) (publish func(subject string, messages ...string)) {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: s.TempDir()})
	s.must(err)
	broker.Start()
	s.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	require.True(s, broker.ReadyForConnections(patience))
	s.env["NATS"] = broker.ClientURL()
	conn, err := nats.Connect(broker.ClientURL())
	s.must(err)
	s.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	s.must(err)
	_, err = js.CreateStream(s.ctx, jetstream.StreamConfig{Name: s.name, Subjects: []string{subjects}})
	s.must(err)
	return func(subject string, messages ...string) {
		for _, message := range messages {
			_, err := js.Publish(s.ctx, subject, []byte(message))
			s.must(err)
		}
	}
}

func TestTotalsFromJetStream(t *testing.T) {
	inBothWays(t, func(s *scene, keyed string) {
		publish := s.startJetStream("sales")
		job := pipeline(`{nats_jetstream: {urls: ["${NATS}"], subject: sales, durable: "${GROUP}", stop_at_end: true}}`, upsert(sumOfN(keyed)))
		publish("sales", `{"id":"a","n":1}`, `{"id":"a","n":10}`)
		s.run(job)
		publish("sales", `{"id":"a","n":100}`)
		s.replay(job)
		s.requireCells(cells{"a f:n": i32(111)})
	})
}

func fromSubject(subject, durable string) string {
	return fmt.Sprintf(`{nats_jetstream: {urls: ["${NATS}"], subject: %q, durable: %s, stop_at_end: true}}`, subject, durable)
}

func TestTotalsFromTwoConsumersOfOneStream(t *testing.T) {
	s := newScene(t, "f")
	publish := s.startJetStream("sales.*")
	for range 500 {
		publish("sales.east", `{"id":"a","n":1}`)
		publish("sales.west", `{"id":"a","n":1}`)
	}
	s.run(pipeline(fromSubject("sales.west", "w"), upsert(sumOfN(``))))
	s.run(pipeline(`{broker: {inputs: [`+fromSubject("sales.east", "e")+`, `+fromSubject("sales.west", "w2")+`]}}`, upsert(sumOfN(``))))
	s.requireCells(cells{"a f:n": i32(1000)})
}

// The first release named a JetStream source by its stream alone, whatever subject the consumer read.
func TestTotalsGoOnFromAPositionThatNamesNoSubject(t *testing.T) {
	inBothWays(t, func(s *scene, keyed string) {
		publish := s.startJetStream("sales.*")
		publish("sales.east", `{"id":"a","n":1}`, `{"id":"a","n":10}`, `{"id":"a","n":100}`)
		s.run(pipeline(`{nats_jetstream: {urls: ["${NATS}"], stream: "${TABLE}", stop_at_end: true}}`, upsert(sumOfN(keyed))))
		position := s.dump(s.name)[1].Value
		require.Regexp(s, "^\x01\x04"+s.name+"(?s).20..-.*Z\x01\x00\x06\x00$", position, "the stream, when it was made, and sequence 3")
		publish("sales.east", `{"id":"a","n":1000}`)
		s.run(pipeline(fromSubject("sales.east", "first"), upsert(sumOfN(keyed))))
		s.run(pipeline(fromSubject("sales.east", "again"), upsert(sumOfN(keyed))))
		s.requireCells(cells{"a f:n": i32(1111)})
	})
}

func TestTheMembersOfAnObjectCountOnceThroughAReplay(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(1)
	want, members := cells{}, []string{}
	for n := range 20 {
		members = append(members, fmt.Sprintf(`"m%d":{"id":"r%d","n":1}`, n, n/2))
		want[fmt.Sprintf("r%d f:n", n/2)] = i32(2)
	}
	s.produce(0, "{"+strings.Join(members, ",")+"}")
	for range 3 {
		s.replay(pipeline(fromKafka(wholeTopic), upsert(sumOfN(``)), `{unarchive: {format: json_map}}`))
	}
	s.requireCells(want)
}

func TestAnAddedAggregateBlocksUntilItHasAPositionOfItsOwn(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(1)
	s.produce(0, `{"id":"a","n":1}`, `{"id":"a","n":10}`)
	const count = `count: {type: INT, aggregate: count}`
	first := upsert(keyedByID + `families: {f: {` + count + `}}, position: {column: "f:position"}`)
	s.run(pipeline(fromKafka(wholeTopic), first))
	s.produce(0, `{"id":"a","n":100}`)

	s.env["GROUP"] += "-both"
	both := upsert(keyedByID + `families: {f: {` + count + `, n: {type: INT, aggregate: sum}}}, position: {column: "f:position"}`)
	p := s.start(pipeline(fromKafka(wholeTopic), both))
	s.awaitLog(p, "Blocked writing", "no column f:n", "a position.column of its own")
	p.Kill()
	s.requireCells(cells{"a f:count": i32(2)})

	added := upsert(keyedByID + `families: {f: {n: {type: INT, aggregate: sum}}}, position: {column: "f:n_position"}`)
	s.replay(pipeline(fromKafka(wholeTopic), `{broker: {outputs: [`+first+`, `+added+`]}}`))
	require.Subset(s, s.cellsOf(s.name), cells{"a f:count": i32(3), "a f:n": i32(111)})
}

func TestACellThatOnlyTheServerRefusesCostsTotalsOneMessage(t *testing.T) {
	inBothWays(t, func(s *scene, keyed string) {
		s.createTopic(1)
		const good = `{"id":"a","n":1}`
		huge := `{"id":"a","n":1000,"s":"` + strings.Repeat("x", serverCellLimit) + `"}`
		s.produce(0, "["+good+"]", "["+good+"]", "["+good+","+huge+","+good+"]", "["+good+"]")
		s.run(pipeline(fromKafka(wholeTopic), upsert(keyedByID+`families: {f: {n: {type: INT, aggregate: sum}, s: STRING}},
			position: {column: "f:position"`+keyed+`}`+deadLetters), `{unarchive: {format: json_array}}`))
		s.requireCells(cells{"a f:n": i32(5)})
		s.requireEach(s.take(), `"n":1000`)
	})
}

func TestAFrozenJetStreamInstanceWritesNothingStale(t *testing.T) {
	s := newScene(t, "f")
	publish := s.startJetStream("changes")
	const input = `{nats_jetstream: {urls: ["${NATS}"], subject: changes, durable: d, ack_wait: 2s%s}}`
	// The batch waits in a processor until the test has frozen and thawed the process.
	held, release := make(chan struct{}, 9), make(chan struct{})
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		held <- struct{}{}
		<-release
		_, _ = w.Write(body)
	}))
	defer gate.Close()
	open := sync.OnceFunc(func() { close(release) })
	defer open()
	publish("changes", `{"id":"a","n":1}`)
	first := s.start(pipeline(fmt.Sprintf(input, ""), upsert(twoColumns), `{http: {url: "`+gate.URL+`", timeout: 1h}}`))
	<-held
	s.must(first.Freeze())
	publish("changes", `{"id":"a","n":2}`)
	s.run(pipeline(fmt.Sprintf(input, ", stop_at_end: true"), upsert(twoColumns)))
	s.requireCells(cells{"a f:n": i32(2)})

	open()
	s.must(first.Thaw())
	publish("changes", `{"id":"later","n":3}`)
	s.await("the first instance's next write", func() bool { return s.cellsOf(s.name)["later f:n"] != "" })
	s.requireCells(cells{"a f:n": i32(2), "later f:n": i32(3)})
}
