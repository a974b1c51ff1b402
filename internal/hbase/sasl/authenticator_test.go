package sasl

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/kerberos"
	"github.com/connect/connect/internal/kerberos/kerberostest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var frame = kerberostest.Frame

type cluster struct {
	*testing.T
	realm *kerberostest.Realm
}

func newCluster(t *testing.T) cluster {
	return cluster{t, kerberostest.Start(t, "hbase/node", "master/node")}
}

// serve runs HBase's side of the exchange as principal, and then calls after.
func (c cluster) serve(principal string, after func(net.Conn, *kerberostest.Acceptor)) string {
	return kerberostest.Serve(c, func(conn net.Conn) {
		var gss kerberostest.Acceptor
		token, err := gss.Accept(c.realm, principal, c.firstToken(conn))
		if err != nil {
			_, _ = conn.Write(slices.Concat([]byte{0, 0, 0, 1}, frame([]byte("SaslException")), frame([]byte(err.Error()))))
			return
		}
		for _, challenge := range [][]byte{token, gss.Offer(byte(kerberos.AnyProtection))} {
			_, _ = conn.Write(append([]byte{0, 0, 0, 0}, frame(challenge)...))
			token, err = kerberostest.ReadFrame(conn)
			assert.NoError(c, err)
		}
		_, _, err = gss.Unwrap(token)
		assert.NoError(c, err)
		after(conn, &gss)
	})
}

func (c cluster) firstToken(conn net.Conn) []byte {
	got := make([]byte, 6)
	_, _ = io.ReadFull(conn, got)
	assert.Equal(c, "HBas\x00Q", string(got))
	token, err := kerberostest.ReadFrame(conn)
	assert.NoError(c, err)
	return token
}

func (c cluster) connect(ctx context.Context, address string, cfg Config, role hbase.Role) (net.Conn, error) {
	cfg.Login = kerberos.Config{Keytab: c.realm.Keytab, Krb5Conf: c.realm.Krb5Conf}
	auth, err := New(cfg)
	require.NoError(c, err)
	defer auth.Close()
	require.Equal(c, kerberostest.User, auth.Principal())
	conn, err := auth.Authenticate(ctx, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}, "node", role)
	if err == nil {
		c.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}

func (c cluster) open(level kerberos.Protection, after func(net.Conn, *kerberostest.Acceptor)) net.Conn {
	conn, err := c.connect(c.Context(), c.serve("hbase/node", after), Config{Protection: level}, hbase.RegionServer)
	require.NoError(c, err)
	return conn
}

func TestDataCrossesAtEachLevel(t *testing.T) {
	c := newCluster(t)
	sent := make([]byte, 300_000)
	rand.Read(sent)
	for _, level := range []kerberos.Protection{kerberos.Authentication, kerberos.Integrity, kerberos.Privacy} {
		conn := c.open(level, func(conn net.Conn, gss *kerberostest.Acceptor) {
			if level == kerberos.Authentication {
				_, _ = io.CopyN(conn, conn, int64(len(sent)))
				return
			}
			var all []byte
			for len(all) < len(sent) {
				token, err := kerberostest.ReadFrame(conn)
				if !assert.NoError(t, err) {
					return
				}
				assert.LessOrEqual(t, len(token), 64<<10)
				part, sealed, err := gss.Unwrap(token)
				assert.NoError(t, err)
				assert.Equal(t, level == kerberos.Privacy, sealed)
				all = append(all, part...)
			}
			for _, part := range [][]byte{all[:3], nil, all[3:]} {
				_, _ = conn.Write(frame(gss.Wrap(part, level == kerberos.Privacy)))
			}
		})
		go func() {
			_, err := conn.Write(sent)
			assert.NoError(t, err)
		}()
		got, err := io.ReadAll(conn)
		require.NoError(t, err)
		require.True(t, bytes.Equal(sent, got), level)
	}
}

func TestEachRoleHasItsPrincipal(t *testing.T) {
	c := newCluster(t)
	master := c.serve("master/node", func(net.Conn, *kerberostest.Acceptor) {})
	cfg := Config{
		MasterPrincipals: []string{"master/_HOST@EXAMPLE.TEST"}, RegionServerPrincipals: []string{"hbase/_HOST"},
		Protection: kerberos.AnyProtection,
	}
	for _, role := range []hbase.Role{hbase.Master, hbase.BootstrapServer} {
		_, err := c.connect(t.Context(), master, cfg, role)
		require.NoError(t, err)
	}
	_, err := c.connect(t.Context(), master, cfg, hbase.RegionServer)
	require.ErrorContains(t, err, "refused our ticket for hbase/node@EXAMPLE.TEST")
}

func TestBadAnswersAreRefused(t *testing.T) {
	c := newCluster(t)
	for answer, want := range map[string]string{
		"\x00\x00\x00\x00\xff\xff\xff\xa8": "offers simple authentication",
		"\x00\x00\x00\x00\x7f\xff\xff\xff": "the limit is 65536",
		"\x00\x00\x00\x00\x00\x00\x00\x00": "mutual authentication with hbase/node@EXAMPLE.TEST failed",
		"HTTP/1.1 400":                     "not SASL",
		"":                                 "requires TLS",
	} {
		address := kerberostest.Serve(t, func(conn net.Conn) {
			c.firstToken(conn)
			_, _ = io.WriteString(conn, answer)
		})
		_, err := c.connect(t.Context(), address, Config{Protection: kerberos.AnyProtection}, hbase.Master)
		require.ErrorContains(t, err, want)
	}
}

func TestASilentServerIsLeftWhenTheContextEnds(t *testing.T) {
	c := newCluster(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	address := kerberostest.Serve(t, func(conn net.Conn) {
		c.firstToken(conn)
		cancel()
		_, _ = io.Copy(io.Discard, conn) // ends only if the client closes
	})
	_, err := c.connect(ctx, address, Config{Protection: kerberos.AnyProtection}, hbase.Master)
	require.ErrorIs(t, err, context.Canceled)
}

func TestBadTokensEndTheStream(t *testing.T) {
	c := newCluster(t)
	for want, spoil := range map[string]func([]byte) []byte{
		"the limit is":   func([]byte) []byte { return []byte{0x7f, 0, 0, 0} },
		"unexpected EOF": func(b []byte) []byte { return b[:4] },
		"malformed":      func([]byte) []byte { return frame(nil) },
		"was changed":    func(b []byte) []byte { b[30]++; return b },
	} {
		conn := c.open(kerberos.Privacy, func(conn net.Conn, gss *kerberostest.Acceptor) {
			_, _ = conn.Write(spoil(frame(gss.Wrap([]byte("data"), true))))
		})
		got, err := io.ReadAll(conn)
		require.ErrorContains(t, err, want)
		require.Empty(t, got)
	}
}

func TestReadGoesOnAfterADeadlineInsideAToken(t *testing.T) {
	resume := make(chan struct{})
	conn := newCluster(t).open(kerberos.Privacy, func(conn net.Conn, gss *kerberostest.Acceptor) {
		token := frame(gss.Wrap([]byte("data"), true))
		_, _ = conn.Write(token[:20])
		<-resume
		_, _ = conn.Write(token[20:])
	})
	for conn.(*wrappedConn).filled == 0 {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
		_, err := conn.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	}
	close(resume)
	require.NoError(t, conn.SetReadDeadline(time.Time{}))
	got, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, "data", string(got))
}
