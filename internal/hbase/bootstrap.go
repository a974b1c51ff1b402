package hbase

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
)

// hedgeDelay is how long one bootstrap server may stay silent before the next is asked too.
const hedgeDelay = 300 * time.Millisecond

// findMetaServer returns the address of the server that holds hbase:meta.
func (c *Client) findMetaServer(ctx context.Context) (string, error) {
	if len(c.config.BootstrapServers) > 0 {
		return c.askRegistry(ctx, "GetMetaRegionLocations", parseMetaLocations)
	}
	return c.askAny(ctx, "ZooKeeper", c.config.Quorum, func(ctx context.Context, server string) (string, error) {
		var znode pb.MetaRegionServer
		err := c.config.readZnode(ctx, server, metaZnode, &znode)
		return addressOf(znode.GetServer()), err
	})
}

func (c *Client) findMaster(ctx context.Context) (string, error) {
	if len(c.config.BootstrapServers) > 0 {
		return c.askRegistry(ctx, "GetActiveMaster", func(body []byte) (string, error) { return parseServerField(body, 1) })
	}
	return c.askAny(ctx, "ZooKeeper", c.config.Quorum, func(ctx context.Context, server string) (string, error) {
		var znode pb.Master
		err := c.config.readZnode(ctx, server, masterZnode, &znode)
		return addressOf(znode.GetMaster()), err
	})
}

func (c *Client) askRegistry(ctx context.Context, method string, parse func([]byte) (string, error)) (string, error) {
	return c.askAny(ctx, "bootstrap server", c.config.BootstrapServers, func(ctx context.Context, server string) (string, error) {
		answer, err := c.call(ctx, endpoint{server, BootstrapServer}, "bootstrap", request{method: method})
		if err != nil {
			return "", err
		}
		defer answer.release()
		return parse(answer.body)
	})
}

// askAny returns the first good answer. It moves on to the next server when one fails or is slow.
func (c *Client) askAny(ctx context.Context, kind string, servers []string, ask func(context.Context, string) (string, error)) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		address string
		err     error
	}
	answers := make(chan answer, len(servers))
	var failure error
	for asked, failed := 0, 0; failed < len(servers); {
		var hedge <-chan time.Time
		if asked < len(servers) {
			server := servers[asked]
			asked, hedge = asked+1, time.After(hedgeDelay)
			c.background(func(context.Context) {
				address, err := ask(ctx, server)
				answers <- answer{address, err}
			})
		}
		select {
		case a := <-answers:
			if a.err == nil {
				return a.address, nil
			}
			if failed++; failure == nil || remedyFor(a.err) == await {
				failure = a.err
			}
		case <-hedge:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return "", fmt.Errorf("%s %s: %w", kind, strings.Join(servers, ","), failure)
}

// parseMetaLocations finds the primary among RegionLocation messages, whose fields are region_info and server_name.
func parseMetaLocations(body []byte) (string, error) {
	for locations := (fieldReader{rest: body}); locations.find(1); {
		var info pb.RegionInfo
		if location := (fieldReader{rest: locations.bytes}); location.find(1) && unmarshal(location.bytes, &info) == nil && info.GetReplicaId() == 0 {
			return parseServerField(locations.bytes, 2)
		}
	}
	return "", fmt.Errorf("%s: %w", metaTable, errUnassigned)
}

func parseServerField(message []byte, number protowire.Number) (string, error) {
	var name pb.ServerName
	if fields := (fieldReader{rest: message}); !fields.find(number) || unmarshal(fields.bytes, &name) != nil {
		return "", errors.New("the answer names no server, so it is down or still starting")
	}
	return addressOf(&name), nil
}

func addressOf(name *pb.ServerName) string {
	return net.JoinHostPort(name.GetHostName(), strconv.Itoa(int(name.GetPort())))
}
