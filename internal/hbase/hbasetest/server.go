// Package hbasetest is a fake HBase that speaks the wire protocol, for injecting faults and for quick tests. One server
// is the registry, the master and the region server. It shares no code with the client.
package hbasetest

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// A Call is one request on a user's table.
type Call struct {
	Kind string // write, get or scan
	Rows []string
}

// A Fault is what to do with a call instead of serving it. The zero Fault serves it.
type Fault struct {
	CallException   string // fail the whole call with this class, which may be followed by ": text"
	RegionException string
	ActionException func(row string) string // fail the actions for which this is not empty
	Wait            <-chan struct{}         // serve the call only once this closes, even if its connection is gone
	// Mangle changes the reply's frame, after the call has been served. Then the connection closes if Hangup is set.
	Mangle func(frame []byte) []byte
	Hangup bool
}

// A Server is stopped when its test ends.
type Server struct {
	Addr string

	mu        sync.Mutex // guards the fields below
	tables    map[string]*table
	scanners  map[uint64]*scanner
	nextID    uint64
	intercept func(Call) Fault
	old       bool
	sockets   []net.Conn
}

// Start listens on loopback.
func Start(t testing.TB) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &Server{Addr: listener.Addr().String(), tables: map[string]*table{}, scanners: map[uint64]*scanner{}}
	var accepting, serving sync.WaitGroup
	accepting.Go(func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			s.mu.Lock()
			s.sockets = append(s.sockets, socket)
			s.mu.Unlock()
			serving.Go(func() { s.serve(socket, &serving) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		accepting.Wait()
		for _, socket := range s.sockets {
			socket.Close()
		}
		serving.Wait()
	})
	return s
}

// Intercept decides the fate of each later call, one call at a time. nil serves them all.
func (s *Server) Intercept(decide func(Call) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = decide
}

// ActOld makes the server ignore the conditions in a batch, as HBase does before 2.4.
func (s *Server) ActOld() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.old = true
}

func readFrame(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(r, frame)
	return frame, err
}

func (s *Server) serve(socket net.Conn, serving *sync.WaitGroup) {
	defer socket.Close()
	r := bufio.NewReader(socket)
	_, _ = r.Discard(len("HBas\x00\x50"))
	_, err := readFrame(r) // the connection header
	for err == nil {
		var frame []byte
		if frame, err = readFrame(r); err == nil {
			serving.Go(func() { s.answer(socket, frame) })
		}
	}
}

// An exchange is one call being served.
type exchange struct {
	fault   Fault
	in, out []byte // cell blocks
}

func (s *Server) answer(socket net.Conn, frame []byte) {
	var header pb.RequestHeader
	encoded, n := protowire.ConsumeBytes(frame)
	mustUnmarshal(encoded, &header)
	body, m := protowire.ConsumeBytes(frame[n:])
	x := &exchange{in: frame[n+m:]}
	call, serve := s.route(header.GetMethodName(), body, x)

	s.mu.Lock()
	if s.intercept != nil && call.Kind != "" {
		x.fault = s.intercept(call)
	}
	s.mu.Unlock()
	if x.fault.Wait != nil {
		<-x.fault.Wait
	}
	var response []byte
	failure := x.fault.CallException
	if failure == "" {
		s.mu.Lock()
		response, failure = serve()
		s.mu.Unlock()
	}

	reply := &pb.ResponseHeader{CallId: header.CallId, CellBlockMeta: &pb.CellBlockMeta{Length: new(uint32(len(x.out)))}}
	rest := append(protowire.AppendBytes(nil, response), x.out...)
	if failure != "" {
		e := exception(failure)
		reply.Exception, rest = &pb.ExceptionResponse{ExceptionClassName: e.Name, StackTrace: new(string(e.Value))}, nil
	}
	frame = append(protowire.AppendBytes(make([]byte, 4), mustMarshal(reply)), rest...)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	if x.fault.Mangle != nil {
		frame = x.fault.Mangle(frame)
	}
	if _, _ = socket.Write(frame); x.fault.Hangup {
		socket.Close()
	}
}

func mustMarshal(m proto.Message) []byte {
	encoded, err := proto.Marshal(m)
	if err != nil {
		panic(err)
	}
	return encoded
}

func mustUnmarshal(encoded []byte, m proto.Message) {
	if err := proto.Unmarshal(encoded, m); err != nil {
		panic(err)
	}
}
