package sasl

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/kerberos"
)

const (
	// HBase wraps each reply whole, whatever size was negotiated, so this must pass the largest reply.
	maxTokenBytes = hbase.MaxReplyBytes + 1<<10
	// A larger read buffer is let go once its token has been read.
	keptBufferBytes = 4 << 20
	// Writes are cut to the server's limit, kept within these bounds.
	minWriteTokenBytes, maxWriteTokenBytes = 1 << 10, 256 << 10
)

// A wrappedConn carries a byte stream as length-prefixed GSS tokens. One Read and one Write may run at the same time.
type wrappedConn struct {
	net.Conn
	layer *kerberos.Layer

	// Owned by Read.
	in      *bufio.Reader
	token   []byte // the token being received, or empty between tokens
	filled  int    // how much of it has arrived, so that Read can go on after a deadline
	plain   []byte // verified and not yet returned
	readErr error

	// Owned by Write.
	chunk    int
	out      []byte
	writeErr error
}

func newWrappedConn(conn net.Conn, layer *kerberos.Layer) *wrappedConn {
	return &wrappedConn{
		Conn: conn, layer: layer, in: bufio.NewReader(conn),
		chunk: min(max(layer.PeerLimit(), minWriteTokenBytes), maxWriteTokenBytes) - kerberos.MaxWrapOverhead,
	}
}

func (c *wrappedConn) Read(p []byte) (int, error) {
	for len(c.plain) == 0 && len(p) > 0 {
		if c.readErr != nil {
			return 0, c.readErr
		}
		if err := c.receive(); err != nil {
			return 0, err
		}
		c.plain, c.readErr = c.layer.Unwrap(c.token)
		c.token, c.filled = c.token[:0], 0
		if cap(c.token) > keptBufferBytes {
			c.token = nil
		}
	}
	n := copy(p, c.plain)
	if c.plain = c.plain[n:]; len(c.plain) == 0 {
		c.plain = nil
	}
	return n, nil
}

// receive fills c.token.
func (c *wrappedConn) receive() error {
	if len(c.token) == 0 {
		prefix, err := c.in.Peek(4)
		if err != nil {
			return unexpectedEOF(err, len(prefix) > 0)
		}
		size := binary.BigEndian.Uint32(prefix)
		if size > maxTokenBytes {
			return fmt.Errorf("the server announced a SASL token of %d bytes; the limit is %d", size, maxTokenBytes)
		}
		_, _ = c.in.Discard(4) // cannot fail after Peek
		if int(size) > cap(c.token) {
			c.token = make([]byte, size)
		}
		c.token = c.token[:size]
	}
	n, err := io.ReadFull(c.in, c.token[c.filled:])
	c.filled += n
	return unexpectedEOF(err, true)
}

func unexpectedEOF(err error, midToken bool) error {
	if midToken && errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// Write fails for good after one failure, since the server would reject the gap in the sequence numbers.
func (c *wrappedConn) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && c.writeErr == nil {
		part := p[written:min(written+c.chunk, len(p))]
		c.out = c.layer.Wrap(append(c.out[:0], 0, 0, 0, 0), part)
		binary.BigEndian.PutUint32(c.out, uint32(len(c.out)-4))
		if _, c.writeErr = c.Conn.Write(c.out); c.writeErr == nil {
			written += len(part)
		}
	}
	return written, c.writeErr
}
