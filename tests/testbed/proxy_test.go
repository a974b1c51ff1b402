package testbed

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

// A fault test passes for nothing if its proxy injects no fault.
func TestProxyInjectsFaults(t *testing.T) {
	t.Run("cuts after the given bytes", func(t *testing.T) {
		proxy, client, server := throughProxy(t)
		cut := proxy.CutAfter(Requests, 3)
		send(t, client, "abcdef")
		<-cut
		require.Equal(t, "abc", rest(t, server))
		require.Empty(t, rest(t, client))
	})
	t.Run("drops replies and passes requests", func(t *testing.T) {
		proxy, client, server := throughProxy(t)
		proxy.SetDropReplies(true)
		send(t, client, "put")
		_, err := io.ReadFull(server, make([]byte, 3))
		require.NoError(t, err)
		send(t, server, "done")
		server.Close()
		require.Empty(t, rest(t, client))
	})
	t.Run("delivers late after a black hole", func(t *testing.T) {
		proxy, client, server := throughProxy(t)
		proxy.SetBlackHole(true)
		send(t, client, "late")
		client.Close()
		proxy.Heal()
		require.Equal(t, "late", rest(t, server))
	})
}

func throughProxy(t *testing.T) (proxy *Proxy, client, server net.Conn) {
	bed, err := New()
	require.NoError(t, err)
	t.Cleanup(bed.Close)
	ports, err := bed.Ports(2)
	require.NoError(t, err)
	target := address(loopback, ports[1])
	proxy, err = bed.startProxy(ports[0], target)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", target)
	require.NoError(t, err)
	defer listener.Close()
	client, err = net.Dial("tcp", address(loopback, ports[0]))
	require.NoError(t, err)
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { client.Close(); server.Close() })
	return proxy, client, server
}

func send(t *testing.T, conn net.Conn, text string) {
	_, err := io.WriteString(conn, text)
	require.NoError(t, err)
}

func rest(t *testing.T, conn net.Conn) string {
	data, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(data)
}
