package sasl

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/kerberos"
)

const (
	preamble          = "HBas\x00\x51" // version 0, Kerberos
	defaultPrincipal  = "hbase/_HOST"
	switchToSimple    = -88 // sent in place of a token's length
	maxHandshakeBytes = 64 << 10
)

var errSimpleOffered = errors.New("the server offers simple authentication instead of Kerberos, which is refused as a downgrade: " +
	"check the address, or remove the Kerberos settings if the cluster is not secured")

type authenticator struct {
	*kerberos.Client
	principals map[hbase.Role][]string
	accept     kerberos.Protection
}

// New reads the Kerberos files that cfg names. It uses no network.
func New(cfg Config) (hbase.Authenticator, error) {
	var either []string
	for _, name := range slices.Concat(cfg.RegionServerPrincipals, cfg.MasterPrincipals) {
		if err := kerberos.CheckPrincipal(name); err != nil {
			return nil, err
		}
		if !slices.Contains(either, name) {
			either = append(either, name)
		}
	}
	if either == nil {
		either = []string{defaultPrincipal}
	}
	principals := map[hbase.Role][]string{
		hbase.Master: cfg.MasterPrincipals, hbase.RegionServer: cfg.RegionServerPrincipals, hbase.BootstrapServer: nil,
	}
	for role, names := range principals {
		if len(names) == 0 {
			principals[role] = either
		}
	}
	client, err := kerberos.NewClient(cfg.Login)
	if err != nil {
		return nil, err
	}
	return &authenticator{Client: client, principals: principals, accept: cfg.Protection}, nil
}

func (a *authenticator) Authenticate(
	ctx context.Context, dial func(context.Context) (net.Conn, error), host string, role hbase.Role,
) (net.Conn, error) {
	var failure error
	for _, principal := range a.principals[role] {
		// Dialling first keeps the retries for a dead server away from the KDC.
		conn, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		secured, err := a.secure(ctx, conn, principal, host)
		if err == nil {
			return secured, nil
		}
		_ = conn.Close()
		if failure == nil {
			failure = err
		} else if failure.Error() != err.Error() {
			failure = fmt.Errorf("%w; then %w", failure, err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return nil, failure
}

func (a *authenticator) secure(ctx context.Context, conn net.Conn, principal, host string) (net.Conn, error) {
	exchange, token, err := a.Start(ctx, principal, host, a.accept)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	err = negotiate(conn, exchange, token)
	if !stop() {
		return nil, fmt.Errorf("authenticating with Kerberos: %w", ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	if layer := exchange.Layer(); layer != nil {
		return newWrappedConn(conn, layer), nil
	}
	return conn, nil
}

func negotiate(conn net.Conn, exchange *kerberos.Exchange, token []byte) error {
	prefix := []byte(preamble)
	for done := false; ; prefix = nil {
		if _, err := conn.Write(append(binary.BigEndian.AppendUint32(prefix, uint32(len(token))), token...)); err != nil {
			return fmt.Errorf("authenticating with Kerberos: %w", err)
		}
		if done {
			return nil
		}
		challenge, err := readChallenge(conn, exchange.Service())
		if err != nil {
			return err
		}
		if token, done, err = exchange.Step(challenge); err != nil {
			return err
		}
	}
}

// readChallenge reads a status and then a token, or for a failure an exception's class and message.
func readChallenge(r io.Reader, service string) ([]byte, error) {
	status, err := readInt(r)
	if err != nil {
		return nil, err
	}
	if status != 0 && status != 1 {
		return nil, errors.New("the server's answer is not SASL: check that the address is HBase's RPC port, and whether it needs TLS")
	}
	first, err := readField(r)
	if err != nil || status == 0 {
		return first, err
	}
	message, err := readField(r)
	if err != nil {
		return nil, err
	}
	// HBase keeps the cause to itself.
	return nil, fmt.Errorf("the server refused our ticket for %s (%.100q: %.300q): check that this is the server's principal, "+
		"that the server's keytab is current and that the clocks agree; its log has the cause", service, first, message)
}

func readField(r io.Reader) ([]byte, error) {
	size, err := readInt(r)
	switch {
	case err != nil:
		return nil, err
	case size == switchToSimple:
		return nil, errSimpleOffered
	case size == -1: // Hadoop's null string
		return nil, nil
	case size < 0 || size > maxHandshakeBytes:
		return nil, fmt.Errorf("the server announced a SASL token of %d bytes; the limit is %d", size, maxHandshakeBytes)
	}
	field := make([]byte, size)
	return field, readFull(r, field)
}

func readInt(r io.Reader) (int32, error) {
	var b [4]byte
	err := readFull(r, b[:])
	return int32(binary.BigEndian.Uint32(b[:])), err
}

func readFull(r io.Reader, b []byte) error {
	if _, err := io.ReadFull(r, b); err != nil {
		return fmt.Errorf("the connection ended during Kerberos authentication (a server that requires TLS does that): %w", err)
	}
	return nil
}
