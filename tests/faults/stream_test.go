//go:build integration

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	burstSize   = 20
	burstPeriod = 50 * time.Millisecond
	// liveKeys get all changes, and the oldest retires after each slideAfter. So nothing later covers up a loss.
	liveKeys   = 32
	slideAfter = 8
	// One customer in ten is not in the table.
	customerCount = 2000
	liveCustomers = 100
)

var columns = []string{"a", "b", "c"}

// A change is one message. A column that is absent stays as it is, and a nil one is deleted.
type change struct {
	Number   int                `json:"number"`
	ID       string             `json:"id"`
	Key      string             `json:"key"`
	Op       string             `json:"op"`
	Set      map[string]*string `json:"set"`
	Customer string             `json:"customer"`
	Amount   int64              `json:"amount"`
}

// A stream produces changes at a steady rate, and applies them to its models in the same order.
type stream struct {
	topic
	customers model
	delivery  *kgo.FirstErrPromise

	mu                           sync.Mutex // guards the fields below; holding it pauses the stream
	random                       *rand.Rand
	sent                         int
	rows, joined, keyed, unkeyed model
}

func newStream(p topic, seed uint64) *stream {
	s := &stream{
		topic: p, random: rand.New(rand.NewPCG(seed, 's')), delivery: kgo.AbortingFirstErrPromise(p.t.kafka.Client),
		customers: model{}, rows: model{}, joined: model{}, keyed: model{}, unkeyed: model{},
	}
	for n := range customerCount {
		if n%10 != 0 {
			s.customers[cellName{spreadKey(n), "name"}] = fmt.Sprint("customer ", n)
		}
	}
	return s
}

// flow starts the stream. Its result ends it, and may be called again.
func (s *stream) flow() (end func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var producer sync.WaitGroup
	producer.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(burstPeriod) {
			s.paused(func() {
				for range burstSize {
					s.send(s.draw())
				}
			})
		}
	})
	return func() { cancel(); producer.Wait() }
}

func (s *stream) paused(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// flush returns once the broker has all that was sent. The stream must be paused or ended.
func (s *stream) flush() { s.t.must(s.delivery.Err()) }

func (s *stream) draw() change {
	c := change{Key: spreadKey(s.sent/slideAfter + s.random.IntN(liveKeys)), Op: "upsert", Set: map[string]*string{}}
	value := new(fmt.Sprint("v", s.sent))
	switch kind, column := s.random.IntN(10), columns[s.random.IntN(len(columns))]; {
	case kind < 2:
		c.Op = "delete"
	case kind < 3:
		c.Set[column] = nil
	case kind < 7:
		c.Set[column] = value
	default:
		for _, column := range columns {
			c.Set[column] = value
		}
	}
	return c
}

// send completes a change and produces it. The stream must be paused.
func (s *stream) send(c change) {
	c.Number, c.ID, c.Amount = s.sent, spreadKey(s.sent), s.random.Int64N(2000)-500
	c.Customer = spreadKey((s.sent/slideAfter + s.random.IntN(liveCustomers)) % customerCount)
	s.sent++
	s.apply(c)
	value, _ := json.Marshal(c) // every field can be marshalled
	s.t.kafka.Client.Produce(context.Background(), &kgo.Record{Topic: s.name, Key: []byte(c.Key), Value: value}, s.delivery.Promise())
}

func (s *stream) apply(c change) {
	for _, column := range columns {
		if value, set := c.Set[column]; value != nil {
			s.rows[cellName{c.Key, column}] = *value
		} else if set || c.Op == "delete" {
			delete(s.rows, cellName{c.Key, column})
		}
	}
	name, found := s.customers[cellName{c.Customer, "name"}]
	if !found {
		name = "null"
	}
	s.joined[cellName{c.ID, "cached"}], s.joined[cellName{c.ID, "uncached"}] = name, name
	c.addTo(s.keyed, c.Key)
	c.addTo(s.unkeyed, c.Customer)
}

func (c change) addTo(totals model, row string) {
	totals.fold(row, "count", func(n int64) int64 { return n + 1 })
	totals.fold(row, "sum", func(n int64) int64 { return n + c.Amount })
	totals.fold(row, "last", func(n int64) int64 { return max(n, int64(c.Number)) })
}
