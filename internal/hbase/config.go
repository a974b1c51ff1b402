package hbase

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// Config says how to reach one cluster. Start from DefaultConfig.
type Config struct {
	Quorum           []string // ZooKeeper servers as host:port; unused if BootstrapServers is set
	ZnodeParent      string
	BootstrapServers []string // masters or region servers as host:port
	User             string   // the name claimed under simple authentication

	TLS           *tls.Config   // nil for plain TCP; an empty ServerName is filled in per server
	Authenticator Authenticator // nil for simple authentication

	DialTimeout time.Duration // TCP, TLS and SASL together; also one ZooKeeper read
	CallTimeout time.Duration
	Pause       time.Duration // the first wait between attempts

	// Caps on batched calls in flight.
	MaxTotalCalls, MaxServerCalls, MaxRegionCalls int

	MaxCellBytes int // the servers' limit on one cell, key included
}

// DefaultConfig returns every setting but the addresses and the user.
func DefaultConfig() Config {
	return Config{
		ZnodeParent:    "/hbase",
		DialTimeout:    10 * time.Second,
		CallTimeout:    60 * time.Second,
		Pause:          20 * time.Millisecond,
		MaxTotalCalls:  100,
		MaxServerCalls: 16,
		MaxRegionCalls: 8,
		MaxCellBytes:   10 << 20,
	}
}

// A Role is the kind of server at the other end of a connection. Each can have its own Kerberos principal.
type Role int

// The roles. A bootstrap server can be either of the others.
const (
	RegionServer Role = iota
	Master
	BootstrapServer
)

// An Authenticator runs SASL on fresh connections. It is safe for concurrent use.
type Authenticator interface {
	// Authenticate opens a connection with dial, sends HBase's preamble and completes the exchange. It may dial again
	// to try another server principal, and closes each connection that it does not return. The connection header and
	// all calls then go through the returned connection, which wraps them if the protection level asks for it. That
	// connection allows one Read and one Write at a time, concurrently.
	Authenticate(ctx context.Context, dial func(context.Context) (net.Conn, error), host string, role Role) (net.Conn, error)
	// Principal is the full name that we log in as.
	Principal() string
	// Close stops any background renewal.
	Close()
}
