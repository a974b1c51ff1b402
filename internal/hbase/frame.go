package hbase

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// MaxReplyBytes caps one reply, and one row joined from several. Servers stop adding rows to a reply at 100 MiB.
const MaxReplyBytes = 256 << 20

var errMalformed = errors.New("the server's reply is malformed")

// A buffer is pooled memory for one request or reply.
type buffer struct {
	bytes []byte
	pool  *sync.Pool
}

// Each use has a pool of its own, since their sizes differ widely.
var bodyBuffers, cellBuffers, replyBuffers sync.Pool

func newBuffer(pool *sync.Pool) *buffer {
	b, reused := pool.Get().(*buffer)
	if !reused {
		return &buffer{pool: pool}
	}
	b.bytes = b.bytes[:0]
	return b
}

func (b *buffer) release() { b.pool.Put(b) }

// A request is one call. The connection is done with its bytes when the call returns.
type request struct {
	method      string
	body, cells []byte
}

func newRequest(method string, message proto.Message) request {
	return request{method: method, body: marshal(message)}
}

// marshal encodes a message that we built, which therefore has its required fields.
func marshal(message proto.Message) []byte {
	encoded, err := proto.Marshal(message)
	if err != nil {
		panic(err)
	}
	return encoded
}

func unmarshal(encoded []byte, message proto.Message) error {
	if proto.Unmarshal(encoded, message) != nil {
		return errProtobuf
	}
	return nil
}

// prefix returns all of the frame that comes before the body.
func (r request) prefix(callID uint32, timeout time.Duration) []byte {
	header := &pb.RequestHeader{
		CallId:       &callID,
		MethodName:   &r.method,
		RequestParam: new(true),
		Timeout:      new(uint32(timeout.Milliseconds())),
	}
	if len(r.cells) > 0 {
		header.CellBlockMeta = &pb.CellBlockMeta{Length: new(uint32(len(r.cells)))}
	}
	prefix := protowire.AppendVarint(protowire.AppendBytes(make([]byte, 4, 64), marshal(header)), uint64(len(r.body)))
	binary.BigEndian.PutUint32(prefix, uint32(len(prefix)-4+len(r.body)+len(r.cells)))
	return prefix
}

// A reply is one answer. Its slices last until release.
type reply struct {
	callID      uint32
	exception   *Exception // if set, there is no body
	body, cells []byte
	*buffer
}

// readReply grows its buffer as bytes arrive, so a false length costs no memory.
func readReply(r io.Reader) (reply, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return reply{}, err
	}
	size := int64(binary.BigEndian.Uint32(prefix[:]))
	if size > MaxReplyBytes {
		return reply{}, fmt.Errorf("%w: it announces %d bytes and the limit is %d; is this an HBase port, and does it expect TLS?",
			errMalformed, size, MaxReplyBytes)
	}
	frame := newBuffer(&replyBuffers)
	for have := 0; have < int(size); have = len(frame.bytes) {
		step := min(int(size)-have, max(have, 4<<20))
		frame.bytes = slices.Grow(frame.bytes, step)[:have+step]
		if _, err := io.ReadFull(r, frame.bytes[have:]); err != nil {
			return reply{}, err
		}
	}
	return parseReply(frame)
}

func parseReply(frame *buffer) (reply, error) {
	encoded, n := protowire.ConsumeBytes(frame.bytes)
	var header pb.ResponseHeader
	if n < 0 || unmarshal(encoded, &header) != nil || header.CallId == nil {
		return reply{}, fmt.Errorf("%w: bad header", errMalformed)
	}
	out := reply{callID: header.GetCallId(), buffer: frame}
	if e := header.Exception; e != nil {
		out.exception = newException(e.GetExceptionClassName(), e.GetStackTrace())
		return out, nil
	}
	rest := frame.bytes[n:]
	if out.body, n = protowire.ConsumeBytes(rest); n < 0 || len(rest)-n != int(header.GetCellBlockMeta().GetLength()) {
		return reply{}, fmt.Errorf("%w: its parts do not add up", errMalformed)
	}
	out.cells = rest[n:]
	return out, nil
}
