//go:build integration

package secure

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// relay gives one of the bed's servers a second loopback address, and counts the connections made to it.
func relay(t *testing.T, host, server string) (address string, connections *atomic.Int64) {
	listener, err := net.Listen("tcp", host+":0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	connections = new(atomic.Int64)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				client.Close()
				continue
			}
			pass := func(to, from net.Conn) {
				_, _ = io.Copy(to, from)
				to.Close()
			}
			go pass(client, upstream)
			go pass(upstream, client)
		}
	}()
	return listener.Addr().String(), connections
}
