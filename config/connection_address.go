package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"path"
	"strconv"
	"strings"

	"github.com/connect/connect/internal/hbase"
)

// locate sets the addresses that the client starts from.
func (s *settings) locate(c *hbase.Config) {
	quorum, bootstrap := s.fields.Text(fieldZookeeperQuorum), s.fields.Text(fieldBootstrapServers)
	name, list := fieldZookeeperQuorum, quorum
	switch {
	case quorum != "" && bootstrap != "":
		s.fail(name, errors.New("set this or bootstrap_servers, not both"))
	case bootstrap != "":
		name, list = fieldBootstrapServers, bootstrap
	case quorum == "":
		if name = s.addressKey(); name == "" {
			s.fail("no HBase address", errors.New("set zookeeper_quorum, bootstrap_servers or an hbase_site that holds one of them"))
			return
		}
		list = s.text(name)
	}

	switch name {
	case fieldBootstrapServers, keyBootstrapServers:
		c.BootstrapServers = s.addresses(name, list, keyRegionServerPort, 16020)
		return
	case keyMasters:
		c.BootstrapServers = s.addresses(name, list, keyMasterPort, 16000)
		return
	case keyClientQuorum:
		c.Quorum = s.addresses(name, list, s.first(keyClientQuorumPort, keyZookeeperPort), 2181)
	default:
		c.Quorum = s.addresses(name, list, keyZookeeperPort, 2181)
	}
	if parent, _ := s.fieldOr(keyZnodeParent, fieldZnodeParent); parent != "" {
		c.ZnodeParent = path.Join("/", parent)
	}
}

// addressKey returns the key that lists the servers to start from. A source that has both kinds of address and names
// no registry means ZooKeeper, as in HBase 2.
func (s *settings) addressKey() string {
	key := s.first(keyRegistry, keyClientQuorum, keyQuorum, keyBootstrapServers, keyMasters)
	if key != keyRegistry {
		return key
	}
	class := s.text(keyRegistry)
	switch class[strings.LastIndex(class, ".")+1:] {
	case "ZKConnectionRegistry", "ZKAsyncRegistry":
		return s.first(keyClientQuorum, keyQuorum)
	case "RpcConnectionRegistry":
		return s.first(keyBootstrapServers, keyMasters)
	case "MasterRegistry":
		return s.first(keyMasters)
	}
	s.fail(keyRegistry, fmt.Errorf("%q is not supported: set zookeeper_quorum or bootstrap_servers", class))
	return ""
}

// addresses turns a list into host:port pairs. A missing port is portKey's value, else port.
func (s *settings) addresses(name, list, portKey string, port int) []string {
	keyed, _ := s.number(portKey, 1, math.MaxUint16)
	var addresses []string
	for _, item := range splitList(list) {
		address, err := withPort(item, cmp.Or(keyed, port))
		s.fail(name, err)
		addresses = append(addresses, address)
	}
	if addresses == nil {
		s.fail(name, errors.New("no server is listed"))
	}
	return addresses
}

func withPort(address string, port int) (string, error) {
	if strings.ContainsAny(address, "/@") {
		return "", errors.New("write each server as host or host:port; a path in ZooKeeper goes in znode_parent")
	}
	if ip, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(address, "["), "]")); err == nil {
		return net.JoinHostPort(ip.String(), strconv.Itoa(port)), nil
	}
	if !strings.Contains(address, ":") {
		address += ":" + strconv.Itoa(port)
	}
	host, given, err := net.SplitHostPort(address)
	if err != nil || host == "" || strings.Contains(host, ";") {
		return "", fmt.Errorf("%q is not host or host:port; put commas between servers", address)
	}
	n, err := strconv.ParseUint(given, 10, 16)
	if err != nil || n == 0 {
		return "", fmt.Errorf("the port of %q is not a number from 1 to 65535", address)
	}
	return net.JoinHostPort(strings.ToLower(host), strconv.FormatUint(n, 10)), nil
}
