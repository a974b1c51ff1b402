// Package resources shares one HBase client among the components that have equal connection settings.
package resources

import (
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/hbase"
)

type poolKey struct{}

type pool struct {
	mu      sync.Mutex // guards clients and their counts
	clients map[string]*shared
}

type shared struct {
	client *hbase.Client
	users  int
}

// Acquire returns the client for a component's connection fields. The client closes when its last user calls release,
// which is safe to call twice. It logs and counts under the first component that asked for it.
func Acquire(conf *service.ParsedConfig, res *service.Resources) (client *hbase.Client, release func(), err error) {
	connection, err := config.ParseConnection(conf, res.Logger())
	if err != nil {
		return nil, nil, err
	}
	stored, _ := res.GetOrSetGeneric(poolKey{}, &pool{clients: map[string]*shared{}})
	p := stored.(*pool) // the key is private
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.clients[connection.Key()]
	if s == nil {
		settings, err := connection.ClientConfig()
		if err != nil {
			return nil, nil, err
		}
		s = &shared{client: hbase.NewClient(settings, newObserver(res))}
		p.clients[connection.Key()] = s
	}
	s.users++
	return s.client, sync.OnceFunc(func() { p.release(connection.Key(), s) }), nil
}

func (p *pool) release(key string, s *shared) {
	p.mu.Lock()
	s.users--
	last := s.users == 0
	if last {
		delete(p.clients, key)
	}
	p.mu.Unlock()
	if last {
		s.client.Close()
	}
}

type observer struct {
	*service.Logger
	calls, retries *service.MetricCounter
	latency        *service.MetricTimer
}

func newObserver(res *service.Resources) observer {
	return observer{
		Logger:  res.Logger(),
		calls:   res.Metrics().NewCounter("hbase_calls", "operation"),
		retries: res.Metrics().NewCounter("hbase_retries", "cause"),
		latency: res.Metrics().NewTimer("hbase_call_latency_ns", "operation"),
	}
}

func (o observer) Called(operation string, took time.Duration) {
	o.calls.Incr(1, operation)
	o.latency.Timing(took.Nanoseconds(), operation)
}

func (o observer) Retried(cause string) { o.retries.Incr(1, cause) }
