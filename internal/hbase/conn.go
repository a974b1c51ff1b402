package hbase

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// connectionCallID marks a reply that is about the connection and not about one call.
const connectionCallID = math.MaxUint32

var errTimeout = errors.New("no reply in time")

// A conn carries concurrent calls to one server. Its one goroutine reads replies until the socket closes; close waits
// for it. After any failure the conn is dead, and every call on it fails.
type conn struct {
	socket  net.Conn
	timeout time.Duration
	closed  chan struct{} // closed when the reader has ended

	// batchesConditions says whether the server is known to honour conditions in a batch. It belongs to the
	// connection because a restart can change the server's version.
	batchesConditions atomic.Pointer[bool]

	writeMu sync.Mutex // keeps frames whole

	mu      sync.Mutex // guards the fields below; never held during I/O
	nextID  uint32
	waiting map[uint32]chan reply
	cause   error
}

func newConn(socket net.Conn, timeout time.Duration) *conn {
	c := &conn{socket: socket, timeout: timeout, closed: make(chan struct{}), waiting: map[uint32]chan reply{}}
	go c.readReplies()
	return c
}

func (c *conn) readReplies() {
	defer close(c.closed)
	input := bufio.NewReaderSize(c.socket, 32<<10)
	for first := true; ; first = false {
		answer, err := readReply(input)
		switch {
		case errors.Is(err, io.EOF) && first:
			err = errors.New("the server closed the connection before any reply (a server that requires TLS does that)")
		case errors.Is(err, io.EOF):
			err = errors.New("the server closed the connection")
		case err == nil && answer.callID == connectionCallID && answer.exception != nil:
			err = answer.exception
		}
		if err != nil {
			c.fail(err)
			return
		}
		c.mu.Lock()
		waiter, wanted := c.waiting[answer.callID]
		delete(c.waiting, answer.callID)
		c.mu.Unlock()
		if wanted {
			waiter <- answer
		}
	}
}

// fail kills the connection. The first cause stands.
func (c *conn) fail(cause error) {
	c.mu.Lock()
	if c.cause == nil {
		c.cause = cause
	}
	c.mu.Unlock()
	_ = c.socket.SetDeadline(time.Now()) // or a TLS Close would wait to say goodbye
	_ = c.socket.Close()
}

func (c *conn) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause
}

func (c *conn) close() {
	c.fail(net.ErrClosed)
	<-c.closed
}

// call sends one request and waits for its reply, which the caller releases. After an error other than an Exception the
// request may or may not have been applied, and may still be.
func (c *conn) call(ctx context.Context, r request) (reply, error) {
	waiter := make(chan reply, 1)
	c.mu.Lock()
	id := c.nextID
	c.nextID = (id + 1) & math.MaxInt32
	c.waiting[id] = waiter
	c.mu.Unlock()

	// A server drops a late call without a word, and a dead peer says nothing either. Both need a new connection.
	timer := time.AfterFunc(c.timeout, func() { c.fail(fmt.Errorf("%w (%s)", errTimeout, c.timeout)) })
	defer timer.Stop()
	c.send(ctx, net.Buffers{r.prefix(id, c.timeout), r.body, r.cells})
	select {
	case answer := <-waiter:
		if answer.exception != nil {
			answer.release()
			return reply{}, answer.exception
		}
		return answer, nil
	case <-c.closed:
		return reply{}, c.failure()
	case <-ctx.Done():
		c.mu.Lock()
		delete(c.waiting, id)
		c.mu.Unlock()
		return reply{}, ctx.Err()
	}
}

func (c *conn) send(ctx context.Context, frame net.Buffers) {
	// Half a frame cannot be taken back, so cancelling a write costs the connection.
	defer context.AfterFunc(ctx, func() { c.fail(errors.New("a call was cancelled while it was being sent")) })()
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	if _, err := frame.WriteTo(c.socket); err != nil {
		// The server may have said why it hung up; the reader gets a moment to find out.
		select {
		case <-c.closed:
		case <-time.After(100 * time.Millisecond):
			c.fail(err)
		}
	}
}
