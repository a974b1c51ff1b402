package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/sitexml"
)

// The HBase keys that take effect.
const (
	keyQuorum           = "hbase.zookeeper.quorum"
	keyZookeeperPort    = "hbase.zookeeper.property.clientPort"
	keyClientQuorum     = "hbase.client.zookeeper.quorum"
	keyClientQuorumPort = "hbase.client.zookeeper.property.clientPort"
	keyZnodeParent      = "zookeeper.znode.parent"
	keyRegistry         = "hbase.client.registry.impl"
	keyBootstrapServers = "hbase.client.bootstrap.servers"
	keyMasters          = "hbase.masters"
	keyMasterPort       = "hbase.master.port"
	keyRegionServerPort = "hbase.regionserver.port"

	keyCallTimeout     = "hbase.rpc.timeout"
	keyDialTimeout     = "hbase.ipc.client.socket.timeout.connect"
	keyPause           = "hbase.client.pause"
	keyMaxTotalTasks   = "hbase.client.max.total.tasks"
	keyMaxServerTasks  = "hbase.client.max.perserver.tasks"
	keyMaxRegionTasks  = "hbase.client.max.perregion.tasks"
	keyClientCellBytes = "hbase.client.keyvalue.maxsize"
	keyServerCellBytes = "hbase.server.keyvalue.maxsize"

	keyAuthentication        = "hbase.security.authentication"
	keyMasterPrincipal       = "hbase.master.kerberos.principal"
	keyRegionServerPrincipal = "hbase.regionserver.kerberos.principal"
	keyProtection            = "hbase.rpc.protection"
	keyKeytab                = "hbase.client.keytab.file"
	keyKeytabPrincipal       = "hbase.client.keytab.principal"
	keyClientPrincipal       = "hbase.client.kerberos.principal"

	keyClientTLS        = "hbase.client.netty.tls.enabled"
	keyServerTLS        = "hbase.server.netty.tls.enabled"
	keyServerPlaintext  = "hbase.server.netty.tls.supportplaintext"
	keyVerifyHostname   = "hbase.client.netty.tls.verify.server.hostname"
	keyTLSProtocols     = "hbase.rpc.tls.enabledProtocols"
	keyTruststore       = "hbase.rpc.tls.truststore.location"
	keyTruststoreType   = "hbase.rpc.tls.truststore.type"
	keyKeystore         = "hbase.rpc.tls.keystore.location"
	keyKeystoreType     = "hbase.rpc.tls.keystore.type"
	keyKeystorePassword = "hbase.rpc.tls.keystore.password"
)

var effectiveKeys = []string{
	keyQuorum, keyZookeeperPort, keyClientQuorum, keyClientQuorumPort, keyZnodeParent, keyRegistry, keyBootstrapServers,
	keyMasters, keyMasterPort, keyRegionServerPort,
	keyCallTimeout, keyDialTimeout, keyPause, keyMaxTotalTasks, keyMaxServerTasks, keyMaxRegionTasks,
	keyClientCellBytes, keyServerCellBytes,
	keyAuthentication, keyMasterPrincipal, keyRegionServerPrincipal, keyProtection, keyKeytab, keyKeytabPrincipal,
	keyClientPrincipal,
	keyClientTLS, keyServerTLS, keyServerPlaintext, keyVerifyHostname, keyTLSProtocols, keyTruststore, keyTruststoreType,
	keyKeystore, keyKeystoreType, keyKeystorePassword,
}

// settings reads a connection's three sources: fields, properties and the site files. It keeps the first error, after
// which its answers mean nothing.
type settings struct {
	fields     *fields.Reader
	properties map[string]string
	site       sitexml.Site
	log        *service.Logger
}

func loadSettings(conf *service.ParsedConfig, log *service.Logger) (*settings, error) {
	f := fields.NewReader(conf)
	s := &settings{fields: f, log: log, properties: readProperties(f)}
	path, source := s.fields.Text(fieldHBaseSite), fieldHBaseSite
	if dir := os.Getenv("HBASE_CONF_DIR"); path == "" && dir != "" {
		path, source = filepath.Join(dir, "hbase-site.xml"), "HBASE_CONF_DIR"
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			log.Warnf("HBASE_CONF_DIR is set, but %s does not exist.", path)
			path = ""
		}
	}
	if path != "" {
		var err error
		s.site, err = sitexml.Load(path)
		s.fail(source, err)
	}
	return s, f.Err()
}

// readProperties leaves out empty values, so that an unset environment variable cannot blank a key of the file.
func readProperties(f *fields.Reader) map[string]string {
	properties := map[string]string{}
	for key, value := range f.Members(fieldProperties) {
		if text := value.Text(); text != "" {
			properties[strings.TrimSpace(key)] = text
		}
	}
	return properties
}

// fail records err, if there is one, as the fault of the named field or key.
func (s *settings) fail(name string, err error) { s.fields.Check([]string{name}, err) }

// first returns whichever of keys, which are names for one setting, has precedence, or "" if none is set.
func (s *settings) first(keys ...string) string {
	for _, has := range []func(string) bool{s.inProperties, s.site.Has} {
		if i := slices.IndexFunc(keys, has); i >= 0 {
			return keys[i]
		}
	}
	return ""
}

func (s *settings) inProperties(key string) bool { return s.properties[key] != "" }

func (s *settings) text(key string) string {
	v, err := s.site.Get(key, s.properties)
	s.fail("the site file", err)
	return strings.TrimSpace(v)
}

// fieldOr returns the field at path or, if it is unset, the key's value, and names the one it took.
func (s *settings) fieldOr(key string, path ...string) (value, name string) {
	if v := s.fields.Text(path...); v != "" {
		return v, strings.Join(path, ".")
	}
	return s.text(key), key
}

func (s *settings) number(key string, low, high int) (n int, set bool) {
	text := s.text(key)
	if text == "" {
		return 0, false
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < low || n > high {
		s.fail(key, fmt.Errorf("%q is not a whole number from %d to %d", text, low, high))
	}
	return n, true
}

func (s *settings) flag(key string, unset bool) bool {
	text := s.text(key)
	switch strings.ToLower(text) {
	case "":
		return unset
	case "true":
		return true
	case "false":
		return false
	}
	s.fail(key, fmt.Errorf("%q is not true or false", text))
	return unset
}

func (s *settings) warnOfIgnored() {
	for _, key := range slices.Sorted(maps.Keys(s.properties)) {
		if !slices.Contains(effectiveKeys, key) && !s.site.RefersTo(key) {
			s.log.Warnf("The key %q in properties has no effect on this HBase client.", key)
		}
	}
}

// splitList splits at commas and white space.
func splitList(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}
