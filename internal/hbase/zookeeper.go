package hbase

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
	"google.golang.org/protobuf/proto"
)

const (
	metaZnode   = "meta-region-server"
	masterZnode = "master"
	pbMagic     = "PBUF"
)

type silentLogger struct{}

func (silentLogger) Printf(string, ...any) {}

// readZnode reads one of HBase's znodes from one server, in a session of its own. Reads are rare, and a standing
// session would need care through every outage.
func (c *Config) readZnode(ctx context.Context, server, name string, into proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, c.DialTimeout)
	defer cancel()
	// Dialling first gives the real cause of a failure, which the library would hide while it retried.
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", server)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	sockets := make(chan net.Conn, 1)
	sockets <- socket
	close(sockets)
	session, _, err := zk.Connect([]string{socket.RemoteAddr().String()}, c.DialTimeout,
		zk.WithLogger(silentLogger{}), zk.WithMaxBufferSize(1<<20),
		zk.WithDialer(func(string, string, time.Duration) (net.Conn, error) {
			if socket, first := <-sockets; first {
				return socket, nil
			}
			return nil, net.ErrClosed
		}))
	if err != nil {
		return err
	}
	defer session.Close()
	data, _, err := session.Get(path.Join(c.ZnodeParent, name))
	switch {
	case errors.Is(err, zk.ErrNoNode):
		return c.explainMissingZnode(session, name)
	case errors.Is(err, zk.ErrNoAuth):
		return setupErrorf("znode %s is not world-readable; use `bootstrap_servers` instead", path.Join(c.ZnodeParent, name))
	case err != nil:
		return fmt.Errorf("no answer as from a ZooKeeper server: %w", err)
	}
	return parseZnode(data, into)
}

func (c *Config) explainMissingZnode(session *zk.Conn, name string) error {
	if children, _, _ := session.Children(c.ZnodeParent); slices.Contains(children, "rs") {
		return fmt.Errorf("znode %s is missing, so that server is down or still starting", path.Join(c.ZnodeParent, name))
	}
	roots, _, _ := session.Children("/")
	slices.Sort(roots)
	for i := range roots {
		roots[i] = "/" + roots[i]
	}
	return setupErrorf("no HBase under znode %s; set `znode_parent`. The top-level znodes are %s", c.ZnodeParent, listNames(roots))
}

// parseZnode reads 0xFF, a length, that much about the writer, the magic and the message.
func parseZnode(data []byte, into proto.Message) error {
	if len(data) >= 5 && data[0] == 0xff {
		data = data[min(5+uint64(binary.BigEndian.Uint32(data[1:])), uint64(len(data))):]
	}
	return unmarshalMagic(data, into)
}

func unmarshalMagic(data []byte, into proto.Message) error {
	message, found := bytes.CutPrefix(data, []byte(pbMagic))
	if !found {
		return errProtobuf
	}
	return unmarshal(message, into)
}
