package hbase

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"net"

	"github.com/tsuna/gohbase/pb"
)

// simplePreamble is the magic, the protocol version and the code of simple authentication.
const simplePreamble = "HBas\x00\x50"

var serviceNames = [...]string{RegionServer: "ClientService", Master: "MasterService", BootstrapServer: "ClientMetaService"}

// An endpoint is one service of one server. A connection speaks to one service only.
type endpoint struct {
	address string
	role    Role
}

func (c *Config) dial(ctx context.Context, to endpoint) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.DialTimeout)
	defer cancel()
	host, _, err := net.SplitHostPort(to.address)
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context) (net.Conn, error) { return c.openSocket(ctx, to.address) }
	var socket net.Conn
	var greeting []byte
	if c.Authenticator != nil {
		socket, err = c.Authenticator.Authenticate(ctx, open, host, to.role)
	} else {
		socket, err = open(ctx)
		greeting = []byte(simplePreamble)
	}
	if err != nil {
		return nil, err
	}
	header := marshal(c.connectionHeader(to.role))
	greeting = append(binary.BigEndian.AppendUint32(greeting, uint32(len(header))), header...)
	if _, err := socket.Write(greeting); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return newConn(socket, c.CallTimeout), nil
}

func (c *Config) openSocket(ctx context.Context, address string) (net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil || c.TLS == nil {
		return socket, err
	}
	settings := c.TLS.Clone()
	if settings.ServerName == "" {
		settings.ServerName, _, _ = net.SplitHostPort(address)
	}
	secured := tls.Client(socket, settings)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("TLS handshake: %w; check that the server has TLS on, and `tls.root_cas_file` and `tls.client_certs`", err)
	}
	return secured, nil
}

// identity is who the servers take us for.
func (c *Config) identity() string {
	if c.Authenticator != nil {
		return c.Authenticator.Principal()
	}
	return c.User
}

func (c *Config) connectionHeader(role Role) *pb.ConnectionHeader {
	header := &pb.ConnectionHeader{
		ServiceName:         &serviceNames[role],
		CellBlockCodecClass: new("org.apache.hadoop.hbase.codec.KeyValueCodec"),
		// Servers cap their replies only for a client whose version says that it can handle that.
		VersionInfo: &pb.VersionInfo{
			Version: new("2.6.0"), VersionMajor: new(uint32(2)), VersionMinor: new(uint32(6)),
			Url: new("connect"), Revision: new(""), User: new(""), Date: new(""), SrcChecksum: new(""),
		},
	}
	if c.Authenticator == nil { // under Kerberos, a name here would ask for impersonation
		header.UserInfo = &pb.UserInformation{EffectiveUser: &c.User}
	}
	return header
}
