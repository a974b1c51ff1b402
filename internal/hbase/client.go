package hbase

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// An Observer gets the client's log lines and measurements. It must be safe for concurrent use.
type Observer interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
	Errorf(format string, args ...any)
	// Called reports one finished call, such as a write, get or scan.
	Called(operation string, took time.Duration)
	Retried(cause string)
}

// A Client talks to one cluster. It is safe for concurrent use, and dials nothing until it is used.
type Client struct {
	config   Config
	observer Observer
	calls    chan struct{} // one token for each batched call in flight
	troubles troubles

	metaServer cached[string]
	master     cached[string]

	life  context.Context // ends at Close
	end   context.CancelFunc
	loads sync.WaitGroup // started by background, awaited by Close

	mu      sync.Mutex // guards the maps, and the start of loads against Close
	servers map[endpoint]*server
	tables  map[TableName]*Table
}

type server struct {
	conn  cached[*conn]
	calls chan struct{} // one token for each batched call in flight
}

// NewClient takes over the configuration's Authenticator.
func NewClient(config Config, observer Observer) *Client {
	c := &Client{
		config:   config,
		observer: observer,
		calls:    make(chan struct{}, config.MaxTotalCalls),
		troubles: troubles{logged: map[troubleKey]time.Time{}, open: map[string]trouble{}},
		servers:  map[endpoint]*server{},
		tables:   map[TableName]*Table{},
	}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// MaxCellBytes is the servers' limit on one cell, with CellOverhead.
func (c *Client) MaxCellBytes() int { return c.config.MaxCellBytes }

// Close drops every connection and waits for the client's goroutines. End the contexts of running operations first.
func (c *Client) Close() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.loads.Wait()
	c.mu.Lock()
	servers := slices.Collect(maps.Values(c.servers))
	c.mu.Unlock()
	for _, s := range servers {
		if connection := s.conn.peek(); connection != nil {
			connection.close()
		}
	}
	if c.config.Authenticator != nil {
		c.config.Authenticator.Close()
	}
}

// background runs work until Close, and not at all after it.
func (c *Client) background(work func(context.Context)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() == nil {
		c.loads.Go(func() { work(c.life) })
	}
}

func (c *Client) server(at endpoint) *server {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.servers[at]
	if s == nil {
		s = &server{calls: make(chan struct{}, c.config.MaxServerCalls)}
		c.servers[at] = s
	}
	return s
}

func (c *Client) connect(ctx context.Context, to endpoint) (*conn, error) {
	s := c.server(to)
	dial := func(ctx context.Context) (*conn, error) { return c.config.dial(ctx, to) }
	connection, err := s.conn.get(ctx, c, dial)
	if err == nil && connection.failure() != nil { // servers close idle connections
		s.conn.drop(connection)
		connection, err = s.conn.get(ctx, c, dial)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", to.address, err)
	}
	return connection, nil
}

// call makes one attempt. The caller releases the reply.
func (c *Client) call(ctx context.Context, to endpoint, operation string, r request) (reply, error) {
	connection, err := c.connect(ctx, to)
	if err != nil {
		return reply{}, err
	}
	return c.callOn(ctx, connection, to, operation, r)
}

func (c *Client) callOn(ctx context.Context, connection *conn, to endpoint, operation string, r request) (reply, error) {
	if ctx.Err() != nil {
		return reply{}, ctx.Err()
	}
	start := time.Now()
	answer, err := connection.call(ctx, r)
	c.observer.Called(operation, time.Since(start))
	if err != nil {
		return reply{}, fmt.Errorf("server %s: %w", to.address, err)
	}
	return answer, nil
}
