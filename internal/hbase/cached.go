package hbase

import (
	"context"
	"sync"
)

// cached holds a value that is slow to get, such as a connection or a table's regions. Concurrent callers share one
// load, and its error. A load outlives the caller that started it and ends with the client.
type cached[T comparable] struct {
	mu      sync.Mutex // guards the fields below; never held during a load
	value   T          // zero while there is none
	loading *load[T]
}

type load[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (c *cached[T]) get(ctx context.Context, client *Client, fetch func(context.Context) (T, error)) (T, error) {
	var none T
	c.mu.Lock()
	value, l := c.value, c.loading
	if value == none && l == nil {
		l = &load[T]{done: make(chan struct{})}
		c.loading = l
		client.background(func(ctx context.Context) {
			l.value, l.err = fetch(ctx)
			c.mu.Lock()
			if c.loading = nil; l.err == nil {
				c.value = l.value
			}
			c.mu.Unlock()
			close(l.done)
		})
	}
	c.mu.Unlock()
	if value != none {
		return value, nil
	}
	select {
	case <-l.done:
		return l.value, l.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-client.life.Done():
		return none, client.life.Err()
	}
}

// drop forgets the value if it is still the stale one, so that many failures cause one load.
func (c *cached[T]) drop(stale T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.value == stale {
		var none T
		c.value = none
	}
}

// peek returns the value, or zero, without loading it.
func (c *cached[T]) peek() T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value
}
