package testbed

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// A Server is a program that can be killed and started again, on the same
// port and with the same data.
type Server struct {
	Port int
	// Proxy stands between clients and the server, if HBaseOptions asked for one.
	Proxy *Proxy

	bed       *Bed
	command   command
	readyLine string
	current   atomic.Pointer[Process]
}

// Addr is the host and port that clients dial.
func (s *Server) Addr() string { return address("localhost", s.Port) }

// Process is the server's latest run.
func (s *Server) Process() *Process { return s.current.Load() }

// Start runs a server that has ended, and waits until it serves.
func (s *Server) Start(ctx context.Context) error {
	if p := s.Process(); p != nil && p.Running() {
		return fmt.Errorf("%s is already running", s.command.name)
	}
	p, err := s.bed.start(s.command)
	if err != nil {
		return err
	}
	s.current.Store(p)
	return p.WaitLog(ctx, s.readyLine)
}

// Kill is kill -9. It returns when the process is gone.
func (s *Server) Kill() { s.Process().Kill() }

// Freeze suspends the server. An HBase server that stays frozen past its
// ZooKeeper session ends itself when it thaws.
func (s *Server) Freeze() error { return s.Process().Freeze() }

// Thaw resumes a frozen server.
func (s *Server) Thaw() error { return s.Process().Thaw() }

// CPU is the processor time of the server's latest run.
func (s *Server) CPU() time.Duration { return s.Process().Usage().CPU }
